// This session: what the model was given, the guard, and the faults.

function Given({ blocks, open, setOpen }) {
  const sent = (block) => {
    const summary = h(
      Fragment,
      null,
      div(
        'kb-row',
        h('strong', { className: 'kb-grow' }, block.name),
        !block.is_visible && tag(t('Superseded or compacted')),
        dim(block.time),
      ),
      div('kb-dim', block.why),
    )
    const opening = {
      key: block.seq,
      isOpen: open === block.seq,
      setOpen: (isOpen) => setOpen(isOpen && block.seq),
      summary,
    }
    return h(Opening, opening, h('pre', { className: 'kb-text' }, block.text))
  }
  const unsent = (block) =>
    h('div', { className: 'kb-dim', key: block.name }, `${block.name} · ${t('Not sent: ')}${block.why}`)
  return blocks.map((block) => (block.seq === null ? unsent(block) : sent(block)))
}

function GuardCard({ contract, denials, wayForward }) {
  let state = contract.open ? tag(t('Writes allowed'), 'good') : tag(t('Writes denied'), 'warn')
  if (['off', 'no-contract'].includes(contract.code)) state = tag(t('Off'))
  const denial = ({ tool, target, time, reason }, at) =>
    h(
      'div',
      { className: 'kb-row', key: at },
      div(
        'kb-grow',
        div('', tag(t('Denied'), 'bad'), h('code', null, tool), ' ', target),
        div('kb-dim', `${time} · ${reason}`),
      ),
    )
  return div(
    'kb-card',
    div('kb-row', div('kb-grow', state, contract.reason, div('kb-dim kb-code', contract.path))),
    denials.map(denial),
    denials.length > 0 && div('kb-row', wayForward),
  )
}

function Faults({ tab, status: { events, health, faults } }) {
  const [change, problems] = useChange(tab)
  const counts = `${t('Events logged')} ${count(events)} · ${t('Lag')} ${health.lag} · ${t('Restarts')} ${health.restarts}`
  return div(
    'kb-card',
    div(
      'kb-row',
      div('kb-grow', faults.length ? tag(t('Faults recorded'), 'bad') : tag(t('Healthy'), 'good'), counts),
      faults.length > 0 && action(t('Dismiss'), () => change({ view: 'dismiss' })),
    ),
    notices(problems),
    faults.map((fault, at) =>
      h('div', { className: 'kb-row', key: at }, div('kb-grow', dim(fault.time), ' ', fault.message)),
    ),
  )
}

function Session({ tab }) {
  const answer = useAnswer(tab, { view: 'session' })
  const [{ open }, set] = useKept(tab, 'session', {})
  if (!answer.data) return waiting(answer)
  const { title, status, given, denials, way_forward } = answer.data
  return h(
    Scroll,
    { tab, name: 'session' },
    h('h1', null, title),
    h('h2', null, t('What the model was given')),
    h(Given, { blocks: given, open, setOpen: (open) => set({ open }) }),
    h('h2', null, t('Write guard')),
    h(GuardCard, { contract: status.contract, denials, wayForward: way_forward }),
    h('h2', null, t('Health')),
    h(Faults, { tab, status }),
  )
}
