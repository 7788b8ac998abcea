// Asking Python. `install` joins the scripts of this folder into the one that DSH loads, this one first, and puts
// `STYLE` and `CHINESE`, which is from the catalogue, before them.

const { createElement: h, Fragment, useEffect, useLayoutEffect, useRef, useState } = require('react')
const POLL_MS = 2000
const WARNING_MS = 5000
const ANSWERS_KEPT = 60

let language = () => 'en'
const t = (text) => (language() === 'zh' && CHINESE[text]) || text

/** Gives `data` or an `error`. `down` says who did not answer: `dsh` or `sidecar`. */
async function ask(session, request) {
  const options = {
    method: 'POST',
    headers: { 'content-type': 'application/json' },
    body: JSON.stringify({ session, locale: language(), ...request }),
  }
  return fetch('api/kbproj', options)
    .then((response) => response.json())
    .catch((error) => ({ error: error.message, down: 'dsh' }))
}

/** The latest answers, so that a view is there at once when one comes back to it. */
const answers = new Map()

function keepAnswer(key, answer) {
  answers.delete(key)
  answers.set(key, answer)
  if (answers.size > ANSWERS_KEPT) answers.delete(answers.keys().next().value)
}

/**
 * The answer to a request, asked again whenever `tab.version` changes, and with `follow` while the tab can be seen.
 * The last data stays until there is new data, also through an outage, which the tab reports in one place.
 */
function useAnswer(tab, request, follow = true) {
  const key = JSON.stringify([tab.session, language(), request])
  const [answer, setAnswer] = useState(answers.get(key) ?? {})
  useEffect(() => {
    let timer, known
    let live = true
    const poll = async (isDue) => {
      if (isDue || (!document.hidden && tab.root.current?.checkVisibility())) {
        const fresh = await ask(tab.session, { ...request, known })
        if (!live) return
        tab.setOutage(fresh.down ? fresh : undefined)
        if (!fresh.down && (fresh.data !== undefined || fresh.error)) (keepAnswer(key, fresh), setAnswer(fresh))
        known = fresh.tag
        if (!follow && !fresh.down) return
      }
      timer = setTimeout(poll, POLL_MS)
    }
    poll(true)
    return () => ((live = false), clearTimeout(timer))
  }, [key, tab.version])
  return answer
}

/** Changes that someone asks for. Their `problems` are for showing beside the button. */
function useChange(tab) {
  const [problems, setProblems] = useState([])
  const isBusy = useRef(false)
  const fading = useRef()
  const change = async (request, onDone) => {
    if (isBusy.current) return
    isBusy.current = true
    const answer = await ask(tab.session, request)
    isBusy.current = false
    setProblems(answer.data?.problems ?? [answer.down ? outageText(answer) : answer.error])
    clearTimeout(fading.current)
    // A change that was made may come with a warning about its file. The view repeats that for as long as it holds.
    if (answer.data) fading.current = setTimeout(() => setProblems([]), WARNING_MS)
    if (answer.data) onDone?.(answer.data)
    tab.refresh()
    return answer
  }
  return [change, problems]
}

function outageText({ down }) {
  return down === 'dsh'
    ? t('DSH is not answering. If you have restarted it, open the address that it printed.')
    : t(
        'The kbproj sidecar is not answering. Your session goes on, and its events are caught up later. In a terminal, run kbproj doctor.',
      )
}
