import { TurnwiseError } from '../../conversation/errors.js'
import type { StoredEvent } from '../../conversation/events.js'
import type { TurnResult } from '../../conversation/records.js'
import type { SessionHandle, Submission } from '../../harness/types.js'
import type { Call } from '../route.js'
import { newMessages, type RunInput } from './input.js'

const SCAN_SIZE = 200

/** What one AG-UI run shows: these turns, from after this record until this result. */
export interface Run {
  session: SessionHandle
  turnIds: ReadonlySet<string>
  after: number
  result: Promise<TurnResult>
}

/** Stores a run's answers and messages. Each has an id, so posting a run again only shows it again. */
export async function beginRun({ settings, caller, intake, input }: Call<RunInput>): Promise<Run> {
  const { threadId } = input
  const answers = input.resume ?? []
  const messages = newMessages(input, settings.limits.queuedMessages)
  if (answers.length > 0) await caller.check(threadId, 'approve')
  const onlyAnswers = answers.length > 0 && messages.length === 0
  const session = await caller.open(threadId, onlyAnswers ? 'approve' : 'send', {
    create: messages.length > 0,
  })
  const { seq: before } = await session.info()

  const submissions: Submission[] = []
  for (const answer of answers)
    submissions.push(
      await session.answer(
        answer.interruptId,
        answer.status === 'resolved' ? answer.payload : { approved: false },
      ),
    )
  for (const { id, content } of messages) submissions.push(await intake.submit(session, content, { id }))

  const callId = answers[0]?.interruptId
  const messageId = input.messages.findLast(({ role }) => role === 'user')?.id
  const origin = await findLast(session, (record) =>
    callId === undefined
      ? record.type === 'message.received' && record.id === messageId
      : (record.type === 'approval.answered' || record.type === 'approval.requested') &&
        record.callId === callId,
  )
  // The front end holds part of the reply already, and comes back for the rest.
  if (submissions.length === 0 && origin?.type === 'message.received')
    submissions.push(await session.submit(origin.content, { id: origin.id }))
  const last = submissions.at(-1)
  if (!last)
    throw new TurnwiseError(
      'invalid_input',
      'The run has nothing to do. End its messages with one from the user.',
    )
  const turnIds = new Set(submissions.map(({ id }) => id))
  return { session, turnIds, after: Math.min(before, origin?.seq ?? before), result: last.result }
}

/** Searches from the end, where the record nearly always is. */
async function findLast(session: SessionHandle, matches: (record: StoredEvent) => boolean) {
  for (let { seq: end } = await session.info(); end > 0; end -= SCAN_SIZE) {
    const found = (await session.records({ after: Math.max(0, end - SCAN_SIZE), limit: SCAN_SIZE })).findLast(
      matches,
    )
    if (found) return found
  }
  return undefined
}

/** The run's events. They end with the latest record at the time of its result, since waiting has no record. */
export async function* eventsOfRun({ session, turnIds, after, result }: Run, signal: AbortSignal) {
  const stop = new AbortController()
  let seen = after
  let end = Number.POSITIVE_INFINITY
  const ending = result.then(async () => {
    end = (await session.info()).seq
    if (seen >= end) stop.abort()
  })
  ending.catch(() => stop.abort())
  signal.addEventListener('abort', () => stop.abort())
  for await (const event of session.events({ after, signal: stop.signal })) {
    if (turnIds.has(event.turnId)) yield event
    seen = event.seq ?? seen
    if (seen >= end) break
  }
  if (!signal.aborted) await ending
}
