// The plugin's queue and retries, against a sidecar that is only a list of what it was sent.

import assert from 'node:assert/strict'
import { test } from 'node:test'
import { within } from '../../../kbproj/hosts/dsh/plugin/sidecar.js'
import { Tap } from '../../../kbproj/hosts/dsh/plugin/tap.js'

const settle = () => new Promise(setImmediate)
const refusal = () => Object.assign(new Error('the disk is full'), { answered: true })

function setUp(t, answer = () => null) {
  t.mock.timers.enable({ apis: ['setTimeout'] })
  const log = []
  const sent = []
  const sidecar = {
    ready: Promise.resolve(),
    policy: { routine: ['tool/result'] },
    note() {},
    probe() {},
    async send(request, lines = []) {
      sent.push({ ...request, seqs: lines.map((line) => JSON.parse(line).seq) })
      return answer(request)
    },
  }
  const tap = new Tap('s', sidecar, async () => ({ session: {}, events: [...log] }))
  const emit = (type = 'tool/result') => {
    log.push({ type, seq: log.length, time: 1 })
    tap.push(log.at(-1))
  }
  const batches = () => sent.filter(({ op }) => op === 'events').map(({ seqs }) => seqs)
  const tick = (ms) => (t.mock.timers.tick(ms), settle())
  return { tap, sent, emit, batches, tick }
}

test('events gather for a while, and go at once when a turn ends', async (t) => {
  const { emit, batches, tick } = setUp(t)
  emit()
  await settle()
  ;(emit(), emit())
  assert.deepEqual(batches(), [[0]])
  await tick(250)
  emit('turn/end')
  assert.deepEqual(batches(), [[0], [1, 2], [3]])
})

test('a full queue is dropped, and the catch-up reads from where the sidecar stands', async (t) => {
  let stored = null
  const { tap, emit, batches, tick } = setUp(t, ({ op }) => (op === 'open' ? stored : null))
  ;(emit(), emit())
  await settle()
  stored = { seq: 1, type: 'tool/result', time: 1 }
  for (let count = 0; count < 6000; count++) emit()
  await tick(250)
  await tick(1)
  assert.deepEqual(
    batches().at(-1),
    Array.from({ length: 6001 }, (_, at) => at + 1),
  )
  assert.equal(tap.lag, 0)
})

test('refused events are offered again after growing pauses, and no step waits meanwhile', async (t) => {
  let isFull = true
  const { tap, emit, batches, tick } = setUp(t, ({ op }) =>
    op === 'events' && isFull ? Promise.reject(refusal()) : null,
  )
  emit()
  await settle()
  await assert.rejects(tap.ask({ op: 'step' }, 1000, { urgent: true }), /behind/)
  const tries = []
  for (const ms of [4999, 1, 14_999, 1]) tries.push((await tick(ms), batches().length))
  assert.deepEqual(tries, [1, 2, 2, 3])
  isFull = false
  await tick(60_000)
  assert.equal(tap.lag, 0)
})

test('an urgent question goes ahead of routine events, and again behind them if they matter', async (t) => {
  const { tap, sent, emit } = setUp(t, ({ ahead }) => ({ verdict: ahead ? 'ask-again' : 'deny' }))
  emit()
  await settle()
  emit()
  assert.deepEqual(await tap.ask({ op: 'guard' }, 1000, { urgent: true }), { verdict: 'deny' })
  assert.deepEqual(
    sent.slice(2).map(({ op }) => op),
    ['guard', 'events', 'guard'],
  )
})

test('after one missed deadline, urgent questions fail at once', async (t) => {
  const { tap, emit, tick } = setUp(t, ({ op }) => (op === 'step' ? new Promise(() => {}) : null))
  emit()
  await settle()
  const first = assert.rejects(tap.ask({ op: 'step' }, 2000, { urgent: true }), { late: true })
  await tick(2000)
  await first
  await assert.rejects(tap.ask({ op: 'step' }, 2000, { urgent: true }), /not answering/)
})

test('a wait can be cancelled', async () => {
  const controller = new AbortController()
  const waiting = within(60_000, new Promise(() => {}), controller.signal)
  controller.abort()
  await assert.rejects(waiting, /cancelled/)
})
