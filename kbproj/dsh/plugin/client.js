// The Knowledge tab. It shows what Python computed, and sends nothing but a session id and what to show.

window.__ModuleLoader__.load({
  id: 'dsh-kbproj',
  factory(require) {
    const { createElement: h, Fragment, useEffect, useRef, useState } = require('react')
    const POLL_MS = 2000

    // Each text in Chinese, then English.
    const TEXTS = {
      tab: ['知识库', 'Knowledge'],
      tasks: ['任务', 'Tasks'],
      memory: ['记忆', 'Memory'],
      search: ['检索', 'Search'],
      session: ['本会话', 'This session'],
      refresh: ['刷新', 'Refresh'],
      copy: ['复制文档', 'Copy document'],
      copied: ['已复制', 'Copied'],
      count: ['任务数', 'Tasks:'],
      updated: ['最近更新', 'Updated'],
      foreign: ['外来文件', 'Foreign file'],
      more: ['显示更多', 'Show more'],
      divider: ['调整两栏宽度', 'Resize the columns'],
      loading: ['正在读取…', 'Loading…'],
      noTasks: [
        '还没有任务文档。完成一轮对话后，这里就会出现第一份。',
        'No task documents yet. The first appears when a turn ends.',
      ],
      down: [
        'kbproj 的后台进程没有响应。对话不受影响，事件会在恢复后补上。请在终端运行：',
        'The kbproj sidecar is not answering. Your session goes on, and its events are caught up later. In a terminal, run:',
      ],
      project: ['项目记忆', 'Project memory'],
      user: ['用户记忆', 'User memory'],
      noEntries: [
        '还没有条目。可以让模型“记住……”，也可以直接编辑这个文件。',
        'No entries yet. Ask the model to remember something, or edit this file.',
      ],
      gone: ['已忘记的', 'Forgotten'],
      forget: ['忘记', 'Forget'],
      restore: ['恢复', 'Restore'],
      history: ['历史', 'History'],
      human: ['人', 'A person'],
      model: ['模型', 'The model'],
      turn: ['轮次', 'turn'],
      set: ['写入', 'set'],
      forgotten: ['忘记', 'forgotten'],
      edited: ['手改', 'edited by hand'],
      adopted: ['从文件接收', 'adopted from the file'],
      overruled: ['未生效', 'overruled'],
      query: ['问题、关键词、标识符或报错', 'A question, keywords, an identifier or an error'],
      noQuery: [
        '在工作区和知识库里检索，每条结果都注明文件和行号。',
        'Search the workspace and the vault. Each hit cites its file and line.',
      ],
      found: ['找到了', 'Found'],
      weak: ['只有部分相关', 'Only partly related'],
      none: ['没有找到', 'Nothing found'],
      missing: ['没有匹配上：', 'Not matched: '],
      partial: ['索引还在建立，结果不完整。', 'The index is still being built, so this is incomplete.'],
      stale: ['索引已过期，可运行 kbproj index。', 'The index is stale; run kbproj index.'],
      conversation: ['对话纪要', 'Conversation'],
      guard: ['写库守卫', 'Write guard'],
      open: ['放行', 'Open'],
      shut: ['拦截', 'Shut'],
      context: ['模型能看到的注入内容', 'Context that the model can see'],
      noContext: ['目前没有。', 'None at present.'],
      'kb-context': ['知识库索引', 'Vault index'],
      'kb-memory': ['长期记忆', 'Memory'],
      event: ['事件', 'event'],
      tap: ['事件记录', 'Event tap'],
      healthy: ['正常', 'Healthy'],
      faulty: ['有故障记录', 'Faults recorded'],
      events: ['已记录', 'Logged'],
      lag: ['滞后', 'Lag'],
      restarts: ['重启', 'Restarts'],
      进行中: ['进行中', 'In progress'],
      已完成: ['已完成', 'Done'],
      受阻: ['受阻', 'Blocked'],
      language: ['zh', 'en'],
    }
    let translate = (key) => key
    const t = (key) => (Object.hasOwn(TEXTS, key) ? translate(key) : key)

    const STYLE = `
      .kb { --line: 1px solid var(--dsw-alias-border-l2); --dim: var(--dsw-alias-label-tertiary); --accent: var(--dsw-alias-state-business-primary);
        container-type: inline-size; display: flex; flex-direction: column; flex: 1; height: 100%; min-height: 0; overflow: hidden;
        color: var(--dsw-alias-label-primary); font-size: 14px; line-height: 1.6; overflow-wrap: anywhere }
      .kb, .kb * { box-sizing: border-box }
      .kb :is(button, input) { font: inherit; color: inherit; background: none; border: 0; border-radius: 8px }
      .kb button { cursor: pointer; padding: 3px 10px; white-space: nowrap }
      .kb button:hover, .kb button[aria-current=true] { background: var(--dsw-alias-interactive-bg-hover) }
      .kb button:disabled { color: var(--dim); cursor: default; background: none }
      .kb :focus-visible { outline: 2px solid var(--accent); outline-offset: -2px }
      .kb .kb-action { border: var(--line); font-size: 12px }
      .kb-bar { display: flex; flex-wrap: wrap; align-items: center; gap: 4px 8px; padding: 8px 16px; border-bottom: var(--line) }
      .kb-grow { flex: 1; min-width: 0 }
      .kb-dim { color: var(--dim); font-size: 12px }
      .kb-cut { display: block; overflow: hidden; text-overflow: ellipsis; white-space: nowrap }
      .kb-tag { padding: 0 6px; margin-right: 6px; border-radius: 6px; font-size: 12px; font-weight: 400; white-space: nowrap; color: var(--tone, var(--dim));
        background: color-mix(in srgb, currentColor 12%, transparent) }
      .kb-good { --tone: var(--dsw-alias-state-success-primary) } .kb-warn { --tone: var(--dsw-alias-state-warn-label) }
      .kb-bad { --tone: var(--dsw-alias-state-error-primary) } .kb-info { --tone: var(--accent) }
      .kb-notice { margin: 12px 16px; padding: 8px 12px; border-radius: 8px; background: color-mix(in srgb, var(--dsw-alias-state-error-primary) 10%, transparent) }
      .kb-empty { padding: 24px 16px; color: var(--dim); text-align: center }
      .kb-split { display: flex; flex: 1; min-height: 0 }
      .kb-scroll { flex: 1; min-width: 0; min-height: 0; overflow: auto; padding: 12px 24px calc(var(--dsh-composer-height, 140px) + 24px) }
      .kb-scroll > * { max-width: 820px; margin-inline: auto }
      .kb-list { flex: none; width: var(--left); padding-inline: 8px }
      .kb .kb-list > button { display: block; width: 100%; padding: 8px 10px; text-align: left }
      .kb-divider { flex: none; width: 7px; margin: 0 -3px; cursor: col-resize; touch-action: none; z-index: 1;
        background: linear-gradient(var(--dsw-alias-border-l2) 0 0) center / 1px 100% no-repeat }
      .kb-divider:hover { background-image: linear-gradient(var(--accent) 0 0) }
      .kb h1 { font-size: 20px; margin-block: 8px } .kb h2 { font-size: 16px; margin-block: 20px 6px } .kb h3 { font-size: 14px; margin-block: 12px 4px }
      .kb :is(p, ul, ol) { margin-block: 4px } .kb :is(ul, ol) { padding-left: 22px } .kb a { color: var(--accent) }
      .kb blockquote { margin: 8px 0; padding-left: 12px; border-left: 3px solid var(--dsw-alias-border-l2); color: var(--dsw-alias-label-secondary); font-size: 13px }
      .kb :is(code, pre) { font-family: var(--ds-font-family-code, monospace); font-size: 12.5px; border-radius: 6px; background: var(--dsw-alias-markdown-code-block) }
      .kb code { padding: 1px 5px } .kb pre { padding: 10px 12px; overflow: auto } .kb pre code { padding: 0 }
      .kb table { display: block; overflow: auto; border-collapse: collapse; margin-block: 8px } .kb :is(td, th) { border: var(--line); padding: 4px 10px }
      .kb-card { margin-block: 8px; padding: 10px 12px; border: var(--line); border-radius: 10px }
      .kb-row { display: flex; align-items: center; gap: 8px } .kb-text { white-space: pre-wrap }
      .kb-card .kb-row + .kb-row { margin-top: 6px; padding-top: 6px; border-top: var(--line) }
      .kb input { flex: 1; min-width: 0; padding: 6px 12px; border: var(--line) }
      @container (max-width: 640px) {
        .kb-split { flex-direction: column } .kb-divider { display: none } .kb-scroll { padding-inline: 16px }
        .kb-list { width: auto; max-height: 30%; padding: 8px; border-bottom: var(--line) } .kb-folder { flex-basis: 100% }
      }`

    async function ask(session, request) {
      const options = {
        method: 'POST',
        headers: { 'content-type': 'application/json' },
        body: JSON.stringify({ session, ...request }),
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
    const tag = (text, tone = '') => h('span', { className: `kb-tag kb-${tone}` }, t(text))
    const action = (text, onClick, more) =>
      h('button', { className: 'kb-action', type: 'button', onClick, ...more }, t(text))
    const notices = (texts = []) =>
      texts.map((text) => h('div', { className: 'kb-notice', role: 'alert', key: text }, text))

    function waiting({ error, down }) {
      if (!error) return div('kb-empty', t('loading'))
      return h(
        'div',
        { className: 'kb-notice', role: 'alert' },
        down && h('p', null, t('down'), ' ', h('code', null, 'kbproj doctor')),
        div(down ? 'kb-dim' : '', error),
      )
    }

    /** One request's worth, and a button for the next. */
    function Pages({ tab, request, show, page = 0 }) {
      const answer = useAnswer(tab, { ...request, page })
      const [more, setMore] = useState(false)
      if (!answer.data) return waiting(answer)
      return h(
        Fragment,
        null,
        show(answer.data),
        h(More, { tab, request, show, page, pages: answer.data.pages, more, setMore }),
      )
    }
    const More = ({ pages, page, more, setMore, ...rest }) =>
      page + 1 >= pages
        ? null
        : more
          ? h(Pages, { ...rest, page: page + 1 })
          : div(
              'kb-empty',
              action('more', () => setMore(true)),
            )

    function Tasks({ tab }) {
      const request = { view: 'tasks' }
      const answer = useAnswer(tab, request)
      const [chosen, choose] = useState()
      const [more, setMore] = useState(false)
      const [left, setLeft] = useState(30)
      const [copied, setCopied] = useState(false)
      if (!answer.data) return waiting(answer)
      const { folder, count, updated, documents, pages, problems } = answer.data
      const id = chosen ?? documents[0]?.id
      const resize = (share) => setLeft(Math.min(Math.max(share, 15), 70))
      const copy = async () => {
        let text = ''
        for (let page = 0, total = 1; page < total; page++) {
          const { data } = await ask(tab.session, { view: 'document', id, page })
          if (!data) return tab.refresh()
          ;[text, total] = [text + data.text, data.pages]
        }
        await navigator.clipboard.writeText(text)
        setCopied(true)
        setTimeout(() => setCopied(false), 1500)
      }
      const show = (data) =>
        data.documents.map((row) =>
          h(
            'button',
            { key: row.id, 'aria-current': row.id === id, title: row.name, onClick: () => choose(row.id) },
            h('strong', { className: 'kb-cut' }, row.name),
            row.purpose && h('span', { className: 'kb-cut kb-dim' }, row.purpose),
            h(
              'span',
              { className: 'kb-cut kb-dim' },
              row.mine && tag('session', 'info'),
              row.foreign ? tag('foreign', 'warn') : tag(row.status, { 已完成: 'good', 受阻: 'bad' }[row.status]),
              row.updated,
            ),
          ),
        )
      const divider = h('div', {
        className: 'kb-divider',
        role: 'separator',
        tabIndex: 0,
        'aria-orientation': 'vertical',
        'aria-label': t('divider'),
        'aria-valuenow': Math.round(left),
        onPointerDown: (event) => (
          event.preventDefault(),
          event.currentTarget.focus(),
          event.currentTarget.setPointerCapture(event.pointerId)
        ),
        onPointerMove: ({ currentTarget, pointerId, clientX }) => {
          const box = currentTarget.parentElement.getBoundingClientRect()
          if (currentTarget.hasPointerCapture(pointerId)) resize((100 * (clientX - box.left)) / box.width)
        },
        onKeyDown: ({ key }) => resize(left + ({ ArrowLeft: -2, ArrowRight: 2 }[key] ?? 0)),
      })
      // Python rendered this HTML, with raw HTML and images off.
      const page = ({ html }) => h('article', { dangerouslySetInnerHTML: { __html: html } })
      return h(
        Fragment,
        null,
        div(
          'kb-bar',
          h('span', { className: 'kb-grow kb-cut kb-dim kb-folder', title: folder }, folder),
          h('span', { className: 'kb-dim' }, `${t('count')} ${count}`, updated && ` · ${t('updated')} ${updated}`),
          action(
            'refresh',
            () => (choose(documents.some((row) => row.id === chosen) || more ? chosen : undefined), tab.refresh()),
          ),
          action(copied ? 'copied' : 'copy', copy, { disabled: !id }),
        ),
        notices(problems),
        !id
          ? div('kb-empty', t('noTasks'))
          : h(
              'div',
              { className: 'kb-split', style: { '--left': `${left}%` } },
              div(
                'kb-scroll kb-list',
                show(answer.data),
                h(More, { tab, request, show, page: 0, pages, more, setMore }),
              ),
              divider,
              h(
                'div',
                { className: 'kb-scroll', key: id },
                h(Pages, { tab, request: { view: 'document', id }, show: page }),
              ),
            ),
      )
    }

    const origin = ({ src, time, session, turn }) =>
      [t(src), time, session && `${session.replace(/^session-(.{8}).+/, '$1…')} · ${t('turn')} ${turn}`]
        .filter(Boolean)
        .join(' · ')

    function History({ tab, entry, change }) {
      const answer = useAnswer(tab, { view: 'history', scope: entry.scope, id: entry.id })
      if (!answer.data) return waiting(answer)
      return answer.data.changes
        .toReversed()
        .map((past) =>
          h(
            'div',
            { className: 'kb-row', key: past.seq },
            div(
              'kb-grow',
              div('kb-text', past.text),
              div('kb-dim', tag(past.applied ? past.action : 'overruled'), origin(past)),
            ),
            past.text !== entry.text && action('restore', () => change('restore', entry, past.seq)),
          ),
        )
    }

    function Entry({ tab, entry, change, gone }) {
      const [open, setOpen] = useState(false)
      return div(
        'kb-card',
        div(
          'kb-row',
          div(
            'kb-grow',
            div('kb-text', entry.key && h('code', null, entry.key), entry.key && ' ', entry.text),
            div('kb-dim', origin(entry)),
          ),
          action('history', () => setOpen(!open), { 'aria-expanded': open }),
          action(gone ? 'restore' : 'forget', () => change(gone ? 'restore' : 'forget', entry)),
        ),
        open && h(History, { tab, entry, change }),
      )
    }

    function Memory({ tab }) {
      const answer = useAnswer(tab, { view: 'memory' })
      const [problems, setProblems] = useState([])
      if (!answer.data) return waiting(answer)
      const change = async (view, { scope, id }, seq) => {
        const { data, error } = await ask(tab.session, { view, scope, id, seq })
        setProblems(data?.problems ?? [error])
        tab.refresh()
      }
      const cards = (entries, gone) => entries.map((entry) => h(Entry, { key: entry.id, tab, entry, change, gone }))
      return div(
        'kb-scroll',
        notices(problems),
        answer.data.scopes.map(({ scope, path, entries, forgotten }) =>
          h(
            'section',
            { key: scope },
            h('h2', null, t(scope)),
            div('kb-dim', path),
            entries.length ? cards(entries) : div('kb-empty', t('noEntries')),
            forgotten.length > 0 && h('h3', { className: 'kb-dim' }, t('gone')),
            cards(forgotten, true),
          ),
        ),
      )
    }

    function Hits({ tab, query }) {
      const answer = useAnswer(tab, { view: 'search', query }, false)
      if (!answer.data) return waiting(answer)
      const { verdict, hits, missing, partial, stale, notes } = answer.data
      return h(
        'section',
        null,
        h(
          'p',
          { style: { marginTop: 12 } },
          tag(verdict, { found: 'good', weak: 'warn', none: 'bad' }[verdict]),
          verdict !== 'found' &&
            missing.length > 0 &&
            h('span', { className: 'kb-dim' }, t('missing'), missing.join(', ')),
        ),
        notices([...(partial ? [t('partial')] : []), ...(stale ? [t('stale')] : []), ...notes]),
        hits.map((hit, at) =>
          h(
            'div',
            { className: 'kb-card', key: at },
            div(
              '',
              hit.kind === 'conversation' && tag('conversation', 'warn'),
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
      const submit = (event) => (
        event.preventDefault(),
        setQuery(event.target.elements.query.value.trim()),
        tab.refresh()
      )
      return div(
        'kb-scroll',
        h(
          'form',
          { className: 'kb-row', onSubmit: submit },
          h('input', {
            name: 'query',
            type: 'search',
            placeholder: t('query'),
            'aria-label': t('search'),
            autoFocus: true,
            autoComplete: 'off',
          }),
          action('search', undefined, { type: 'submit' }),
        ),
        query ? h(Hits, { tab, query }) : div('kb-empty', t('noQuery')),
      )
    }

    function Session({ tab }) {
      const answer = useAnswer(tab, { view: 'session' })
      if (!answer.data) return waiting(answer)
      const { contract, blocks, events, health, faults } = answer.data
      const troubles = [...health.faults, ...faults.map((fault) => `${fault.time} ${fault.message}`)]
      return div(
        'kb-scroll',
        h(
          'section',
          null,
          h('h2', null, t('guard')),
          div(
            'kb-card',
            contract.open ? tag('open', 'good') : tag('shut', 'warn'),
            contract[t('language')],
            div('kb-dim', contract.path),
          ),
          h('h2', null, t('context')),
          div(
            'kb-card',
            blocks.length
              ? blocks.map((block) =>
                  h(
                    'div',
                    { className: 'kb-row', key: block.tag },
                    div('kb-grow', t(block.tag)),
                    div('kb-dim', `${block.time} · ${t('event')} #${block.seq}`),
                  ),
                )
              : div('kb-dim', t('noContext')),
          ),
          h('h2', null, t('tap')),
          div(
            'kb-card',
            troubles.length ? tag('faulty', 'bad') : tag('healthy', 'good'),
            `${t('events')} ${events} · ${t('lag')} ${health.lag} · ${t('restarts')} ${health.restarts}`,
            troubles.map((text) => h('p', { className: 'kb-dim', key: text }, text)),
          ),
        ),
      )
    }

    const VIEWS = { tasks: Tasks, memory: Memory, search: Search, session: Session }

    function Knowledge({ sessionId }) {
      const [view, setView] = useState('tasks')
      const [version, setVersion] = useState(0)
      const root = useRef()
      const tab = { session: sessionId, root, version, refresh: () => setVersion((old) => old + 1) }
      return h(
        'div',
        { className: 'kb', ref: root, 'data-conversation-composer-overlay': '' },
        h('style', null, STYLE),
        h(
          'nav',
          { className: 'kb-bar' },
          Object.keys(VIEWS).map((name) =>
            h('button', { key: name, 'aria-current': name === view, onClick: () => setView(name) }, t(name)),
          ),
        ),
        h(VIEWS[view], { tab, key: sessionId }),
      )
    }

    return {
      inject: ['slots', 'locale'],
      apply(ctx) {
        const texts = (column) => Object.fromEntries(Object.entries(TEXTS).map(([key, both]) => [key, both[column]]))
        ctx.effect(() => ctx.locale.register('kbproj', { zh: texts(0), en: texts(1) }))
        translate = ctx.locale.bind('kbproj')
        const view = {
          name: 'conversation.view',
          id: 'knowledge-base',
          order: 30,
          locale: 'kbproj',
          label: () => t('tab'),
        }
        ctx.slots.inject('conversation.view', () => ctx.slots.register(view, Knowledge))
      },
    }
  },
})
