// The tab of a bundle that DSH's plugin manager has added. `kbproj install` replaces this file with the real tab.

window.__ModuleLoader__.load({
  id: 'dsh-kbproj',
  factory(require) {
    const { createElement, useEffect, useState } = require('react')

    function WhatIsMissing() {
      const [text, setText] = useState('')
      useEffect(() => {
        fetch('api/kbproj', { method: 'POST', body: JSON.stringify({ locale: navigator.language }) })
          .then((response) => response.json())
          .then(({ error }) =>
            setText(
              error ?? 'kbproj 已在运行。重启 DSH 后显示这一页。\nkbproj is running. Restart DSH to see this tab.',
            ),
          )
      }, [])
      return createElement('pre', { role: 'alert', style: { margin: 24, whiteSpace: 'pre-wrap' } }, text)
    }

    const view = { name: 'conversation.view', id: 'knowledge-base', order: 30, label: () => 'kbproj' }
    return {
      inject: ['slots'],
      apply: (ctx) => void ctx.slots.inject(view.name, () => ctx.slots.register(view, WhatIsMissing)),
    }
  },
})
