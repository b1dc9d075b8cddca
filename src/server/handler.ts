import { Hono } from 'hono'
import { cors } from 'hono/cors'
import * as z from 'zod'
import { checkOptions } from '../agent/check-options.js'
import { fromSegment, HttpError } from '../client/protocol.js'
import { agUiRoute } from './ag-ui/route.js'
import { readJson } from './body.js'
import { Caller } from './caller.js'
import { json, refusal, toHttpError } from './failures.js'
import { Intake } from './intake.js'
import { openApiOf } from './openapi.js'
import { checkHandlerOptions, type HandlerOptions } from './options.js'
import { readRoutes } from './read-routes.js'
import { type Route, route } from './route.js'
import { nothing } from './schemas.js'
import { writeRoutes } from './write-routes.js'

/** A fetch handler, as hono, Next.js and other servers mount one. */
export type Handler = (request: Request) => Promise<Response>

const routes: Route[] = [
  ...readRoutes,
  ...writeRoutes,
  agUiRoute,
  route({
    name: 'openApi',
    method: 'get',
    path: '/openapi.json',
    summary: 'This document.',
    action: 'read',
    input: nothing,
    output: z.looseObject({}),
    handle: async () => openApiOf(routes),
  }),
]

/** Serves a harness's sessions. It neither resumes nor closes the harness: `serve` does both. */
export function createHandler(options: HandlerOptions): Handler {
  const settings = checkHandlerOptions(options)
  const intake = new Intake(settings.limits.queuedMessages)

  async function answer(route: Route, request: Request): Promise<Response> {
    const caller = await Caller.of(settings, request)
    const url = new URL(request.url)
    const isOfSession = route.path.includes(':id')
    const id = isOfSession ? sessionIdOf(route, url) : ''
    // Before the body is read, so that a stranger can make the server neither buffer nor parse.
    await (isOfSession ? caller.check(id, route.action) : caller.admit(route.action))
    const [what, given] =
      route.method === 'post'
        ? ['The body', await readJson(request, settings.limits.bodyBytes)]
        : ['The query', Object.fromEntries(url.searchParams)]
    const input = checkOptions(what, route.input, given, 'invalid_input')
    const output = await route.handle({ settings, intake, caller, id, input })
    return output instanceof Response ? output : json(output ?? {})
  }

  // Routes match the path as it was sent, so that no character of an id can change which one it is.
  const app = new Hono({ getPath: ({ url }) => new URL(url).pathname }).basePath(settings.basePath)
  if (settings.cors.length > 0) app.use(cors({ origin: settings.cors, credentials: true, maxAge: 600 }))
  app.get('/health', () => json({ status: 'ok' }))
  for (const route of routes)
    app.on(route.method, route.path, ({ req }) =>
      answer(route, req.raw).catch((error) => refusal(toHttpError(error, settings))),
    )
  app.notFound(({ req }) =>
    refusal(
      new HttpError(404, 'no_route', `There is no route ${req.method} ${req.path}. See /openapi.json.`),
    ),
  )
  return async (request) => app.fetch(request)
}

function sessionIdOf({ path }: Route, { pathname }: URL): string {
  const parts = path.split('/')
  try {
    return fromSegment(pathname.split('/').at(parts.indexOf(':id') - parts.length) ?? '')
  } catch (cause) {
    const message =
      "The session's id must be percent-encoded UTF-8, and a JSON string if it starts with a quote."
    throw new HttpError(400, 'invalid_input', message, { cause })
  }
}
