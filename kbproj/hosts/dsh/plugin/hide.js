// Keeps the vault's MCP tools that write from the model.

import { FIRST_STEP_MS, within } from './sidecar.js'

/** Hide the tools that match Python's pattern from each agent, also those that appear later. */
export function hideTools(ctx, sidecar, config, safely) {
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
