import { randomBytes } from 'node:crypto'
import * as z from 'zod'
import type { Receipt } from '../client/protocol.js'
import { checkMessage, idSchema } from '../harness/inputs.js'
import type { SessionHandle, Submission } from '../harness/types.js'
import { json } from './failures.js'
import { route } from './route.js'
import * as schemas from './schemas.js'

const wait = z
  .boolean()
  .default(false)
  .describe('Answer with the result, and not as soon as this is on disk.')

async function receipt(
  session: SessionHandle,
  { id, result }: Submission,
  waits: boolean,
): Promise<Response> {
  if (!waits) return json({ id } satisfies Receipt, 202)
  return json({ id, result: await result, seq: (await session.info()).seq } satisfies Receipt)
}

export const writeRoutes = [
  route({
    name: 'send',
    method: 'post',
    path: '/sessions/:id/messages',
    summary: 'Sends a message. A repeated "id" or Idempotency-Key joins its turn, and runs nothing again.',
    action: 'send',
    input: z.strictObject({
      content: schemas.content,
      id: idSchema.optional(),
      mode: z.enum(['queue', 'steer', 'interrupt']).optional(),
      create: z.boolean().default(true).describe('Make the session if it is new.'),
      wait,
    }),
    output: schemas.receipt,
    canWait: true,
    async handle({ caller, intake, id, input }) {
      const key = input.id ?? caller.request.headers.get('idempotency-key') ?? undefined
      // Checked first, so that a bad message makes no session.
      const { content, ...options } = checkMessage(input.content, { id: key, mode: input.mode })
      const session = await caller.open(id, 'send', { create: input.create })
      return receipt(session, await intake.submit(session, content, options), input.wait)
    },
  }),
  route({
    name: 'answer',
    method: 'post',
    path: '/sessions/:id/approvals',
    summary: 'Approves or denies a call. A second answer changes nothing.',
    action: 'approve',
    input: z.strictObject({ callId: idSchema, approved: z.boolean(), reason: z.string().optional(), wait }),
    output: schemas.receipt,
    canWait: true,
    async handle({ caller, id, input: { callId, wait, ...answer } }) {
      const session = await caller.open(id, 'approve')
      return receipt(session, await session.answer(callId, answer), wait)
    },
  }),
  route({
    name: 'cancel',
    method: 'post',
    path: '/sessions/:id/cancel',
    summary: 'Ends the running turn, or only the message "id", and answers once it has.',
    action: 'cancel',
    input: z.strictObject({ id: idSchema.optional() }),
    output: schemas.nothing,
    handle: async ({ caller, id, input }) => (await caller.open(id, 'cancel')).cancel(input),
  }),
  route({
    name: 'compact',
    method: 'post',
    path: '/sessions/:id/compact',
    summary: 'Compacts an idle session now, or any session before its next model call.',
    action: 'compact',
    input: z.strictObject({ when: z.enum(['now', 'next']).default('now') }),
    output: schemas.report.partial(),
    async handle({ caller, id, input }) {
      const session = await caller.open(id, 'compact')
      return input.when === 'now' ? session.compact() : session.compactNext()
    },
  }),
  route({
    name: 'fork',
    method: 'post',
    path: '/sessions/:id/fork',
    summary: 'Branches after an ended turn, the latest by default.',
    action: 'fork',
    input: z.strictObject({
      at: z.union([idSchema, z.int().positive()]).optional(),
      as: idSchema.optional(),
    }),
    output: schemas.info,
    async handle({ settings, caller, id, input }) {
      // It starts with the source's id, so a rule that goes by an id's prefix covers it.
      const { at, as = `${id}-${randomBytes(6).toString('hex')}` } = input
      await caller.check(as, 'fork')
      await caller.read(id, 'fork')
      return (await settings.harness.fork(id, { at, as })).info()
    },
  }),
  route({
    name: 'delete',
    method: 'delete',
    path: '/sessions/:id',
    summary: 'Removes a session for good.',
    action: 'delete',
    input: schemas.nothing,
    output: schemas.nothing,
    async handle({ settings, caller, id }) {
      await caller.read(id, 'delete')
      await settings.harness.delete(id)
    },
  }),
]
