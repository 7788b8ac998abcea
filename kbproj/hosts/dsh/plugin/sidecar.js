// The Python child: starting it, asking it with a deadline, and starting it again.

import { spawn } from 'node:child_process'
import { existsSync } from 'node:fs'

/** How long a turn waits for a child that is still starting. */
export const FIRST_STEP_MS = 5_000
const START_MS = 30_000
const PING_MS = 1_500
const FROZEN_MS = 8_000
const MOST_FAULTS = 200
const BACKOFF_MS = [50, 500, 2_000, 10_000, 60_000]

/** The promise's result, unless `ms` pass or `signal` aborts first. */
export function within(ms, promise, signal) {
  let timer, abort
  const limit = new Promise((_, reject) => {
    timer = setTimeout(
      () => reject(Object.assign(new Error(`no answer within ${ms} ms`), { late: true })),
      Math.min(ms, 2 ** 31 - 1),
    )
    signal?.addEventListener('abort', (abort = () => reject(new Error('cancelled'))))
  })
  return Promise.race([promise, limit]).finally(() => {
    clearTimeout(timer)
    signal?.removeEventListener('abort', abort)
  })
}

export class Sidecar {
  /** What Python answered to `configure`, kept across restarts. */
  policy
  /** Resolves when the current child is configured; rejects while there is none. */
  ready
  /** The child has missed a deadline and has not been heard from since. */
  silent = false
  restarts = 0
  /** What went wrong and is not yet in Python's list of faults, oldest first. */
  faults = []

  #child
  #waiting = new Map()
  #lastId = 0
  #failures = 0
  #timer
  #probing = false
  #stopped = false
  #isConfigured = false
  #reporting = false
  #lastLoss = 'the sidecar is not running'

  constructor({ python, home, configure, onReady, onLost }) {
    Object.assign(this, { python, home, configure, onReady, onLost })
    this.#start()
  }

  /** Note a fault, and with it any call that ran `unguarded`. */
  note(fault, unguarded) {
    const message = String(fault?.message ?? fault)
    const others = this.faults.filter((other) => unguarded || other.unguarded || other.message !== message)
    this.faults = [...others, { time: Date.now(), message, unguarded }].slice(-MOST_FAULTS)
    this.#report()
  }

  #report() {
    const faults = this.faults
    if (this.#reporting || !faults.length || !this.#isConfigured || this.silent) return
    this.#reporting = true
    this.send({ op: 'faults', faults }).then(
      () => {
        this.faults = this.faults.filter((fault) => !faults.includes(fault))
        this.#reporting = false
        this.#report()
      },
      () => (this.#reporting = false),
    )
  }

  #spawn(python, failed, options) {
    const env = { ...process.env, DSH_HOME: this.home }
    const child = spawn(python, ['-P', '-m', 'kbproj', 'serve'], { env, windowsHide: true, ...options })
    // First of all: an 'error' that nobody listens to would end DSH.
    for (const part of [child, child.stdin, child.stdout, child.stderr])
      part?.on('error', part === child ? failed : () => {})
    if (!child.stdin) throw new Error('no pipe to it could be opened')
    return child
  }

  #start() {
    let child
    let said = ''
    const started = Date.now()
    const lost = (why) => {
      if (this.#child !== child) return
      child?.kill('SIGKILL')
      this.#child = null
      const error = new Error(`the sidecar ${why} ${said.trim().split('\n').at(-1)}`.trim())
      for (const { reject } of this.#waiting.values()) reject(error)
      this.#waiting.clear()
      clearTimeout(this.#timer)
      this.silent = this.#probing = this.#isConfigured = false
      if (this.#stopped) return
      this.onLost(error)
      this.#lastLoss = error.message
      this.note(error)
      if (Date.now() - started > 30_000) this.#failures = 0
      const pause = BACKOFF_MS[Math.min(this.#failures++, BACKOFF_MS.length - 1)]
      const again = new Promise((resolve) => (this.#timer = setTimeout(resolve, pause).unref()))
      const next = again.then(() => (this.restarts++, this.#start(), this.ready))
      // Only the first restart is quick and likely enough for a step to wait for it.
      this.ready = this.#failures === 1 ? next : Promise.reject(error)
      for (const promise of [next, this.ready]) promise.catch(() => {})
    }
    this.#child = undefined
    try {
      child = this.#child = this.#spawn(this.python, (error) => lost(`did not start: ${error.message}`))
    } catch (error) {
      return lost(`did not start: ${error.message}`)
    }
    child.on('close', (code, signal) => lost(`exited (${signal ?? code})`))
    child.stderr.setEncoding('utf8').on('data', (text) => (said = (said + text).slice(-500)))
    let partial = ''
    child.stdout.setEncoding('utf8').on('data', (text) => {
      // Not `readline`, which also splits at U+2028.
      const lines = text.split('\n')
      lines[0] = partial + lines[0]
      partial = lines.pop()
      if (this.#child === child) for (const line of lines) this.#hear(line)
    })
    this.ready = within(START_MS, this.send({ op: 'configure', ...this.configure })).then((policy) => {
      this.policy = policy
      this.#isConfigured = true
      this.#report()
      this.onReady()
    })
    this.ready.catch((error) => lost(`could not be configured: ${error.message}`))
  }

  #hear(line) {
    if (this.#probing) clearTimeout(this.#timer)
    this.silent = this.#probing = false
    try {
      const { id, result, error } = JSON.parse(line)
      const waiting = this.#waiting.get(id)
      this.#waiting.delete(id)
      if (error === undefined) waiting?.resolve(result)
      else waiting?.reject(Object.assign(new Error(error), { answered: true }))
    } catch (error) {
      this.note(error)
    }
    this.#report()
  }

  /** Send a request, followed by any lines of events. It settles when Python answers or is lost. */
  send(request, lines = []) {
    return new Promise((resolve, reject) => {
      if (!this.#child) throw new Error(this.#lastLoss)
      const id = ++this.#lastId
      this.#waiting.set(id, { resolve, reject })
      this.#child.stdin.write([JSON.stringify({ ...request, id, count: lines.length }), ...lines, ''].join('\n'))
    })
  }

  /** A busy child answers a ping at once. A frozen one counts as silent, at once if it is `late`, and is replaced. */
  probe({ late = false } = {}) {
    if (!this.#child) return
    this.silent ||= late
    if (this.#probing) return
    this.#probing = true
    this.send({ op: 'ping' }).catch(() => {})
    this.#timer = setTimeout(() => {
      this.silent = true
      this.#timer = setTimeout(() => this.restart(), this.policy ? FROZEN_MS : START_MS).unref()
    }, PING_MS).unref()
  }

  restart() {
    this.#child?.kill('SIGKILL')
  }

  /** Let the child drain. Sessions that it lacks events of are left to a last child, which reads DSH's files. */
  async stop(behind, ms) {
    this.#stopped = true
    clearTimeout(this.#timer)
    const children = this.#child ? [this.#child] : []
    if (this.silent || behind.length) this.#child?.kill('SIGKILL')
    else this.#child?.stdin.end()
    if (behind.length || this.faults.length) {
      // Detached, it outlives DSH on Windows too, where only `pythonw` then opens no console.
      const python = [this.python.replace(/python\.exe$/i, 'pythonw.exe'), this.python].find(existsSync) ?? this.python
      const last = this.#spawn(python, () => {}, { stdio: ['pipe', 'ignore', 'ignore'], detached: true })
      const requests = [
        { op: 'faults', faults: this.faults },
        { op: 'recover', sessions: behind },
      ]
      last.stdin.end(requests.map((request) => `${JSON.stringify(request)}\n`).join(''))
      last.unref()
      children.push(last)
    }
    await within(ms, Promise.all(children.map((child) => new Promise((done) => child.on('close', done))))).catch(
      () => {},
    )
  }
}
