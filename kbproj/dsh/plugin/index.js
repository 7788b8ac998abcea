// Connects DSH's seams to kbproj's Python sidecar, which makes every decision. No failure here may reach a turn.

import { readFileSync } from 'node:fs'
import { dshHomePath } from '@deepseek-ai/dsh-home-paths'
import { createUserMessage } from '@deepseek-ai/dsh-llm'
import { Sidecar, within } from './sidecar.js'
import { Tap } from './tap.js'

export const name = 'dsh-kbproj'
export const inject = ['tools', 'systemPrompt', 'sessions', 'sessionQuery']

const STEP_MS = 2_000
const FIRST_STEP_MS = 5_000
const REQUEST_MS = 20_000
const SHUTDOWN_MS = 900

/** Prompt text that a session has been sent. It outlives a change of settings, which reloads the plugin. */
const sentSections = new WeakMap()

export function apply(ctx, config) {
  try {
    connect(ctx, config, JSON.parse(readFileSync(new URL('./runtime.json', import.meta.url), 'utf8')))
  } catch (error) {
    ctx.logger.warn(`kbproj did not start; run \`kbproj doctor\`: ${error.message}`)
  }
}

function connect(ctx, config, runtime) {
  const taps = new Map()
  const closing = new Set()
  const registered = []
  const sidecar = new Sidecar({
    python: runtime.python,
    home: dshHomePath(),
    configure: { protocol: runtime.protocol, profile: runtime.profile, config },
    onReady: () => {
      for (const tap of taps.values()) tap.connect().catch(() => {})
      for (const id of closing) close(id)
    },
    onLost: (error) => taps.forEach((tap) => tap.disconnect(error)),
  })
  const safely =
    (work) =>
    (...args) => {
      try {
        return work(...args)
      } catch (error) {
        sidecar.note(error)
      }
    }
  const tapOf = (id) => {
    if (!taps.has(id)) taps.set(id, new Tap(id, sidecar, (session) => ctx.sessionQuery.readSession(session)))
    return taps.get(id)
  }
  const close = async (id) => {
    const tap = taps.get(id)
    closing.add(id)
    try {
      await tap?.close()
      if (closing.delete(id)) taps.delete(id)
      else await tap?.connect() // It was resumed meanwhile.
    } catch {
      // It stays in `closing` for the next sidecar.
    }
  }
  const hidden = hideTools(ctx, sidecar, config, safely)
  const health = (lag) => ({ lag, restarts: sidecar.restarts, faults: sidecar.faults, registered, hidden: [...hidden] })
  const ask = (id, request, ms, signal) => tapOf(id).ask({ ...request, health: health(tapOf(id).lag) }, ms, { signal })
  /** For what a turn waits on. No answer is the answer that changes nothing. */
  const askQuickly = (session, request) =>
    tapOf(session.id)
      .ask(request, sidecar.policy ? STEP_MS : FIRST_STEP_MS, { urgent: true })
      .catch((error) => void sidecar.note(`${request.op} went ahead without kbproj: ${error.message}`))
  const trouble = (error) =>
    error.answered
      ? error.message
      : `kbproj 的后台进程没有响应 (the sidecar is not answering): ${error.message}. 请运行 (run): kbproj doctor`
  const slowMs = () => sidecar.policy?.slowMs ?? REQUEST_MS

  ctx.on(
    'session/event',
    safely((session, event) => (closing.delete(session.id), tapOf(session.id).push(event))),
  )
  ctx.on(
    'session/disposed',
    safely((session) => void close(session.id)),
  )
  ctx.effect(() => async () => {
    if (!sidecar.silent) await within(SHUTDOWN_MS, Promise.all([...taps.keys()].map(close))).catch(() => {})
    for (const tap of taps.values()) tap.end()
    const behind = [...taps.values()].filter((tap) => tap.lag).map((tap) => tap.id)
    await sidecar.stop(behind, SHUTDOWN_MS).catch(() => {})
  })

  ctx.on(
    'agent/pre-step',
    async ({ agent, step }, next) => {
      if (sidecar.policy?.injects === false) return next()
      // Python works while DSH does. Compaction happens inside `next`, so any new event calls for a new answer.
      const tap = tapOf(agent.session.id)
      const [seen, early] = [tap.emitted, askQuickly(agent.session, { op: 'step' })]
      const decision = await next()
      // With no message at all, DSH ends the turn without a request. A notice must not cause one.
      if (decision.kind !== 'enter' || (step === 1 && !decision.messages.length)) return decision
      const notices = (await (tap.emitted === seen ? early : askQuickly(agent.session, { op: 'step' }))) ?? []
      const message = ({ text, summary }) =>
        createUserMessage({
          content: [{ type: 'text', text }],
          source: { kind: `plugin:${name}`, form: 'notice', summary },
        })
      return notices.length ? { ...decision, messages: [...decision.messages, ...notices.map(message)] } : decision
    },
    { prepend: true },
  )

  guardWrites(ctx, sidecar, askQuickly, safely)

  for (const tool of runtime.tools) {
    const execute = (args, exec) => {
      const request = { op: 'tool', name: tool.name, call: exec.callId, arguments: args }
      return ask(exec.agent.session.id, request, slowMs(), exec.signal).catch((error) =>
        Promise.reject(new Error(trouble(error))),
      )
    }
    const output = { schema: { type: 'string' }, render: (_, text) => [{ type: 'text', text }] }
    safely(() => (ctx.tools.register({ ...tool, output, execute }), registered.push(tool.name)))()
  }

  for (const { setting, text, ...section } of runtime.sections) {
    const current = config?.[setting] === false ? '' : text
    const textFor = ({ agent }) => {
      if (agent && !sentSections.has(agent.session)) sentSections.set(agent.session, {})
      return agent ? (sentSections.get(agent.session)[section.name] ??= current) : current
    }
    safely(() => ctx.systemPrompt.section({ ...section, text: textFor, interpolate: false }))()
  }

  ctx.inject(['commands'], ({ commands }) => {
    const handler = ({ agent, rawInput, signal }) =>
      ask(agent.session.id, { op: 'command', input: rawInput }, slowMs(), signal).then(
        (text) => ({ kind: 'success', text }),
        (error) => ({ kind: 'error', text: [trouble(error), ...(error.answered ? [] : sidecar.faults)].join('\n') }),
      )
    for (const command of runtime.commands) {
      safely(() => (commands.register({ ...command, handler }), registered.push(`/${command.name}`)))()
    }
  })

  ctx.inject(['connection'], ({ connection }) => {
    const headers = new Map()
    const fetch = async (request) => {
      const { session, ...body } = (await request.json().catch(() => null)) ?? {}
      const failed = (error) => ({ error: error.message, down: !error.answered })
      if (ctx.sessions.get(session))
        return Response.json(await ask(session, { op: 'tab', body }, REQUEST_MS).catch(failed))
      // A session that is not open here is only looked at: DSH would show its running turn as ended.
      if (!headers.has(session)) {
        const stored = typeof session === 'string' && (await ctx.sessionQuery.readSession(session).catch(() => null))
        if (!stored) return Response.json({ error: 'there is no such session' }, { status: 404 })
        headers.set(session, stored.session)
      }
      const question = { op: 'tab', session, header: headers.get(session), body, health: health(0) }
      return Response.json(
        await within(
          REQUEST_MS,
          sidecar.ready.then(() => sidecar.send(question)),
        ).catch(failed),
      )
    }
    safely(() =>
      connection.fetch.register({ path: '/api/kbproj', methods: ['POST'], requestBody: 'buffered', fetch }),
    )()
  })
}

/** DSH's guard is synchronous, so Python is asked in the waterfall before it. */
function guardWrites(ctx, sidecar, askQuickly, safely) {
  const denials = new WeakMap()
  // Inside `run_code`, a read's event can come after the next write's guard. Its result comes in time.
  const early = new WeakMap()
  ctx.on(
    'tools/result',
    safely((exec, { isError, content }) => {
      if (exec.name !== 'read' || !exec.parent || !exec.agent || isError) return
      const read = { subCallId: exec.callId, name: exec.name, arguments: exec.arguments, content }
      early.set(exec.agent.session, [...(early.get(exec.agent.session) ?? []), read])
    }),
  )
  ctx.on(
    'session/event',
    safely((session, { type, data }) => {
      if (type === 'turn/end') early.delete(session)
      else if (type === 'tool/ptc-dispatch')
        early.set(
          session,
          early.get(session)?.filter((read) => read.subCallId !== data.subCallId),
        )
    }),
  )
  const question = safely((exec) => ({
    op: 'guard',
    name: exec.name,
    call: exec.callId,
    arguments: exec.arguments,
    early: early.get(exec.agent.session),
    takesWorkdir: !!ctx.tools.get(exec.name, exec.agent)?.parameters?.properties?.workdir,
  }))
  ctx.on('tools/pre-execute', async (exec, next) => {
    const request = exec.agent && sidecar.policy?.guarded.includes(exec.name) !== false && question(exec)
    if (!request) return next()
    const denial = askQuickly(exec.agent.session, request)
    // DSH makes its log durable before it runs the tool. Begun now, that covers the wait; if it fails, DSH tries again.
    if (!exec.parent) safely(() => ctx.sessions.flush(exec.agent.session).catch(() => {}))()
    denials.set(exec, await denial)
    return next()
  })
  ctx.tools.guard((exec) => denials.get(exec) ?? undefined)
}

/** Hide the tools that match Python's pattern from each agent, also those that appear later. */
function hideTools(ctx, sidecar, config, safely) {
  const hidden = new Set()
  if (!config?.hideMcpWriteTools) return hidden
  const agents = new Map()
  const hide = safely(() => {
    const pattern = sidecar.policy?.hide && new RegExp(sidecar.policy.hide, 'i')
    for (const [agent, undo] of pattern ? agents : []) {
      for (const { name } of ctx.tools.schemas(agent).filter((tool) => pattern.test(tool.name))) {
        if (undo.has(name)) continue
        undo.set(name, undefined) // Restricting announces a change, which calls this again.
        undo.set(name, safely(() => agent.ctx.tools.restrict({ deny: [name] }))())
        hidden.add(name)
      }
    }
  })
  const adopt = async (agent) => {
    if (!agents.has(agent)) agents.set(agent, new Map())
    if (!sidecar.policy && !sidecar.silent)
      await within(FIRST_STEP_MS, sidecar.ready).catch(() => sidecar.probe({ late: true }))
    hide()
  }
  for (const agent of ctx.get('agents')?.list() ?? []) adopt(agent)
  ctx.on('agent/created', ({ agent }) => adopt(agent))
  ctx.on('agent/disposed', ({ agent }) => void agents.delete(agent))
  ctx.on('tools/change', hide)
  ctx.on('session/event', (_, event) => void (event.type === 'turn/start' && hide()))
  ctx.effect(() => () => {
    const undos = [...agents.values()].flatMap((undo) => [...undo.values()])
    agents.clear()
    for (const lift of undos) safely(() => lift?.())()
  })
  return hidden
}
