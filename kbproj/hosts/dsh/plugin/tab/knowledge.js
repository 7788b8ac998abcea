// The Knowledge tab itself. It shows what Python computed, and sends nothing but a session id and what to show.

const VIEWS = { tasks: Tasks, memory: Memory, search: Search, session: Session }

function Knowledge({ sessionId }) {
  const [view, setView] = useState('tasks')
  const [version, setVersion] = useState(0)
  const root = useRef()
  const tab = { session: sessionId, root, version, refresh: () => setVersion((old) => old + 1) }
  const titles = { tasks: t('Tasks'), memory: t('Memory'), search: t('Search'), session: t('This session') }
  return h(
    'div',
    { className: 'kb', ref: root, 'data-conversation-composer-overlay': '' },
    h('style', null, STYLE),
    h(
      'nav',
      { className: 'kb-bar' },
      Object.keys(VIEWS).map((name) =>
        h('button', { key: name, 'aria-current': name === view, onClick: () => setView(name) }, titles[name]),
      ),
    ),
    h(VIEWS[view], { tab, key: sessionId }),
  )
}

const plugin = {
  inject: ['slots', 'locale'],
  apply(ctx) {
    ctx.effect(() => ctx.locale.register('kbproj', { zh: { language: 'zh' }, en: { language: 'en' } }))
    const translate = ctx.locale.bind('kbproj')
    language = () => translate('language')
    ask() // `/kb` answers in the browser's language, also before the tab has been opened.
    const label = () => t('Knowledge')
    const view = { name: 'conversation.view', id: 'knowledge-base', order: 30, locale: 'kbproj', label }
    ctx.slots.inject('conversation.view', () => ctx.slots.register(view, Knowledge))
  },
}
