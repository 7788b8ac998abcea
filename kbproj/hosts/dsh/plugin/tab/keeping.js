// What the person has chosen, typed and scrolled to. Each browser tab keeps its own, also through a reload.

const storageKey = (tab, name) => `kbproj ${tab.session} ${name}`

function recall(tab, name) {
  try {
    return JSON.parse(sessionStorage.getItem(storageKey(tab, name))) ?? undefined
  } catch {
    return undefined
  }
}

function keep(tab, name, value) {
  try {
    sessionStorage.setItem(storageKey(tab, name), JSON.stringify(value ?? null))
  } catch {
    // Storage is full or forbidden. The value then lasts as long as its view.
  }
}

/** Like `useState`, for an object whose fields are set a few at a time. */
function useKept(tab, name, defaults) {
  const [state, setState] = useState(() => ({ ...defaults, ...recall(tab, name) }))
  useEffect(() => keep(tab, name, state), [state])
  const set = (changes) => setState((old) => ({ ...old, ...(typeof changes === 'function' ? changes(old) : changes) }))
  return [state, set]
}

/** A column that scrolls. It goes back to where it was under this `name`, as soon as its content is long enough. */
function Scroll({ tab, name, className = '', children }) {
  const box = useRef()
  useLayoutEffect(() => {
    const column = box.current
    let wanted = recall(tab, `scroll ${name}`) ?? 0
    const goBack = () => {
      if (wanted === undefined) return
      column.scrollTop = wanted
      if (column.scrollTop >= wanted - 1) wanted = undefined
    }
    const growth = new ResizeObserver(goBack)
    growth.observe(column.firstChild)
    goBack()
    const listening = new AbortController()
    const listen = (type, listener) => column.addEventListener(type, listener, { signal: listening.signal })
    listen('scroll', () => wanted === undefined && column.clientHeight && keep(tab, `scroll ${name}`, column.scrollTop))
    for (const type of ['wheel', 'pointerdown', 'keydown']) listen(type, () => (wanted = undefined))
    return () => (growth.disconnect(), listening.abort())
  }, [name])
  return h('div', { className: `kb-scroll ${className}`, ref: box }, h('div', null, children))
}
