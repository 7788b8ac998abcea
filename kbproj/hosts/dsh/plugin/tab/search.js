// Search in memory, the workspace and the vault.

const PROSE = /\.(md|markdown|mdx|txt|rst)$/i

function Excerpt({ tab, hit, query }) {
  const answer = useAnswer(tab, { view: 'excerpt', file: hit.path, line: hit.line, query }, false)
  const box = useRef()
  useLayoutEffect(() => {
    const line = box.current?.querySelector('[aria-current=true]')
    if (line) box.current.scrollTop = line.offsetTop - box.current.clientHeight / 3
  }, [Boolean(answer.data)])
  if (!answer.data) return waiting(answer)
  const { first, lines, marks } = answer.data
  const line = (text, at) =>
    h('div', { key: at, 'aria-current': first + at === hit.line }, dim(first + at), div('kb-text', marked(text, marks)))
  return h('div', { className: 'kb-excerpt kb-code', ref: box, tabIndex: 0 }, lines.map(line))
}

function Hits({ tab, query, open, setOpen }) {
  const answer = useAnswer(tab, { view: 'search', query }, false)
  if (!answer.data) return waiting(answer)
  const { files, entries, in_history, marks } = answer.data
  const card = (hit, at) => {
    const place = `${hit.path}:${hit.line}`
    const summary = h(
      Fragment,
      null,
      div(
        '',
        hit.kind === 'conversation' && tag(t('Conversation'), 'warn'),
        h('code', null, place),
        ' ',
        dim(hit.trail.join(' › ')),
      ),
      open !== place &&
        div(PROSE.test(hit.path) ? 'kb-text kb-clamp' : 'kb-text kb-clamp kb-code', marked(hit.text, marks)),
    )
    const opening = { key: at, isOpen: open === place, setOpen: (isOpen) => setOpen(isOpen && place), summary }
    return h(Opening, opening, h(Excerpt, { tab, hit, query }))
  }
  const remembered = (entry, at) => {
    const show = () =>
      tab.go('memory', { scope: entry.scope, state: '', page: 0, query: entry.key ?? entry.text.slice(0, 80) })
    return h(
      'div',
      { className: 'kb-card kb-row', key: at },
      div('kb-grow', entryText(entry, marks), dim(scopeNames()[entry.scope])),
      action(t('Open'), show),
    )
  }
  const showHistory = () => tab.go('history', { typed: query, query, typedFile: '', file: '', failed: false, page: 0 })
  return h(
    Fragment,
    null,
    entries.length > 0 && h('h2', null, t('Memory')),
    entries.map(remembered),
    in_history !== 'none' &&
      h('h2', null, t('History'), ' ', verdictTag(in_history), action(t('Show the turns'), showHistory)),
    h('h2', null, t('Files'), ' ', verdictTag(files.verdict)),
    files.verdict !== 'found' &&
      files.missing.length > 0 &&
      div('kb-dim', t('Not matched: '), files.missing.join(', ')),
    files.partial && notices([t('The index is still being built, so this is incomplete.')]),
    files.stale && notices([t('The index is stale; run kbproj index.')]),
    notices(files.notes),
    ...files.left_out.map((text) => div('kb-dim', t('Not searched: '), text)),
    files.hits.map(card),
  )
}

function Search({ tab }) {
  const [{ typed, query, open }, set] = useKept(tab, 'search', { typed: '', query: '' })
  const submit = (event) => {
    event.preventDefault()
    set({ query: typed.trim() })
    tab.refresh()
  }
  const hint = div('kb-empty', t('Search memory, the workspace and the vault. Each hit cites its file and line.'))
  return h(
    Fragment,
    null,
    h(
      'form',
      { className: 'kb-bar', onSubmit: submit },
      field(t('A question, keywords, an identifier or an error'), typed, (typed) => set({ typed }), {
        autoFocus: true,
      }),
      h('button', { className: 'kb-action' }, t('Search')),
    ),
    h(
      Scroll,
      { tab, name: `search ${query}` },
      query ? h(Hits, { key: query, tab, query, open, setOpen: (open) => set({ open }) }) : hint,
    ),
  )
}
