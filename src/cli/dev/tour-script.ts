import { setTimeout as sleep } from 'node:timers/promises'
import {
  calls,
  fails,
  type ScriptedCall,
  type ScriptedRequest,
  type Step,
  says,
} from '../../testing/scripted-model-steps.js'

const words = (text: string) => text.split(/(?<= )/)
const saying = (text: string, ...list: ScriptedCall[]): Step => calls(list, { text: words(text) })

const OVERLOADED = fails({
  status: 503,
  body: { error: { message: 'The model is overloaded.' } },
  headers: { 'retry-after': '1' },
})

/** For each request, the model's answers in order. A function gets the latest tool result. */
const TURNS: Record<string, (Step | ((result: string) => Step))[]> = {
  'Why is the checkout test failing?': [
    saying(
      'I will run the test and read the code side by side.',
      ['test', { only: 'checkout' }],
      ['read', { path: 'src/total.ts' }],
    ),
    saying('It is off by one cent. Does that happen in production too?', [
      'logs',
      { service: 'checkout', lines: 60 },
    ]),
    saying(
      'total() rounds each item after the discount, so the errors add up. It should round once, at the end.',
    ),
  ],
  'Fix it, and deploy to staging.': [
    OVERLOADED,
    saying('I will move the rounding, then run every test.', [
      'edit',
      { path: 'src/total.ts', change: 'Round the sum' },
    ]),
    saying('', ['test', {}]),
    saying('All 110 tests pass. Deploying needs your approval.', ['deploy', { to: 'staging' }]),
    (result) =>
      saying(
        result.startsWith('Deployed')
          ? 'The fix is on staging.'
          : 'Understood. The fix is made, and not deployed.',
      ),
  ],
  'Check the logs for errors.': [
    saying('I will start with checkout.', ['logs', { service: 'checkout', lines: 110 }]),
    saying('That one is clean. Now payments.', ['logs', { service: 'payments', lines: 320 }]),
    saying(
      'No errors in either log. That ends the tour: drag the slider to see what I was given before and after each compaction.',
    ),
  ],
}

export const REQUESTS = Object.keys(TURNS)

const OFF_SCRIPT =
  'I am a script, and know only the tour. To talk to a real model, run: turnwise dev --model provider/id'

/** Follows the script by the latest request, so that a visitor's own messages do not put it out of step. */
export function answer(): (request: ScriptedRequest) => Step {
  const turns = new Map(Object.entries(TURNS).map(([request, steps]) => [request, [...steps]]))
  return ({ messages }) => {
    const request = String(messages.findLast(({ role }) => role === 'user')?.content)
    const step = turns.get(request)?.shift() ?? saying(OFF_SCRIPT)
    return typeof step === 'function' ? step(String(messages.at(-1)?.content)) : step
  }
}

const CAUSE =
  'The checkout test failed by one cent. total() in src/total.ts rounded each item after the discount, and should round once.'
const FIX = 'That is fixed, and all 110 tests pass. The user was asked to approve a deploy to staging.'

const LOGS = "The checkout service's log on staging shows no errors."

/** Each summary tells one more part of the story. */
export async function summarize(_request: ScriptedRequest, index: number): Promise<Step> {
  await sleep(2000)
  return says([CAUSE, FIX, LOGS].slice(0, index + 1).join(' '))
}
