import * as z from 'zod'
import { checkOptions } from '../agent/check-options.js'
import { listSessions } from './list.js'
import { route } from './route.js'
import * as schemas from './schemas.js'
import { sessionStream } from './session-stream.js'

const { pageSize, wholeNumber } = schemas
const after = wholeNumber.optional()

/** None of these takes ownership of a session, or makes one. */
export const readRoutes = [
  route({
    name: 'list',
    method: 'get',
    path: '/sessions',
    summary: 'The sessions that the caller may read, newest first.',
    action: 'list',
    input: z.strictObject({
      status: schemas.status.optional(),
      parent: z.string().optional().describe("Only this session's subagents."),
      limit: pageSize(100, 1000),
      cursor: z.string().optional(),
    }),
    output: z.object({ sessions: z.array(schemas.info), cursor: z.string().optional() }),
    handle: listSessions,
  }),
  route({
    name: 'state',
    method: 'get',
    path: '/sessions/:id/state',
    summary: 'The session now. Follow it with the events after view.seq.',
    action: 'read',
    input: schemas.nothing,
    output: schemas.state,
    handle: async ({ caller, id }) => (await caller.read(id)).state(),
  }),
  route({
    name: 'transcript',
    method: 'get',
    path: '/sessions/:id/transcript',
    summary: 'A page of every message ever. Pass "next" as "after" for the following one.',
    action: 'read',
    input: z.strictObject({ after, limit: pageSize(100, 1000) }),
    output: z.object({ messages: z.array(schemas.message), next: z.int().optional() }),
    handle: async ({ caller, id, input }) => (await caller.read(id)).transcriptPage(input),
  }),
  route({
    name: 'context',
    method: 'get',
    path: '/sessions/:id/context',
    summary: 'What the model would get now, or as of the record "at".',
    action: 'read',
    input: z.strictObject({ at: wholeNumber.optional() }),
    output: z.object({ messages: z.array(schemas.message) }),
    handle: async ({ caller, id, input }) => ({ messages: await (await caller.read(id)).context(input) }),
  }),
  route({
    name: 'records',
    method: 'get',
    path: '/sessions/:id/records',
    summary: 'Stored events after a seq. A page that is not full is the last.',
    action: 'read',
    input: z.strictObject({ after, limit: pageSize(1000, 5000) }),
    output: z.object({ records: z.array(schemas.event) }),
    handle: async ({ caller, id, input }) => ({ records: await (await caller.read(id)).records(input) }),
  }),
  route({
    name: 'events',
    method: 'get',
    path: '/sessions/:id/events',
    summary: 'Stored events after Last-Event-ID or "after", then the reply so far, then live events.',
    action: 'read',
    input: z.strictObject({ after }),
    output: schemas.event,
    isStream: true,
    async handle(call) {
      const lastId = call.caller.request.headers.get('last-event-id') || undefined
      return sessionStream(
        call,
        checkOptions('Last-Event-ID', after, lastId, 'invalid_input') ?? call.input.after ?? 0,
      )
    },
  }),
]
