// The task documents: a list, and the one that is chosen.

function statusTag({ status }) {
  const tags = {
    active: tag(t('In progress')),
    done: tag(t('Done'), 'good'),
    blocked: tag(t('Blocked'), 'bad'),
    talk: tag(t('Talk')),
    foreign: tag(t('Foreign file'), 'warn'),
  }
  return Object.hasOwn(tags, status) ? tags[status] : tag(status)
}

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

function CopyButton({ tab, id }) {
  const [copied, setCopied] = useState(false)
  const copy = async () => {
    let text = ''
    for (let page = 0, total = 1; page < total; page++) {
      const { data } = await ask(tab.session, { view: 'document', id, page })
      if (!data) return tab.refresh()
      text += data.text
      total = data.pages
    }
    await navigator.clipboard.writeText(text)
    setCopied(true)
    setTimeout(() => setCopied(false), 1500)
  }
  return action(copied ? t('Copied') : t('Copy document'), copy, { disabled: !id })
}

function Tasks({ tab }) {
  const request = { view: 'tasks' }
  const answer = useAnswer(tab, request)
  const [chosen, choose] = useState()
  const [left, setLeft] = useState(30)
  if (!answer.data) return waiting(answer)
  const { folder, count, updated, documents, pages, problems } = answer.data
  const id = chosen ?? documents[0]?.id
  const refresh = () => {
    const isGone = pages <= 1 && !documents.some((row) => row.id === chosen)
    if (isGone) choose(undefined)
    tab.refresh()
  }
  const showRow = (row) =>
    h(
      'button',
      { key: row.id, 'aria-current': row.id === id, title: row.name, onClick: () => choose(row.id) },
      h('strong', { className: 'kb-cut' }, row.name),
      row.purpose && h('span', { className: 'kb-cut kb-dim' }, row.purpose),
      h(
        'span',
        { className: 'kb-cut kb-dim' },
        row.mine && tag(t('This session'), 'info'),
        statusTag(row),
        row.missing && tag(t('File missing'), 'bad'),
        row.updated,
      ),
    )
  const showRows = (data) => data.documents.map(showRow)
  // Python rendered this HTML, with raw HTML and images off.
  const showPage = ({ html }) => h('article', { dangerouslySetInnerHTML: { __html: html } })
  const columns = h(
    'div',
    { className: 'kb-split', style: { '--left': `${left}%` } },
    div('kb-scroll kb-list', showRows(answer.data), h(More, { tab, request, show: showRows, page: 0, pages })),
    h(Divider, { left, setLeft }),
    h('div', { className: 'kb-scroll', key: id }, h(Pages, { tab, request: { view: 'document', id }, show: showPage })),
  )
  return h(
    Fragment,
    null,
    div(
      'kb-bar',
      h('span', { className: 'kb-grow kb-cut kb-dim kb-folder', title: folder }, folder),
      h('span', { className: 'kb-dim' }, `${t('Tasks:')} ${count}`, updated && ` · ${t('Updated')} ${updated}`),
      action(t('Refresh'), refresh),
      h(CopyButton, { tab, id }),
    ),
    notices(problems),
    id ? columns : div('kb-empty', t('No task documents yet. The first appears when a turn ends.')),
  )
}
