import { turnMachine } from 'turnwise'
import { calls, fails, gate, overflows, says, scriptedModel } from 'turnwise/testing'
import { expect, test } from 'vitest'
import { waitFor } from 'xstate'
import { outlineOf } from '../../src/cli/machine/outline.js'
import { History } from '../../visualizer/history/history.js'
import { explain } from '../../visualizer/history/why.js'
import { filler, start, tool, untilAborted } from '../support/agent.js'

const withoutRepeats = (states) => states.filter((state, index) => state !== states[index - 1])
const reaches = (session, state) => waitFor(session.actor, (snapshot) => snapshot.matches(state))
const compaction = { maxTokens: 6000, background: { atTokens: 3000 } }
const sendAll = async (session, ...messages) => {
  for (const message of messages) await session.send(message)
}
const cancelIn =
  (turn, ...earlier) =>
  async (session) => {
    await sendAll(session, ...earlier)
    await session.submit('Go')
    await reaches(session, { turn })
    await session.cancel()
  }
const summaryGate = gate()

const SCENARIOS = {
  'tools side by side, and a second turn': {
    script: [calls([['look'], ['look']]), 'One', 'Two'],
    drive: (session) => sendAll(session, 'a', 'b'),
  },
  'an approval and a denial': {
    script: [calls([['look'], ['ask'], ['ask']]), 'Done'],
    async drive(session) {
      const [first, second] = (await session.send('Go')).approvals
      await session.deny(first.callId)
      await session.approve(second.callId)
    },
  },
  'a retry, then the hook': {
    script: [fails(), fails({ status: 400 }), 'Done'],
    options: { onModelError: () => 'retry' },
  },
  'a failure': { script: [fails({ status: 401 })] },
  'a fallback': {
    script: [fails({ status: 401 })],
    options: { fallback: [scriptedModel(['Done'], { id: 'other' })] },
  },
  'an empty reply that is mended': { script: ['', 'Done'] },
  'a step limit': { script: [calls('look')], options: { limits: { steps: 1 } } },
  'an overflow': {
    script: [filler(9000), overflows(), 'Done'],
    drive: (session) => sendAll(session, 'a', 'b'),
  },
  'a summary that is tried again': {
    script: [filler(9000), overflows(), 'Done'],
    summaries: [fails(), 'Gist'],
    drive: (session) => sendAll(session, 'a', 'b'),
  },
  'a compaction that is asked for during a retry': {
    script: [filler(9000), fails({ headers: { 'retry-after-ms': '500' } }), 'Done'],
    async drive(session) {
      await session.send('a')
      await session.submit('b')
      await reaches(session, { turn: 'retrying' })
      await session.compactNext()
    },
  },
  'an overflow that remains': { script: [overflows(), overflows()] },
  'compactions at the threshold, after a turn and on request': {
    script: [filler(4000), filler(4000), filler(4000)],
    options: { compaction: { maxTokens: 6000 } },
    async drive(session) {
      await sendAll(session, 'a', 'b')
      await session.settled()
      await session.send('c')
      await session.settled()
      await session.compact()
    },
  },
  'a wait for a background summary': {
    script: [filler(3500), calls('look', { text: filler(3000) }), 'Done'],
    summaries: () => says('Gist', { before: summaryGate }),
    options: { compaction },
    async drive(session) {
      await session.send('a')
      await session.submit('b')
      await reaches(session, { turn: 'awaitingSummary' })
      await session.submit('c', { mode: 'steer' })
      summaryGate.open()
    },
  },
  'a summary that fails': {
    script: [filler(3500), 'Done'],
    summaries: () => '',
    options: { compaction },
    drive: (session) => sendAll(session, 'a', 'b'),
  },
  'cancel of a model call': { script: [says('x', { before: gate() })], drive: cancelIn('callingModel') },
  'cancel of a tool': { script: [calls('hang')], drive: cancelIn('dispatchingTools') },
  'cancel of approvals': { script: [calls([['ask'], ['ask']])], drive: cancelIn('awaitingApproval') },
  'cancel of a compaction': {
    script: [filler(4000), calls('look', { text: filler(3000) })],
    summaries: () => says('x', { before: gate() }),
    options: { compaction: { maxTokens: 6000 } },
    drive: cancelIn('compacting', 'a'),
  },
}

const seen = new Set()

test.each(Object.entries(SCENARIOS))(
  "the page derives the actor's own states from the log: %s",
  async (_name, scenario) => {
    const { script, summaries, options, drive = (session) => session.send('Go') } = scenario
    const values = [{ turn: 'idle', summary: 'none' }]
    const inspect = (event) => event.type === '@xstate.microstep' && values.push(event.snapshot.value)
    const tools = { look: tool(), ask: tool(undefined, { approval: true }), hang: tool(untilAborted) }
    const { session } = await start(
      { model: scriptedModel(script, { summaries }), tools, ...options },
      { inspect },
    )
    // Opening passes through `resuming`, and logs nothing where there is nothing to resume.
    values.splice(1)
    await drive(session)
    await session.settled()

    const history = new History()
    for (const record of await session.records({ limit: 1000 })) history.add(record)
    const trails = withoutRepeats(history.moments.map(({ trail }) => trail)).slice(1)
    // A trail that starts at `finishing` takes back the `idle` that the one before it ended with.
    const derived = trails.reduce(
      (path, trail) => [...path.slice(0, path.lastIndexOf(trail[0])), ...trail],
      ['idle'],
    )
    expect(derived).toEqual(withoutRepeats(values.map(({ turn }) => turn)))
    expect(withoutRepeats(history.moments.map(({ summary }) => summary))).toEqual(
      withoutRepeats(values.map(({ summary }) => summary)),
    )
    expect(history.spans.all.filter(({ to, kind }) => to === undefined && kind !== 'ready')).toEqual([])
    expect(history.moments.flatMap((moment) => explain(moment, history)).join()).not.toMatch(/undefined|NaN/)
    for (const link of history.firstTaken.keys()) seen.add(link)
  },
)

test('those cases take every link of the chart, but for those of a restart', () => {
  const links = outlineOf(turnMachine).flatMap((region) =>
    region.links.map(({ from, to }) => `${from} ${to}`),
  )
  expect(links.filter((link) => !seen.has(link))).toEqual([
    'idle resuming',
    'dispatchingTools closing',
    'none ready',
  ])
})
