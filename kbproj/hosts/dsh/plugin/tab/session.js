// This session: the guard, what the model was sent, and the health of the tap.

function Session({ tab }) {
  const answer = useAnswer(tab, { view: 'session' })
  if (!answer.data) return waiting(answer)
  const { contract, blocks, events, health, faults } = answer.data
  const troubles = [...health.faults, ...faults.map((fault) => `${fault.time} ${fault.message}`)]
  const names = {
    'kb-context': t('Vault index'),
    'kb-memory': t('Memory'),
    'kb-briefing': t('Briefing'),
    'kb-recall': t('An earlier fix'),
  }
  return div(
    'kb-scroll',
    h(
      'section',
      null,
      h('h2', null, t('Write guard')),
      div(
        'kb-card',
        contract.open ? tag(t('Open'), 'good') : tag(t('Shut'), 'warn'),
        contract.reason,
        div('kb-dim', contract.path),
      ),
      h('h2', null, t('Context that the model can see')),
      div(
        'kb-card',
        blocks.length
          ? blocks.map((block) =>
              h(
                'div',
                { className: 'kb-row', key: block.tag },
                div('kb-grow', names[block.tag] ?? block.tag),
                div('kb-dim', `${block.time} · ${t('event')} #${block.seq}`),
              ),
            )
          : div('kb-dim', t('None at present.')),
      ),
      h('h2', null, t('Event tap')),
      div(
        'kb-card',
        troubles.length ? tag(t('Faults recorded'), 'bad') : tag(t('Healthy'), 'good'),
        `${t('Logged')} ${events} · ${t('Lag')} ${health.lag} · ${t('Restarts')} ${health.restarts}`,
        troubles.map((text) => h('p', { className: 'kb-dim', key: text }, text)),
      ),
    ),
  )
}
