// Streams one session's events to the sidecar, in order and without gaps. What cannot be sent now is not held
// for long: DSH has it, and the next catch-up reads it from there.

import { within } from './sidecar.js'

const MAX_QUEUED = 5_000
const MAX_UNANSWERED_CHARS = 16 * 2 ** 20
const CHUNK_CHARS = 2 ** 20
const BATCH_MS = 250
const RETRY_MS = [2_000, 5_000, 15_000, 60_000]
const STUCK_MS = 60_000

export class Tap {
  /** Seqs: the next that DSH will emit, and the next that the sidecar has not confirmed. */
  emitted = 0
  confirmed = 0
  /** A request has missed its deadline and is still unanswered. */
  #late = false
  /** How often in a row Python has refused the events, as it does when the disk is full. */
  #refusals = 0
  #queue = []
  #next = 0
  #unanswered = 0
  #flowing = false
  #catchUp
  #retry
  #flush

  constructor(id, sidecar, readSession) {
    Object.assign(this, { id, sidecar, readSession })
  }

  /** Events that the sidecar has not confirmed, apart from the batch that is being gathered. */
  get lag() {
    return Math.max((this.#flowing ? this.#next : this.emitted) - this.confirmed, 0)
  }

  push(event) {
    this.emitted = event.seq + 1
    if (this.#queue.push(event) > MAX_QUEUED) this.#queue = []
    if (!this.#flowing) return void (this.#retry || this.connect().catch(() => {}))
    // Each batch costs the sidecar a lock and a write, so events gather, and mostly go while the model is working.
    if (event.type === 'turn/end') this.flush()
    else this.#flush ??= setTimeout(() => this.flush(), BATCH_MS)
  }

  flush() {
    this.#flush = clearTimeout(this.#flush)
    if (!this.#flowing) return
    const events = this.#queue.splice(0).filter((event) => event.seq >= this.#next)
    if (!events.length) return
    if (events[0].seq !== this.#next || this.#unanswered > MAX_UNANSWERED_CHARS) return this.#break()
    this.#send(
      events.map((event) => JSON.stringify(event)),
      this.#next + events.length,
    ).catch((error) => this.#break(error))
  }

  async #send(lines, next, more = false) {
    const size = lines.reduce((sum, line) => sum + line.length, 0)
    this.#next = next
    this.#unanswered += size
    try {
      await this.sidecar.send({ op: 'events', session: this.id, more }, lines)
      this.confirmed = next
    } finally {
      this.#unanswered -= size
    }
  }

  #break(error) {
    if (error?.answered && !this.#retry) (this.sidecar.note(error), this.#refusals++)
    this.#flowing = false
    this.#catchUp = undefined
    this.#retry ??= setTimeout(
      () => this.connect().catch(() => {}),
      error ? RETRY_MS[Math.min(this.#refusals, RETRY_MS.length - 1)] : 0,
    ).unref()
  }

  /** Resolves once every event so far has been sent. */
  connect() {
    this.#retry = clearTimeout(this.#retry)
    if (this.#catchUp) return this.#catchUp
    const attempt = (this.#catchUp = this.#fill())
    attempt.catch((error) => this.#catchUp === attempt && this.#break(error))
    return attempt
  }

  /** The sidecar that knew this session is gone. */
  disconnect(error) {
    if (this.#flowing) this.#break(error)
  }

  async #fill() {
    await this.sidecar.ready
    const { session: header, events } = await this.readSession(this.id)
    this.emitted = Math.max(this.emitted, events.length)
    const stored = await this.sidecar.send({ op: 'open', session: this.id, header })
    const ours = stored && events[stored.seq]
    let seq = ours && ours.type === stored.type && ours.time === stored.time ? stored.seq : 0
    do {
      const lines = []
      for (let size = 0; seq < events.length && size < CHUNK_CHARS; size += lines.at(-1).length) {
        lines.push(JSON.stringify(events[seq++]))
      }
      await this.#send(lines, seq, seq < events.length)
    } while (seq < events.length)
    this.#flowing = true
    this.#refusals = 0
    this.flush()
    if (this.#flowing && this.#next < this.emitted) this.#break()
  }

  /**
   * Ask about this session, after its events. While the sidecar is known to be late, fail at once.
   * What a turn waits on goes `ahead` of routine events, and is asked again if Python needs those first.
   */
  async ask(request, ms, { signal, urgent = false } = {}) {
    if (this.sidecar.silent || (urgent && this.#late)) throw new Error('the sidecar is not answering')
    if (urgent && this.#retry && (this.#refusals || !this.sidecar.policy)) throw new Error('the log is behind')
    const routine = ({ type, data }) => {
      const ending = type === 'tool/result' && data?.message?.content?.at?.(-1)?.text?.slice(-100)
      return this.sidecar.policy.routine?.includes(type) && !(ending && ending.match(this.sidecar.policy.failure))
    }
    const answer = (async () => {
      if (urgent && this.#flowing && this.#queue.length && this.#queue.every(routine)) {
        const result = await this.sidecar.send({ ...request, session: this.id, ahead: true })
        if (result?.verdict !== 'ask-again') return result
      }
      this.flush()
      if (!this.#flowing) await this.connect()
      return this.sidecar.send({ ...request, session: this.id }).catch(async (error) => {
        if (this.#flowing || !error.answered) throw error
        await this.connect() // Python refused the events before this request, and dropped the session.
        return this.sidecar.send({ ...request, session: this.id })
      })
    })()
    const watch = urgent ? undefined : setInterval(() => this.sidecar.probe(), 2_000)
    try {
      return await within(ms, answer, signal)
    } catch (error) {
      if (error.late && urgent) {
        this.#late = true
        this.sidecar.probe({ late: true })
        within(STUCK_MS, answer)
          .catch((error) => error.late && this.sidecar.restart())
          .then(() => (this.#late = false))
      }
      throw error
    } finally {
      clearInterval(watch)
    }
  }

  /** Send what is left. It rejects if that is not possible now. */
  async close() {
    this.flush()
    if (!this.#flowing) await this.connect()
    await this.sidecar.send({ op: 'close', session: this.id })
    this.end()
  }

  end() {
    clearTimeout(this.#retry)
    this.#flowing = false
    this.#catchUp = undefined
    this.#retry = true
  }
}
