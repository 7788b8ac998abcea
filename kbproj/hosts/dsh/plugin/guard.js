// Asks Python about each call that could write in the vault.

/** DSH's guard is synchronous, so Python is asked in the waterfall before it. */
export function guardWrites(ctx, sidecar, askQuickly, safely, hasVault) {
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
  const noteUnguarded = ({ name, callId, agent, arguments: given }) => {
    const call = { name, call: callId, arguments: { ...given, content: undefined }, cwd: agent.session.header.cwd }
    sidecar.note(`a ${name} call ran unguarded`, call)
  }
  ctx.on('tools/pre-execute', async (exec, next) => {
    const request = exec.agent && sidecar.policy?.guarded.includes(exec.name) !== false && question(exec)
    if (!request) return next()
    const verdict = askQuickly(exec.agent.session, request)
    // DSH makes its log durable before it runs the tool. Begun now, that covers the wait; if it fails, DSH tries again.
    if (!exec.parent) safely(() => ctx.sessions.flush(exec.agent.session).catch(() => {}))()
    const answer = await verdict
    denials.set(exec, answer?.reason)
    if (!answer && hasVault) safely(noteUnguarded)(exec)
    return next()
  })
  ctx.tools.guard((exec) => denials.get(exec) ?? undefined)
}
