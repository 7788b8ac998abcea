// What every view of the tab uses. `install` joins the files of this folder into the one script that DSH loads,
// and puts `STYLE` and `CHINESE`, which is from the catalogue, before them.

const { createElement: h, Fragment, useEffect, useRef, useState } = require('react')
const POLL_MS = 2000

let language = () => 'en'
const t = (text) => (language() === 'zh' && CHINESE[text]) || text

async function ask(session, request) {
  const options = {
    method: 'POST',
    headers: { 'content-type': 'application/json' },
    body: JSON.stringify({ session, locale: language(), ...request }),
  }
  return fetch('api/kbproj', options)
    .then((response) => response.json())
    .catch((error) => ({ error: error.message, down: true }))
}

/** The answer to a request, asked again while the tab can be seen and whenever `tab.version` changes. */
function useAnswer(tab, request, follow = true) {
  const [answer, setAnswer] = useState({})
  const key = JSON.stringify([tab.session, request])
  useEffect(() => {
    let timer, known
    let live = true
    const poll = async (first) => {
      if (first || (!document.hidden && tab.root.current?.checkVisibility())) {
        const fresh = await ask(tab.session, { ...request, known })
        if (live && (fresh.data || fresh.error)) setAnswer({ ...fresh, key })
        known = fresh.tag
      }
      if (live && follow) timer = setTimeout(poll, POLL_MS)
    }
    poll(true)
    return () => ((live = false), clearTimeout(timer))
  }, [key, tab.version])
  return answer.key === key ? answer : {}
}

const div = (className, ...children) => h('div', { className }, ...children)
const tag = (text, tone = '') => h('span', { className: `kb-tag kb-${tone}` }, text)
const action = (text, onClick, more) =>
  h('button', { className: 'kb-action', type: 'button', onClick, ...more }, text)
const notices = (texts = []) =>
  texts.map((text) => h('div', { className: 'kb-notice', role: 'alert', key: text }, text))

function waiting({ error, down }) {
  if (!error) return div('kb-empty', t('Loading…'))
  return h(
    'div',
    { className: 'kb-notice', role: 'alert' },
    down && h('p', null, t('The kbproj sidecar is not answering. Your session goes on, and its events are caught up later. In a terminal, run:'), ' ', h('code', null, 'kbproj doctor')),
    div(down ? 'kb-dim' : '', error),
  )
}

/** One request's worth, and a button for the next. */
function Pages({ tab, request, show, page = 0 }) {
  const answer = useAnswer(tab, { ...request, page })
  if (!answer.data) return waiting(answer)
  return h(Fragment, null, show(answer.data), h(More, { tab, request, show, page, pages: answer.data.pages }))
}

function More({ pages, page, ...rest }) {
  const [isOpen, setOpen] = useState(false)
  if (page + 1 >= pages) return null
  if (isOpen) return h(Pages, { ...rest, page: page + 1 })
  return div('kb-empty', action(t('Show more'), () => setOpen(true)))
}
