// Memory: its entries, their history, and the buttons that forget and restore them.

function origin({ src, time, session, turn }) {
  const author = { human: t('A person'), model: t('The model') }[src]
  const place = session && `${session.replace(/^session-(.{8}).+/, '$1…')} · ${t('turn')} ${turn}`
  return [author, time, place].filter(Boolean).join(' · ')
}

function History({ tab, entry, button }) {
  const answer = useAnswer(tab, { view: 'history', scope: entry.scope, id: entry.id })
  if (!answer.data) return waiting(answer)
  const actions = { set: t('set'), forgotten: t('forgotten'), edited: t('edited by hand'), adopted: t('adopted from the file') }
  return answer.data.toReversed().map((past) =>
    h(
      'div',
      { className: 'kb-row', key: past.seq },
      div(
        'kb-grow',
        div('kb-text', past.text),
        div('kb-dim', tag(past.applied ? actions[past.action] : t('overruled')), origin(past)),
      ),
      past.text !== entry.text && button(t('Restore'), entry, { view: 'restore', seq: past.seq }),
    ),
  )
}

function Entry({ tab, entry, button, gone }) {
  const [open, setOpen] = useState(false)
  const marks = [entry.pinned && tag(t('Pinned'), 'info'), entry.disputed && tag(t('Disputed'), 'warn')]
  return div(
    'kb-card',
    div(
      'kb-row',
      div(
        'kb-grow',
        div('kb-text', entry.key && h('code', null, entry.key), entry.key && ' ', entry.text),
        div('kb-dim', ...marks, origin(entry)),
      ),
      entry.scope !== 'team' && action(t('History'), () => setOpen(!open), { 'aria-expanded': open }),
      gone
        ? button(t('Restore'), entry, { view: 'restore', seq: entry.seq })
        : button(t('Forget'), entry, { view: 'forget', shown: entry.text }),
    ),
    open && h(History, { tab, entry, button }),
  )
}

function Memory({ tab }) {
  const answer = useAnswer(tab, { view: 'memory' })
  const [problems, setProblems] = useState([])
  if (!answer.data) return waiting(answer)
  const button = (label, { scope, id }, request) =>
    action(label, async (event) => {
      // By the second click of a double click, another entry's button may have moved under the pointer.
      if (event.detail > 1) return
      const { data, error } = await ask(tab.session, { ...request, scope, id })
      setProblems(data?.problems ?? [error])
      tab.refresh()
    })
  const titles = { project: t('Project memory'), user: t('User memory'), team: t('Team memory') }
  const cards = (entries, gone) =>
    entries.map((entry) => h(Entry, { key: entry.disputed ? entry.text : entry.id, tab, entry, button, gone }))
  return div(
    'kb-scroll',
    notices(problems),
    answer.data.map((found) =>
      h(
        'section',
        { key: found.scope },
        h('h2', null, titles[found.scope]),
        div('kb-dim', found.path),
        notices(found.problems),
        found.entries.length ? cards(found.entries) : div('kb-empty', t('No entries yet. Ask the model to remember something, or edit this file.')),
        found.forgotten.length > 0 && h('h3', { className: 'kb-dim' }, t('Forgotten')),
        cards(found.forgotten, true),
      ),
    ),
  )
}
