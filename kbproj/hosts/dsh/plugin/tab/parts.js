// The small parts that every view is made of.

const div = (className, ...children) => h('div', { className }, ...children)
const dim = (...children) => h('span', { className: 'kb-dim' }, ...children)
const tag = (text, tone = '') => h('span', { className: `kb-tag kb-${tone}` }, text)
const count = (number = 0) => number.toLocaleString('en')

/** By the second click of a double click, another button may have moved under the pointer. So that one is ignored. */
const action = (text, onClick, more) =>
  h('button', { className: 'kb-action', type: 'button', onClick: (e) => e.detail > 1 || onClick(e), ...more }, text)

const notices = (texts = []) =>
  texts.map((text) => h('div', { className: 'kb-notice', role: 'alert', key: text }, text))

const waiting = ({ error }) => (error ? notices([error]) : div('kb-empty', t('Loading…')))

const field = (label, value, onChange, more) =>
  h('input', {
    type: 'search',
    value,
    placeholder: label,
    'aria-label': label,
    autoComplete: 'off',
    maxLength: 500,
    onChange: (event) => onChange(event.target.value),
    ...more,
  })

/** One of several, each with a count. `options` holds the value, the label and the count of each. */
const choices = (options, chosen, choose) =>
  options.map(([value, label, number]) =>
    h(
      'button',
      { key: value, className: 'kb-choice', 'aria-pressed': value === chosen, onClick: () => choose(value) },
      `${label} ${count(number)}`,
    ),
  )

function Pager({ page, setPage, hasMore, children }) {
  if (page === 0 && !hasMore) return null
  const button = (label, to, isPossible) =>
    h(
      'button',
      { className: 'kb-action', 'aria-disabled': !isPossible, onClick: () => isPossible && setPage(to) },
      label,
    )
  return div('kb-pager', button(t('Previous'), page - 1, page > 0), dim(children), button(t('Next'), page + 1, hasMore))
}

/** The pager of a list that says how many rows it has. */
function pagerOf({ size, matching }, page, setPage) {
  const end = Math.min((page + 1) * size, matching)
  const range = `${count(Math.min(page * size + 1, end))}–${count(end)} / ${count(matching)}`
  return h(Pager, { page, setPage, hasMore: end < matching }, range)
}

function Copy({ label, text }) {
  const [outcome, setOutcome] = useState()
  const copy = async () => {
    try {
      await navigator.clipboard.writeText(await text())
      setOutcome(t('Copied'))
    } catch {
      setOutcome(t('Could not copy'))
    }
    setTimeout(setOutcome, 1500)
  }
  return action(outcome ?? label, copy)
}

/** A text with these words highlighted. */
function marked(text, words) {
  if (!words.length) return text
  const whole = (word) => (/^\w+$/.test(word) ? `\\b${word}\\b` : word.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&'))
  const pieces = text.split(new RegExp(`(${words.map(whole).join('|')})`))
  return pieces.map((piece, at) => (at % 2 ? h('mark', { key: at }, piece) : piece))
}

/** A card that opens. What it holds is only asked for then. */
function Opening({ isOpen, setOpen, summary, children }) {
  const button = { className: 'kb-opener', 'aria-expanded': isOpen, onClick: () => setOpen(!isOpen) }
  return div('kb-card', h('button', button, summary), isOpen && children)
}

const verdictTag = (verdict) =>
  ({
    found: tag(t('Found'), 'good'),
    weak: tag(t('Only partly related'), 'warn'),
    none: tag(t('Nothing found'), 'bad'),
  })[verdict]
