// Connects DSH's seams to kbproj's Python sidecar, which makes every decision. No failure here may reach a turn.

import { dshHomePath } from '@deepseek-ai/dsh-home-paths'
import { createUserMessage } from '@deepseek-ai/dsh-llm'
import { guardWrites } from './guard.js'
import { hideTools } from './hide.js'
import { FIRST_STEP_MS, Sidecar, within } from './sidecar.js'
import { Tap } from './tap.js'

const STEP_MS = 2_000
const REQUEST_MS = 20_000
const SHUTDOWN_MS = 900

/** Prompt text that a session has been sent. It outlives a change of settings, which reloads the plugin. */
const sentSections = new WeakMap()

const dated = ({ time, message }) => `${new Date(time).toLocaleString('sv').slice(0, 16)} ${message}`

/** `fault` is anything that went wrong before. */
export function connect(ctx, config, runtime, fault) {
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
  if (fault) sidecar.note(fault)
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
  const health = (lag) => ({ lag, restarts: sidecar.restarts, registered, hidden: [...hidden] })
  let browserLocale
  const preferredLocale = safely(
    () =>
      ctx
        .get('settings')
        ?.describe()
        .find(({ ns }) => ns === 'locale')?.value?.preference,
  )
  const locale = () => preferredLocale() ?? browserLocale
  const ask = (id, request, ms, signal) => tapOf(id).ask({ ...request, health: health(tapOf(id).lag) }, ms, { signal })
  /** For what a turn waits on. No answer is the answer that changes nothing. */
  const askQuickly = (session, request) =>
    tapOf(session.id)
      .ask(request, sidecar.policy ? STEP_MS : FIRST_STEP_MS, { urgent: true })
      .catch((error) => void sidecar.note(`${request.op} went ahead without kbproj: ${error.message}`))
  const trouble = (error, language = 'en') => {
    const advice = runtime.silent[language.slice(0, 2)] ?? runtime.silent.en
    return error.answered ? error.message : `${advice} (${error.message})`
  }
  /** DSH knows which files a turn changed only in memory, and only once its listeners have returned. */
  const sendChanges = safely((session, event) => {
    const summary = ctx.get('workspaceChanges')?.summary(session.id, event.seq)
    if (!summary?.files.length) return
    const request = { op: 'changes', turn: summary.turn, files: summary.files.map((file) => file.path) }
    tapOf(session.id)
      .ask(request, REQUEST_MS)
      .catch((error) => sidecar.note(error))
  })
  const slowMs = () => sidecar.policy?.slowMs ?? REQUEST_MS

  ctx.on(
    'session/event',
    safely((session, event) => {
      closing.delete(session.id)
      tapOf(session.id).push(event)
      if (event.type === 'workspace/changes') setImmediate(sendChanges, session, event)
    }),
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
          source: { kind: 'plugin:dsh-kbproj', form: 'notice', summary },
        })
      return notices.length ? { ...decision, messages: [...decision.messages, ...notices.map(message)] } : decision
    },
    { prepend: true },
  )

  guardWrites(ctx, sidecar, askQuickly, safely, Boolean(config?.vaultRoot))

  for (const { needsVault, ...tool } of runtime.tools) {
    if (needsVault && !config?.vaultRoot) continue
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
      ask(agent.session.id, { op: 'command', input: rawInput, locale: locale() }, slowMs(), signal).then(
        (text) => ({ kind: 'success', text }),
        (error) => {
          const faults = error.answered ? [] : sidecar.faults.slice(-5).map(dated)
          return { kind: 'error', text: [trouble(error, locale()), ...faults].join('\n') }
        },
      )
    for (const command of runtime.commands) {
      safely(() => (commands.register({ ...command, handler }), registered.push(`/${command.name}`)))()
    }
  })

  ctx.inject(['connection'], ({ connection }) => {
    const headers = new Map()
    const fetch = async (request) => {
      const { session, locale, ...body } = (await request.json().catch(() => null)) ?? {}
      if (typeof locale === 'string') browserLocale = locale
      if (locale && !session) return Response.json({})
      const failed = (error) => ({ error: error.message, down: error.answered ? undefined : 'sidecar' })
      if (ctx.sessions.get(session))
        return Response.json(await ask(session, { op: 'tab', body, locale }, REQUEST_MS).catch(failed))
      // A session that is not open here is only looked at: DSH would show its running turn as ended.
      if (!headers.has(session)) {
        const stored = typeof session === 'string' && (await ctx.sessionQuery.readSession(session).catch(() => null))
        if (!stored) return Response.json({ error: 'there is no such session' }, { status: 404 })
        headers.set(session, stored.session)
      }
      const question = { op: 'tab', session, header: headers.get(session), body, locale, health: health(0) }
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
