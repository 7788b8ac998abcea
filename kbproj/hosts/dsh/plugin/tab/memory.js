// Memory: its entries, their history, and changing them in place.

const scopeNames = () => ({ project: t('Project'), user: t('User'), team: t('Team') })

function origin({ entry: { scope, src, time, turn }, title }) {
  if (scope === 'team') return `${t('From the repository')} · ${time.slice(0, 10)}`
  const author = { human: t('A person'), model: t('The model') }[src]
  return [author, time, title, title && `${t('turn')} ${turn}`].filter(Boolean).join(' · ')
}

const entryText = ({ key, text }, marks = []) =>
  div('kb-text', key && h('code', null, key), key && ' ', marked(text, marks))

function Values({ tab, entry: { scope, id } }) {
  const answer = useAnswer(tab, { view: 'values', scope, id })
  const [change, problems] = useChange(tab)
  if (!answer.data) return waiting(answer)
  const actions = {
    set: t('set'),
    forgotten: t('forgotten'),
    edited: t('edited by hand'),
    adopted: t('adopted from the file'),
    restored: t('restored'),
  }
  const value = (row) => {
    const { seq, text, applied, is_current } = row.entry
    return h(
      'div',
      { className: 'kb-row', key: seq },
      div(
        'kb-grow',
        div('kb-text', text),
        div('kb-dim', tag(applied ? actions[row.entry.action] : t('overruled')), origin(row)),
      ),
      !is_current && action(t('Restore'), () => change({ view: 'restore', scope, id, seq })),
    )
  }
  return h(Fragment, null, notices(problems), answer.data.map(value))
}

/** `draft` is kept by the view. `current` is the entry's version by now, which a refusal has shown to the person. */
function Editor({ tab, draft, setDraft, current }) {
  const [change, problems] = useChange(tab)
  const form = useRef()
  const close = () => {
    const place = form.current?.closest('.kb-card, .kb')
    setDraft(undefined)
    setTimeout(() => place?.querySelector('[data-opens-editor]')?.focus())
  }
  const submit = async (event) => {
    event.preventDefault()
    const answer = await change({ view: 'save', ...draft }, close)
    if (answer?.error && current) setDraft({ ...draft, version: current })
  }
  const onKeyDown = (event) => {
    if (event.nativeEvent.isComposing) return
    if (event.key === 'Escape') (event.stopPropagation(), close())
    if (event.key === 'Enter' && (event.ctrlKey || event.metaKey)) submit(event)
  }
  const text = { value: draft.text, onChange: (event) => setDraft({ ...draft, text: event.target.value }) }
  return h(
    'form',
    { className: 'kb-editor', ref: form, onSubmit: submit, onKeyDown },
    h('textarea', {
      ...text,
      'aria-label': t('Text'),
      placeholder: t('Text'),
      rows: 3,
      autoFocus: true,
      required: true,
    }),
    div(
      'kb-row',
      field(t('Key (optional)'), draft.key, (key) => setDraft({ ...draft, key }), { type: 'text' }),
      h('button', { className: 'kb-action' }, t('Save')),
      action(t('Cancel'), close),
    ),
    notices(problems),
  )
}

/** `undo` is there while the entry is shown only because it has just been forgotten here. */
function Entry({ tab, row, undo, onForgotten, draft, setDraft }) {
  const [isOpen, setOpen] = useState(false)
  const [change, problems] = useChange(tab)
  const { entry, version } = row
  const { scope, id, key, text, pinned } = entry
  const forget = () =>
    change({ view: 'forget', scope, id, version }, ({ seq }) => onForgotten({ view: 'restore', scope, id, seq }))
  const isGone = Boolean(undo) || entry.action === 'forgotten'
  const edit = () => setDraft(draft ?? { scope, id, version, key: key ?? '', text })
  let last = action(t('Forget'), forget)
  if (undo) last = action(t('Undo'), () => change(undo))
  else if (isGone) last = action(t('Restore'), () => change({ view: 'restore', scope, id, seq: entry.seq }))
  const marks = [
    undo && tag(t('Forgotten'), 'warn'),
    pinned && !isGone && tag(t('Pinned'), 'info'),
    entry.disputed && tag(t('Disputed'), 'warn'),
  ]
  return div(
    `kb-card ${undo ? 'kb-gone' : ''}`,
    div(
      'kb-row',
      div('kb-grow', entryText(entry), div('kb-dim', ...marks, origin(row))),
      div(
        'kb-buttons',
        !isGone && action(t('Edit'), edit, { 'data-opens-editor': '' }),
        !isGone && action(pinned ? t('Unpin') : t('Pin'), () => change({ view: 'pin', scope, id, pinned: !pinned })),
        scope !== 'team' && action(t('History'), () => setOpen(!isOpen), { 'aria-expanded': isOpen }),
        last,
      ),
    ),
    notices(problems),
    draft && h(Editor, { tab, draft, setDraft, current: version }),
    isOpen && h(Values, { tab, entry }),
  )
}

const rowKey = ({ entry }) => `${entry.scope} ${entry.id} ${entry.scope === 'team' ? entry.text : ''}`

/** What has been typed and not saved is kept by its entry. A new one has none, and goes to the scope in view. */
const NEW = 'new'
const draftKey = ({ scope, id }) => `${scope} ${id}`

function Entries({ tab, scope, rows, drafts, setDraft }) {
  // What was forgotten here stays in its place, with its undo, until the list has it again.
  const [forgotten, setForgotten] = useState({})
  const isListed = (row) => rows.some((other) => rowKey(other) === rowKey(row))
  useEffect(() => {
    setForgotten((old) => Object.fromEntries(Object.entries(old).filter(([, { row }]) => !isListed(row))))
  }, [rows])
  const shown = [...rows]
  const kept = Object.values(forgotten).filter(({ row }) => !isListed(row))
  for (const { row, at } of kept.toSorted((one, other) => one.at - other.at)) shown.splice(at, 0, row)
  const editing = (key) => ({ tab, draft: drafts[key], setDraft: (draft) => setDraft(key, draft) })
  const card = (row, at) => {
    const key = rowKey(row)
    const onForgotten = (undo) => setForgotten((old) => ({ ...old, [key]: { row, at, undo } }))
    const undo = kept.includes(forgotten[key]) ? forgotten[key].undo : undefined
    return h(Entry, { key, row, undo, onForgotten, ...editing(draftKey(row.entry)) })
  }
  // A draft for a new entry, or for one that is not in sight, stands at the top.
  const isLoose = (key) =>
    key === NEW || (drafts[key].scope === scope && !shown.some((row) => draftKey(row.entry) === key))
  const loose = (key) =>
    h('div', { className: 'kb-draft', key }, h(Editor, { ...editing(key), draft: { ...drafts[key], scope } }))
  return h(
    Fragment,
    null,
    Object.keys(drafts)
      .filter((key) => drafts[key] && isLoose(key))
      .map(loose),
    shown.map(card),
    shown.length === 0 && div('kb-empty', t('No entries here. Add one, or ask the model to remember something.')),
  )
}

function Memory({ tab }) {
  const [{ scope, state, query, page, drafts = {} }, set] = useKept(tab, 'memory', {
    scope: 'project',
    state: '',
    query: '',
    page: 0,
  })
  const answer = useAnswer(tab, { view: 'memory', scope, state, query, page })
  if (!answer.data) return waiting(answer)
  const { rows, counts, path, problems } = answer.data
  const scopes = Object.entries(scopeNames()).map(([name, label]) => [name, label, counts[name]])
  const setDraft = (key, draft) => set((old) => ({ drafts: { ...old.drafts, [key]: draft } }))
  const name = `memory ${scope} ${state} ${page} ${query}`
  return h(
    Fragment,
    null,
    div(
      'kb-bar',
      field(t('Filter by key or text'), query, (query) => set({ query, page: 0 })),
      choices(scopes, scope, (scope) => set({ scope, state: '', page: 0 })),
      scope !== 'team' &&
        choices([['forgotten', t('Forgotten'), counts.forgotten]], state, () =>
          set({ state: state ? '' : 'forgotten', page: 0 }),
        ),
      action(t('Add'), () => setDraft(NEW, drafts[NEW] ?? { key: '', text: '' }), { 'data-opens-editor': '' }),
    ),
    notices(problems),
    h(
      Scroll,
      { tab, name },
      div('kb-dim kb-code', path),
      h(Entries, { key: name, tab, scope, rows, drafts, setDraft }),
      pagerOf(answer.data, page, (page) => set({ page })),
    ),
  )
}
