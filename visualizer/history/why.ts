import type { CompactionReason } from '../../src/conversation/records.js'
import { startedCalls } from '../../src/conversation/standing.js'
import { count, duration, number } from '../wording.js'
import type { History } from './history.js'
import type { Moment } from './moments.js'
import type { TurnState } from './states.js'

type Explanation = [headline: string, detail: string]

const lists = new Intl.ListFormat('en')
const list = (names: (string | undefined)[]) => lists.format(new Set(names.map(String)))

const COMPACTS_BECAUSE: Record<CompactionReason, string> = {
  threshold: 'The next request is over the limit.',
  'after-turn': 'The turn ended over the limit.',
  overflow: 'The provider said that the request was too long.',
  manual: 'The app asked for it.',
  background: '',
}

function failureOf({ cause }: Moment): string {
  if (cause?.type === 'compaction.delayed') return cause.error
  return (cause?.type === 'reply.discarded' && cause.error?.message) || ''
}

const EXPLANATIONS: Record<TurnState, (moment: Moment, history: History) => Explanation> = {
  idle: ({ cause }) => {
    if (cause?.type !== 'turn.ended') return ['Waiting for a message', 'No turn is running.']
    const ending = {
      completed: 'completed.',
      cancelled: 'was cancelled.',
      failed: `failed: ${cause.error?.message}`,
    }
    return ['Waiting for a message', `The last turn ${ending[cause.status]}`]
  },
  resuming: () => ['Resuming', 'The process stopped during this turn. The log says where to go on.'],
  preparing: () => ['Preparing the next request', 'Checking the limits, and measuring the context.'],
  awaitingSummary: ({ tokens, limit }) => [
    'Waiting for the background summary',
    `The next request has ${number(tokens)} tokens, over the limit of ${number(limit)}.`,
  ],
  compacting: ({ progress }) => ['Compacting the context', COMPACTS_BECAUSE[progress.compacting ?? 'manual']],
  callingModel: ({ progress: { turn }, tokens, record }) => {
    if (record?.type === 'reply.ended') return ['The model has replied', 'It called no tool.']
    const attempt = turn?.call.failures ? `, attempt ${turn.call.failures + 1}` : ''
    return [
      'Waiting for the model',
      `Step ${(turn?.steps ?? 0) + 1} of this turn${attempt}, with ${count(tokens, 'token')} of context.`,
    ]
  },
  retrying: (moment) => {
    const wait = Math.max(0, (moment.progress.turn?.call.retryAt ?? 0) - (moment.cause?.at ?? 0))
    const what = moment.progress.compacting ? 'summary' : 'model'
    return [`Waiting ${duration(wait)} to try the ${what} again`, failureOf(moment)]
  },
  handlingError: (moment) => ["Waiting for the app's onModelError", failureOf(moment)],
  dispatchingTools: ({ progress: { turn } }, { toolNames }) => {
    const running = startedCalls(turn).map(({ callId }) => toolNames.get(callId))
    const ended = turn?.calls.filter(({ status }) => status === 'ended').length
    return [
      running.length > 0 ? `Waiting for ${list(running)}` : 'Starting tools',
      `${ended} of ${count(turn?.calls.length ?? 0, 'call')} ended.`,
    ]
  },
  awaitingApproval: (moment, history) => [
    `Waiting for approval of ${list(history.openApprovals(moment).map(({ name }) => name))}`,
    'The turn goes on when a person approves or denies.',
  ],
  cancelling: () => ['Cancelling', 'Started tools get a few seconds to end.'],
  closing: () => ['Closing', 'Started tools may end, and no other starts.'],
  finishing: () => ['Finishing', 'Syncing the result to disk.'],
}

const OF_SUMMARY = {
  none: '',
  running: 'A summary is being written in the background.',
  ready: 'A summary is ready to apply.',
}

/** Why the session is where it is, in words. */
export function explain(moment: Moment, history: History): Explanation {
  const [headline, detail] = EXPLANATIONS[moment.turn](moment, history)
  return [
    headline,
    moment.turn === 'awaitingSummary' ? detail : `${detail} ${OF_SUMMARY[moment.summary]}`.trim(),
  ]
}
