// The task documents: a list, and the one that is chosen.

const stateNames = () => ({
  active: t('In progress'),
  blocked: t('Blocked'),
  done: t('Done'),
  talk: t('Talk'),
  foreign: t('Foreign file'),
})
const SETTABLE = ['active', 'blocked', 'done']
const stateName = (state) => (Object.hasOwn(stateNames(), state) ? stateNames()[state] : state)

function Divider({ left, setLeft }) {
  const resize = (share) => setLeft(Math.min(Math.max(share, 15), 70))
  return h('div', {
    className: 'kb-divider',
    role: 'separator',
    tabIndex: 0,
    'aria-orientation': 'vertical',
    'aria-label': t('Resize the columns'),
    'aria-valuenow': Math.round(left),
    onPointerDown: (event) => {
      event.preventDefault()
      event.currentTarget.focus()
      event.currentTarget.setPointerCapture(event.pointerId)
    },
    onPointerMove: ({ currentTarget, pointerId, clientX }) => {
      const box = currentTarget.parentElement.getBoundingClientRect()
      if (currentTarget.hasPointerCapture(pointerId)) resize((100 * (clientX - box.left)) / box.width)
    },
    onKeyDown: ({ key }) => resize(left + ({ ArrowLeft: -2, ArrowRight: 2 }[key] ?? 0)),
  })
}

function TaskRow({ row, isChosen, choose }) {
  const tone = new Map([
    ['done', 'good'],
    ['blocked', 'bad'],
    ['foreign', 'warn'],
  ]).get(row.state)
  const step = (event) => {
    const next = event.currentTarget[{ ArrowUp: 'previousSibling', ArrowDown: 'nextSibling' }[event.key]]
    if (next?.matches('button')) (event.preventDefault(), next.focus(), next.click())
  }
  return h(
    'button',
    { className: 'kb-task', 'aria-current': isChosen, title: row.path, onClick: choose, onKeyDown: step },
    h('strong', { className: 'kb-cut' }, row.name),
    row.purpose && h('span', { className: 'kb-cut kb-dim' }, row.purpose),
    ![row.name, `${row.name}.md`].includes(row.file) && h('span', { className: 'kb-cut kb-dim kb-code' }, row.file),
    h(
      'span',
      { className: 'kb-cut kb-dim' },
      row.mine && tag(t('This session'), 'info'),
      tag(stateName(row.state), tone),
      row.missing && tag(t('File missing'), 'bad'),
      row.updated,
    ),
  )
}

function DocumentBar({ tab, id }) {
  const { data: row } = useAnswer(tab, { view: 'task', id })
  const [change, problems] = useChange(tab)
  if (!row) return null
  const source = async () => (await ask(tab.session, { view: 'source', id })).data ?? Promise.reject()
  const status = h(
    'select',
    {
      'aria-label': t('Status'),
      value: row.state,
      onChange: (e) => change({ view: 'set-status', id, status: e.target.value }),
    },
    [...new Set([...SETTABLE, row.state])].map((state) =>
      h('option', { key: state, value: state, disabled: !SETTABLE.includes(state) }, stateName(state)),
    ),
  )
  return h(
    Fragment,
    null,
    div(
      'kb-bar',
      h('span', { className: 'kb-grow kb-dim kb-code kb-path' }, row.path),
      row.state !== 'foreign' && status,
      h(Copy, { label: t('Copy path'), text: () => row.path }),
      h(Copy, { label: t('Copy document'), text: source }),
    ),
    notices(problems),
  )
}

function DocumentPage({ tab, id, page, shown, showMore, choose }) {
  const answer = useAnswer(tab, { view: 'document', id, page })
  if (!answer.data) return waiting(answer)
  const { html, pages, is_reordered } = answer.data
  const follow = (event) => {
    const link = event.target.closest('a[data-document]')
    if (link) (event.preventDefault(), choose(link.dataset.document))
  }
  return h(
    Fragment,
    null,
    page === 0 && is_reordered && div('kb-dim', t('A long document: its current state and newest turns come first.')),
    // Python rendered this HTML, with raw HTML and images off.
    h('article', { tabIndex: -1, onClick: follow, dangerouslySetInnerHTML: { __html: html } }),
    page === shown - 1 && shown < pages && div('kb-empty', action(t('Show more'), showMore)),
  )
}

function Document({ tab, id, choose }) {
  const [{ shown }, set] = useKept(tab, `document ${id}`, { shown: 1 })
  const showMore = (event) => {
    event.currentTarget.parentElement.previousSibling.focus({ preventScroll: true })
    set({ shown: shown + 1 })
  }
  const pages = Array.from({ length: shown }, (_, page) =>
    h(DocumentPage, { key: page, tab, id, page, shown, showMore, choose }),
  )
  return div('kb-column', h(DocumentBar, { tab, id }), h(Scroll, { tab, name: `document ${id}` }, pages))
}

function Tasks({ tab }) {
  const [{ query, state, page, chosen, left }, set] = useKept(tab, 'tasks', { query: '', state: '', page: 0, left: 30 })
  const answer = useAnswer(tab, { view: 'tasks', query, state, page })
  if (!answer.data) return waiting(answer)
  const { rows, counts, problems } = answer.data
  const total = Object.values(counts).reduce((sum, number) => sum + number, 0)
  if (!total)
    return h(
      Fragment,
      null,
      notices(problems),
      div('kb-empty', t('No task documents yet. The first appears when a turn ends.')),
    )
  const id = chosen ?? rows[0]?.id
  const choose = (chosen) => set({ chosen })
  const states = [...new Set([...Object.keys(stateNames()), ...Object.keys(counts)])].filter(
    (name) => counts[name] || name === state,
  )
  const options = [['', t('All'), total], ...states.map((name) => [name, stateName(name), counts[name]])]
  const list = h(
    Scroll,
    { tab, name: `tasks ${page} ${state} ${query}`, className: 'kb-list' },
    rows.map((row) => h(TaskRow, { key: row.id, row, isChosen: row.id === id, choose: () => choose(row.id) })),
    rows.length === 0 && div('kb-empty', t('Nothing matches.')),
    pagerOf(answer.data, page, (page) => set({ page, chosen: id })),
  )
  return h(
    Fragment,
    null,
    div(
      'kb-bar',
      field(t('Filter by name or purpose'), query, (query) => set({ query, page: 0, chosen: undefined })),
      choices(options, state, (state) => set({ state, page: 0, chosen: undefined })),
    ),
    notices(problems),
    h(
      'div',
      { className: 'kb-split', style: { '--left': `${left}%` } },
      list,
      h(Divider, { left, setLeft: (left) => set({ left }) }),
      id && h(Document, { key: id, tab, id, choose }),
    ),
  )
}
