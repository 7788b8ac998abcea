// The entry point. It makes sure that the bundle is that of the installed kbproj, and only then loads the rest.
// It imports nothing of DSH's, which a bundle that pnpm has linked from elsewhere could not.

import { execFile } from 'node:child_process'
import { existsSync, readFileSync, statSync } from 'node:fs'
import { homedir } from 'node:os'
import { delimiter, dirname, isAbsolute, join } from 'node:path'
import { pathToFileURL } from 'node:url'
import { sayWhatIsMissing } from './missing.js'

export const name = 'dsh-kbproj'
export const inject = ['tools', 'systemPrompt', 'sessions', 'sessionQuery', 'profileContext']

const INSTALL_MS = 60_000

/** What `kbproj install` wrote, if it has run. */
function runtimeIn(bundle) {
  try {
    return JSON.parse(readFileSync(join(bundle, 'runtime.json'), 'utf8'))
  } catch {
    return undefined
  }
}

function isCurrent({ witness, modified }) {
  const found = witness && statSync(witness, { throwIfNoEntry: false, bigint: true })
  return Boolean(found) && Number(found.mtimeNs / 10n ** 9n) === modified
}

/** The ways to run kbproj: the Python that installed the bundle, the PATH, and where uv and pipx put commands. */
function launchers(runtime) {
  const folders = [...(process.env.PATH ?? '').split(delimiter), join(homedir(), '.local', 'bin')].filter(isAbsolute)
  const commands = folders.map((folder) => [join(folder, process.platform === 'win32' ? 'kbproj.exe' : 'kbproj')])
  const recorded = runtime?.python ? [[runtime.python, '-P', '-m', 'kbproj']] : []
  return [...recorded, ...commands].filter(([file]) => existsSync(file)).slice(0, 2)
}

/** Have an installed kbproj write the bundle. It downloads nothing. Gives what went wrong. */
async function renew(profile, runtime) {
  const options = {
    env: { ...process.env, DSH_HOME: dirname(dirname(profile.dir)) },
    timeout: INSTALL_MS,
    windowsHide: true,
  }
  let failure
  for (const [file, ...start] of launchers(runtime)) {
    failure = await new Promise((resolve) => {
      const done = (error, _, said) => resolve(error && (said.trim().split('\n').at(-1) || error.message))
      execFile(file, [...start, 'install', '--profile', profile.name], options, done).stdin?.end()
    })
    if (!failure) break
  }
  return failure && `the plugin could not renew itself; run \`kbproj install\` (${failure})`
}

export async function apply(ctx, config) {
  const profile = ctx.profileContext
  try {
    const bundle = join(profile.dir, 'node_modules', name)
    const before = runtimeIn(bundle)
    const fault = before && isCurrent(before) ? undefined : await renew(profile, before)
    const runtime = runtimeIn(bundle)
    if (!runtime) return sayWhatIsMissing(ctx, profile, fault)
    // From the profile's second copy: Node may still take the first for the link that it was.
    const { connect } = await import(pathToFileURL(join(profile.dir, '.kbproj', name, 'connect.js')))
    connect(ctx, config, runtime, fault)
  } catch (error) {
    sayWhatIsMissing(ctx, profile, `${error.message}; run \`kbproj install\``)
  }
}
