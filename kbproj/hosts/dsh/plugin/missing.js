// Without a kbproj to run, `/kb` and the tab say which command is missing. There is no Python to translate it.

import { readFileSync } from 'node:fs'
import { join, resolve } from 'node:path'

/** The repository that the bundle was added from, as uv spells it. */
function source(profile) {
  try {
    const added = JSON.parse(readFileSync(join(profile.dir, 'package.json'), 'utf8')).dependencies['dsh-kbproj']
    const clone = added.match(/^(?:link|file):(.+)[\\/]kbproj[\\/]hosts[\\/]dsh[\\/]plugin[\\/]?$/)
    if (clone) return `"${resolve(profile.dir, clone[1])}"`
    return added.replace(/^github:/, 'git+https://github.com/').match(/^git\+[^#]+/)[0]
  } catch {
    return "git+<the address of kbproj's repository>"
  }
}

export function sayWhatIsMissing(ctx, profile, fault) {
  const advice = [
    'kbproj 还没有安装。请运行下面的命令，然后重启 DSH。',
    'kbproj is not installed. Run this, then restart DSH.',
    `uv tool install ${source(profile)}`,
  ]
  const text = fault ? `kbproj: ${fault}` : advice.join('\n')
  ctx.logger.warn(text)
  const attempt = (register) => (services) => {
    try {
      register(services)
    } catch (error) {
      ctx.logger.warn(error.message) // Another plugin has the name.
    }
  }
  const command = {
    name: 'kb',
    description: 'kbproj',
    input: { hint: 'status' },
    handler: () => ({ kind: 'error', text }),
  }
  const route = {
    path: '/api/kbproj',
    methods: ['POST'],
    requestBody: 'buffered',
    fetch: async () => Response.json({ error: text }),
  }
  ctx.inject(
    ['commands'],
    attempt(({ commands }) => commands.register(command)),
  )
  ctx.inject(
    ['connection'],
    attempt(({ connection }) => connection.fetch.register(route)),
  )
}
