// The project's past turns: by day, or as the hits of a search.

const pieceNames = () => ({
  question: t('You'),
  answer: t('Model'),
  command: t('Command'),
  error: t('Error'),
  output: t('Output'),
  changed: t('Changed'),
  read: t('Read'),
  call: t('Tool'),
})
const SPOKEN = ['question', 'answer']

function WholeTurn({ tab, hit, query }) {
  const answer = useAnswer(tab, { view: 'turn', id: hit.session, turn: hit.turn, query }, false)
  if (!answer.data) return waiting(answer)
  const { pieces, marks } = answer.data
  return div(
    'kb-turn',
    ...pieces.flatMap(({ kind, text }) => [
      div('', tag(pieceNames()[kind], { question: 'info', error: 'bad' }[kind])),
      div(SPOKEN.includes(kind) ? 'kb-text' : 'kb-text kb-code', marked(text, marks)),
    ]),
    ...[div('', tag(t('Session'))), div('kb-dim kb-code', hit.session)],
  )
}

function Turns({ tab, filters, set }) {
  const { query, file, failed, page, open } = filters
  const answer = useAnswer(tab, { view: 'turns', query, file, failed, page })
  if (!answer.data) return waiting(answer)
  const { hits, titles, verdict, has_more, marks, notes } = answer.data
  const dayOf = (hit) => hit?.time.slice(0, 10)
  const card = (hit, at) => {
    const id = `${hit.session} ${hit.turn}`
    const isNewDay = !verdict && dayOf(hit) !== dayOf(hits[at - 1])
    const isNewSession = !verdict && (isNewDay || hit.session !== hits[at - 1].session)
    const time = verdict ? hit.time.slice(0, 16).replace('T', ' ') : hit.time.slice(11, 16)
    const facts = [
      time,
      verdict && titles[hit.session],
      `${t('turn')} ${hit.turn}`,
      hit.task !== titles[hit.session] && hit.task,
    ]
    const summary = h(
      Fragment,
      null,
      div(
        'kb-dim',
        (verdict || failed) && tag(pieceNames()[hit.kind], hit.kind === 'error' ? 'bad' : ''),
        facts.filter(Boolean).join(' · '),
      ),
      div('kb-text', marked(hit.text, marks)),
    )
    const opening = { isOpen: open === id, setOpen: (isOpen) => set({ open: isOpen && id }), summary }
    return h(
      Fragment,
      { key: id },
      isNewDay && h('h2', null, dayOf(hit)),
      isNewSession &&
        h('h3', null, titles[hit.session], hit.session === tab.session && [' ', tag(t('This session'), 'info')]),
      h(Opening, opening, h(WholeTurn, { tab, hit, query })),
    )
  }
  return h(
    Fragment,
    null,
    verdict && h('p', null, verdictTag(verdict)),
    notices(notes),
    hits.map(card),
    !verdict &&
      hits.length === 0 &&
      div('kb-empty', file || failed || query ? t('Nothing matches.') : t('No turn has ended in this project yet.')),
    h(Pager, { page, setPage: (page) => set({ page }), hasMore: has_more }, page + 1),
  )
}

function History({ tab }) {
  const [filters, set] = useKept(tab, 'history', {
    typed: '',
    typedFile: '',
    query: '',
    file: '',
    failed: false,
    page: 0,
  })
  const { typed, typedFile, query, file, failed, page } = filters
  const submit = (event) => (event.preventDefault(), set({ query: typed.trim(), file: typedFile.trim(), page: 0 }))
  const onlyFailures = {
    type: 'checkbox',
    checked: failed,
    onChange: (e) => set({ failed: e.target.checked, page: 0 }),
  }
  return h(
    Fragment,
    null,
    h(
      'form',
      { className: 'kb-bar', onSubmit: submit },
      field(t('What was said or run, or when'), typed, (typed) =>
        set(typed ? { typed } : { typed, query: '', page: 0 }),
      ),
      field(t('File'), typedFile, (typedFile) => set(typedFile ? { typedFile } : { typedFile, file: '', page: 0 }), {
        className: 'kb-short',
      }),
      h('label', null, h('input', onlyFailures), ' ', t('Only failures')),
      h('button', { className: 'kb-action' }, t('Search')),
    ),
    h(Scroll, { tab, name: `history ${page} ${failed} ${file} ${query}` }, h(Turns, { tab, filters, set })),
  )
}
