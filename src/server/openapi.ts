import * as z from 'zod'
import type { Route } from './route.js'
import { failure } from './schemas.js'

function schemaOf(schema: z.ZodType, io: 'input' | 'output') {
  const { $schema: _, ...rest } = z.toJSONSchema(schema, { io, unrepresentable: 'any' })
  return rest
}

const body = (schema: z.ZodType, io: 'input' | 'output', type = 'application/json') => ({
  content: { [type]: { schema: schemaOf(schema, io) } },
})

const SESSION_ID = {
  name: 'id',
  in: 'path',
  required: true,
  description: 'Any text. Write ".", ".." and an id that starts with a double quote as a JSON string.',
  schema: { type: 'string' },
}

function operationOf({ name, method, path, summary, input, output, isStream, canWait }: Route) {
  const query = Object.entries(method === 'post' ? {} : (schemaOf(input, 'input').properties ?? {}))
  const answer = body(output, 'output', isStream && 'text/event-stream')
  return {
    operationId: name,
    summary,
    parameters: [
      ...(path.includes(':id') ? [SESSION_ID] : []),
      ...query.map(([name, schema]) => ({ name, in: 'query', schema })),
    ],
    ...(method === 'post' && { requestBody: body(input, 'input') }),
    responses: {
      200: { description: 'Done.', ...answer },
      ...(canWait && { 202: { description: 'On disk, and under way.', ...answer } }),
      default: { description: 'Refused.', ...body(z.object({ error: failure }), 'output') },
    },
  }
}

/** The OpenAPI document, from the same schemas that check each request. */
export function openApiOf(routes: readonly Route[]) {
  const paths: Record<string, object> = {
    '/health': { get: { operationId: 'health', security: [], responses: { 200: { description: 'Up.' } } } },
  }
  for (const route of routes) {
    const path = route.path.replace(':id', '{id}')
    paths[path] = { ...paths[path], [route.method]: operationOf(route) }
  }
  return {
    openapi: '3.1.0',
    info: { title: 'turnwise', version: '1' },
    // Relative to this document, so it holds wherever the handler is mounted.
    servers: [{ url: '.' }],
    security: [{ token: [] }],
    components: { securitySchemes: { token: { type: 'http', scheme: 'bearer' } } },
    paths,
  }
}
