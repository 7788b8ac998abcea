// The Knowledge tab itself, and how the answer to `/kb` looks. Both only show what Python computed.

const VIEWS = { tasks: Tasks, history: History, memory: Memory, search: Search, session: Session }

function Knowledge({ session }) {
  const [{ view }, set] = useKept({ session }, 'tab', { view: 'tasks' })
  const [version, setVersion] = useState(0)
  const [outage, setOutage] = useState()
  const root = useRef()
  const tab = { session, root, version, setOutage, refresh: () => setVersion((old) => old + 1) }
  tab.go = (view, choices) => {
    keep(tab, view, { ...recall(tab, view), ...choices })
    set({ view })
  }
  const titles = {
    tasks: t('Tasks'),
    history: t('History'),
    memory: t('Memory'),
    search: t('Search'),
    session: t('This session'),
  }
  const link = (name) =>
    h('button', { key: name, 'aria-current': name === view, onClick: () => set({ view: name }) }, titles[name])
  return h(
    'div',
    { className: 'kb', ref: root, 'data-conversation-composer-overlay': '' },
    h('style', null, STYLE),
    h('nav', { className: 'kb-bar' }, Object.keys(VIEWS).map(link)),
    outage &&
      h(
        'div',
        { className: 'kb-notice', role: 'alert' },
        outageText(outage),
        outage.down === 'sidecar' && div('kb-dim', outage.error),
      ),
    h(VIEWS[view] ?? Tasks, { tab }),
  )
}

/** DSH's own row shows one line of an answer, and cuts it off. */
function CommandResult({ node: { args, outcome } }) {
  return h(
    'div',
    { className: `kb-command ${outcome?.kind === 'error' ? 'kb-bad' : ''}` },
    h('style', null, STYLE),
    dim(`/kb${args ?? ''}`),
    div('kb-text', outcome ? outcome.text : t('Loading…')),
  )
}

const plugin = {
  inject: ['slots', 'locale'],
  apply(ctx) {
    ctx.effect(() => ctx.locale.register('kbproj', { zh: { language: 'zh' }, en: { language: 'en' } }))
    const translate = ctx.locale.bind('kbproj')
    language = () => translate('language')
    ask() // `/kb` answers in the browser's language, also before the tab has been opened.
    const register = (slot, component) => ctx.slots.inject(slot.name, () => ctx.slots.register(slot, component))
    const view = {
      name: 'conversation.view',
      id: 'knowledge-base',
      order: 30,
      locale: 'kbproj',
      label: () => t('Knowledge'),
    }
    register(view, ({ sessionId }) => h(Knowledge, { key: sessionId, session: sessionId }))
    register({ name: 'conversation.chat.commandview', key: 'kb' }, CommandResult)
  },
}
