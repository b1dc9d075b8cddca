import * as z from 'zod'
import { checkOptions } from '../../agent/check-options.js'
import { TurnwiseError } from '../../conversation/errors.js'
import type { Content } from '../../conversation/messages.js'
import { checkMessage, idSchema } from '../../harness/inputs.js'
import { attempt } from '../../sandbox/attempt.js'

/** Strict, so that an answer which edits the call is refused, not taken as approval of the original. */
export const approvalPayload = z.strictObject({ approved: z.boolean(), reason: z.string().optional() })

/** Only what turnwise reads of a run's input, so that front ends of any version pass. */
export const runInput = z.looseObject({
  threadId: idSchema,
  runId: idSchema,
  messages: z.array(z.looseObject({ id: z.string(), role: z.string() })),
  resume: z
    .array(
      z.discriminatedUnion('status', [
        z.object({ status: z.literal('resolved'), interruptId: idSchema, payload: approvalPayload }),
        z.object({ status: z.literal('cancelled'), interruptId: idSchema }),
      ]),
    )
    .max(1000)
    .nullish(),
})

export type RunInput = z.output<typeof runInput>

const userContent = z.union(
  [
    z.string(),
    z.array(
      z.discriminatedUnion('type', [
        z.object({ type: z.literal('text'), text: z.string() }),
        z.object({
          type: z.literal('image'),
          source: z.object({ type: z.literal('data'), value: z.string(), mimeType: z.string() }),
        }),
      ]),
    ),
  ],
  'expected text, or parts that are text or images with their data inline',
)

/** A front end posts the whole conversation. Only the user's messages at its end can be new. */
export function newMessages({ messages }: RunInput, most: number): { id: string; content: Content }[] {
  const last = messages.slice(
    messages.findLastIndex(({ role }) => role === 'assistant' || role === 'tool') + 1,
  )
  const said = last.filter(({ role }) => role === 'user')
  if (said.length > most)
    throw new TurnwiseError('invalid_input', `A run may end with at most ${most} user messages. Send fewer.`)
  // A front end keeps a message that was refused, and posts it again before each later one.
  const earlier = said.slice(0, -1).flatMap((message) => attempt(() => checkedMessage(message)) ?? [])
  return [...earlier, ...said.slice(-1).map(checkedMessage)]
}

function checkedMessage({ id, content }: RunInput['messages'][number]): { id: string; content: Content } {
  const given = checkOptions("A user message's content", userContent, content, 'invalid_input')
  const parts =
    typeof given === 'string'
      ? given
      : given
          .filter((part) => part.type !== 'text' || part.text !== '')
          .map((part) =>
            part.type === 'text'
              ? part
              : { type: 'image', mediaType: part.source.mimeType, data: part.source.value },
          )
  return { id, content: checkMessage(parts, { id }).content }
}
