// Search in the workspace and the vault.

function Hits({ tab, query }) {
  const answer = useAnswer(tab, { view: 'search', query }, false)
  if (!answer.data) return waiting(answer)
  const { verdict, hits, missing, partial, stale, notes } = answer.data
  const tags = { found: tag(t('Found'), 'good'), weak: tag(t('Only partly related'), 'warn'), none: tag(t('Nothing found'), 'bad') }
  return h(
    'section',
    null,
    h(
      'p',
      { style: { marginTop: 12 } },
      tags[verdict],
      verdict !== 'found' &&
        missing.length > 0 &&
        h('span', { className: 'kb-dim' }, t('Not matched: '), missing.join(', ')),
    ),
    notices([...(partial ? [t('The index is still being built, so this is incomplete.')] : []), ...(stale ? [t('The index is stale; run kbproj index.')] : []), ...notes]),
    ...answer.data.left_out.map((text) => div('kb-dim', t('Not searched: '), text)),
    hits.map((hit, at) =>
      h(
        'div',
        { className: 'kb-card', key: at },
        div(
          '',
          hit.kind === 'conversation' && tag(t('Conversation'), 'warn'),
          h('code', null, `${hit.path}:${hit.line}`),
          ' ',
          h('span', { className: 'kb-dim' }, hit.trail.join(' › ')),
        ),
        div('kb-text', hit.text),
      ),
    ),
  )
}

function Search({ tab }) {
  const [query, setQuery] = useState('')
  const submit = (event) => {
    event.preventDefault()
    setQuery(event.target.elements.query.value.trim())
    tab.refresh()
  }
  return div(
    'kb-scroll',
    h(
      'form',
      { className: 'kb-row', onSubmit: submit },
      h('input', {
        name: 'query',
        type: 'search',
        placeholder: t('A question, keywords, an identifier or an error'),
        'aria-label': t('Search'),
        autoFocus: true,
        autoComplete: 'off',
      }),
      action(t('Search'), undefined, { type: 'submit' }),
    ),
    query ? h(Hits, { tab, query }) : div('kb-empty', t('Search the workspace and the vault. Each hit cites its file and line.')),
  )
}
