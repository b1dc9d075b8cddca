import { NO_PROGRESS } from '../conversation/progress.js'
import { startedCalls } from '../conversation/standing.js'
import { DEFAULT_SETTINGS } from './settings.js'
import { turnSetup } from './setup.js'
import type { TurnContext } from './types.js'

const theStartedCalls = ({ context }: { context: TurnContext }) => ({
  callIds: startedCalls(context.turn).map(({ callId }) => callId),
})

const cancel = { guard: 'concernsTurn', target: 'finishing', actions: 'cancelTurn' } as const
const reload = { target: 'idle', actions: 'loadProgress' } as const
const resume = { guard: 'mayResume', target: 'resuming', actions: 'recordResume' } as const

/**
 * How a turn goes. Guards make every decision, actions only add to the log, and actors have the effects.
 * An actor waits until the log is committed before it acts, so a crash never finds an effect with no record.
 */
export const turnMachine = turnSetup.createMachine({
  id: 'turnwise',
  type: 'parallel',
  context: ({ input }) => ({
    ...(input?.progress ?? NO_PROGRESS),
    settings: input?.settings ?? DEFAULT_SETTINGS,
  }),
  states: {
    turn: {
      description: 'Takes one message at a time to its result.',
      initial: 'idle',
      on: {
        message: [
          { guard: 'interruptsTurn', actions: ['queueMessage', 'cancelForInterrupt'] },
          { actions: 'queueMessage' },
        ],
        cancel: { guard: 'concernsQueuedMessage', actions: 'withdrawMessage' },
        note: { actions: 'recordNote' },
        // A state that was restored from a snapshot starts its actor again and goes on.
        resume: [
          { guard: 'isCrashLooping', target: '.finishing', actions: 'failOnCrashLoop' },
          { actions: 'recordResume' },
        ],
      },
      states: {
        idle: {
          description: 'Waiting for a message.',
          always: { guard: 'hasQueuedMessage', target: 'preparing', actions: 'startTurn' },
          on: { compact: { target: 'compacting', actions: 'compactAsAsked' }, resume, reload },
        },

        resuming: {
          description: 'Finding from the log where the session stopped.',
          always: [
            { guard: 'wasRetrying', target: 'retrying' },
            { guard: 'wasCompacting', target: 'compacting' },
            { guard: 'wasCalling', target: 'callingModel' },
            { guard: 'wasFailing', target: 'handlingError' },
            { guard: 'wasUsingTools', target: 'dispatchingTools' },
            { guard: 'wasCancelling', target: 'cancelling' },
            { guard: 'hasTurn', target: 'preparing' },
            { guard: 'endedOverLimit', target: 'finishing' },
            { target: 'idle' },
          ],
        },

        preparing: {
          description: 'Checking the limits, and measuring the next request.',
          always: [
            { guard: 'isOutOfSteps', target: 'finishing', actions: 'failOnSteps' },
            { guard: 'isOverBudget', target: 'finishing', actions: 'failOnBudget' },
            { guard: 'hasSteering', target: 'preparing', reenter: true, actions: 'joinSteering' },
            { guard: 'isLooping', target: 'finishing', actions: 'failOnLoop' },
            { guard: 'startsToLoop', actions: 'warnOfLoop' },
          ],
          invoke: {
            id: 'measure',
            src: 'measure',
            onDone: [
              { guard: 'missedSummary', target: 'preparing', reenter: true },
              { guard: 'summaryIsStale', target: 'preparing', reenter: true, actions: 'dropSummary' },
              { guard: 'summaryIsDue', target: 'preparing', reenter: true, actions: 'applySummary' },
              { guard: 'compactionWasAsked', target: 'compacting', actions: 'compactAsAsked' },
              { guard: 'mustAwaitSummary', target: 'awaitingSummary', actions: 'noteWait' },
              { guard: 'mustCompact', target: 'compacting', actions: 'compactForThreshold' },
              { guard: 'cannotFit', target: 'finishing', actions: 'failToFit' },
              {
                guard: 'shouldStartSummary',
                target: 'callingModel',
                actions: ['startSummary', 'startModelCall'],
              },
              { target: 'callingModel', actions: 'startModelCall' },
            ],
            onError: { target: 'finishing', actions: 'failWithError' },
          },
          on: { cancel },
        },

        awaitingSummary: {
          description: 'Over the limit, and waiting for the background summary.',
          always: { guard: 'summaryHasEnded', target: 'preparing' },
          on: { cancel },
        },

        compacting: {
          description: 'Shortening the context.',
          invoke: {
            id: 'compact',
            src: 'compact',
            input: ({ context }) => ({ reason: context.compacting ?? 'manual' }),
            onDone: [
              { guard: 'mustRetryCompaction', target: 'retrying', actions: 'delayCompaction' },
              {
                guard: 'summaryNeedsFallback',
                target: 'preparing',
                actions: ['recordCompaction', 'useFallbackToCompact'],
              },
              { guard: 'overflowRemains', target: 'handlingError', actions: 'recordCompaction' },
              { guard: 'hasTurn', target: 'preparing', actions: 'recordCompaction' },
              { target: 'finishing', actions: 'recordCompaction' },
            ],
          },
          on: { cancel },
        },

        callingModel: {
          description: "Streaming the model's reply.",
          invoke: {
            id: 'callModel',
            src: 'callModel',
            onDone: [
              { guard: 'replyHasToolCalls', target: 'dispatchingTools', actions: 'recordReply' },
              {
                guard: 'replyCanBeMended',
                target: 'preparing',
                actions: ['recordReply', 'askForCorrection'],
              },
              { guard: 'replyIsFlawed', target: 'finishing', actions: ['recordReply', 'failWithFlaw'] },
              { guard: 'hasSteering', target: 'preparing', actions: 'recordReply' },
              { target: 'finishing', actions: ['recordReply', 'completeTurn'] },
            ],
            onError: [
              {
                guard: 'isFirstOverflow',
                target: 'compacting',
                actions: ['noteOverflow', 'compactForOverflow'],
              },
              { guard: 'canRetry', target: 'retrying', actions: 'scheduleRetry' },
              { guard: 'hasFallback', target: 'preparing', actions: 'useFallback' },
              { target: 'handlingError', actions: 'noteFailure' },
            ],
          },
          on: { cancel },
        },

        retrying: {
          description: 'Waiting for the deadline of the next attempt.',
          invoke: {
            id: 'waitUntil',
            src: 'waitUntil',
            input: ({ context }) => ({ deadline: context.turn?.call.retryAt ?? 0 }),
            onDone: [
              { guard: 'wasCompacting', target: 'compacting', actions: 'retryCompaction' },
              { guard: 'compactionWasAsked', target: 'compacting', actions: 'compactAsAsked' },
              { target: 'callingModel', actions: 'repeatModelCall' },
            ],
          },
          on: { cancel },
        },

        handlingError: {
          description: "Built-in recovery is spent. Asking the app's onModelError.",
          invoke: {
            id: 'askErrorHook',
            src: 'askErrorHook',
            input: ({ context }) => ({ attempt: Math.max(1, context.turn?.call.failures ?? 1) }),
            onDone: [
              { guard: 'hookSaysRetry', target: 'retrying', actions: 'grantRetry' },
              { target: 'finishing', actions: 'failWithModelError' },
            ],
          },
          on: { cancel },
        },

        dispatchingTools: {
          description: "Running the reply's tool calls. It is entered anew as each one ends.",
          entry: 'startCalls',
          always: [
            { guard: 'allCallsEnded', target: 'preparing' },
            { guard: 'onlyApprovalsRemain', target: 'awaitingApproval' },
          ],
          invoke: {
            id: 'runTools',
            src: 'runTools',
            input: theStartedCalls,
            onDone: [
              { guard: 'outcomesEndStep', target: 'preparing', actions: 'recordOutcomes' },
              { target: 'dispatchingTools', reenter: true, actions: 'recordOutcomes' },
            ],
          },
          on: {
            answer: {
              guard: 'isOpenApproval',
              target: 'dispatchingTools',
              reenter: true,
              actions: 'recordAnswer',
            },
            cancel: { guard: 'concernsTurn', target: 'cancelling', actions: 'startCancelling' },
            close: { target: 'closing' },
            resume,
          },
        },

        awaitingApproval: {
          description: 'Waiting for a person to approve or deny a call.',
          on: {
            answer: { guard: 'isOpenApproval', target: 'dispatchingTools', actions: 'recordAnswer' },
            cancel,
            reload,
          },
        },

        cancelling: {
          description: 'Giving started tools a few seconds to end.',
          invoke: {
            id: 'abortTools',
            src: 'abortTools',
            input: theStartedCalls,
            onDone: { target: 'finishing', actions: ['recordOutcomes', 'cancelTurn'] },
          },
          on: { resume },
        },

        closing: {
          description:
            'The harness is closing. Keeping the results of started tools, and starting no others.',
          invoke: {
            id: 'drainTools',
            src: 'drainTools',
            input: theStartedCalls,
            onDone: { target: 'closing', reenter: true, actions: 'recordOutcomes' },
          },
          on: { resume },
        },

        finishing: {
          description: 'Syncing the result to disk.',
          invoke: {
            id: 'commit',
            src: 'commit',
            onDone: [
              { guard: 'endedOverLimit', target: 'compacting', actions: 'compactAfterTurn' },
              { target: 'idle' },
            ],
          },
        },
      },
    },

    summary: {
      description: 'A background summary, which outlives the turn that started it.',
      initial: 'none',
      states: {
        none: {
          description: 'No summary is in the making.',
          always: [
            { guard: 'summaryRuns', target: 'running' },
            { guard: 'summaryIsReady', target: 'ready' },
          ],
        },
        running: {
          description: 'Summarizing beside the turn.',
          always: { guard: 'summaryHasEnded', target: 'none' },
          invoke: {
            id: 'summarize',
            src: 'summarize',
            onDone: [
              { guard: 'summarySucceeded', target: 'ready', actions: 'recordSummary' },
              { target: 'none', actions: 'recordSummary' },
            ],
          },
          on: {
            close: { target: 'none', actions: 'dropSummary' },
            resume: { target: 'none', actions: 'dropSummary' },
          },
        },
        ready: {
          description: 'The summary is in the log, and waits to be applied.',
          always: { guard: 'summaryIsGone', target: 'none' },
        },
      },
    },
  },
})
