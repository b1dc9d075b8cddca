import { HttpError } from '../client/protocol.js'
import { codeOf } from '../conversation/errors.js'
import type { Meta } from '../conversation/messages.js'
import type { SessionHandle, SessionReader } from '../harness/types.js'
import type { SessionInfo } from '../persistence/store.js'
import { sessionNotFound } from '../persistence/store-errors.js'
import type { Action, Settings } from './options.js'
import { isSameSecret } from './secret.js'

export interface Found {
  reader: SessionReader
  info: SessionInfo
}

/** The sender of one request. Routes reach sessions only through it, so none can skip a check. */
export class Caller {
  /** The app's hook may be a query, so one request asks each question once. */
  readonly #verdicts = new Map<string, unknown>()

  static async of(settings: Settings, request: Request): Promise<Caller> {
    const { token, identify } = settings
    if (token !== undefined && !carriesToken(request, token))
      throw new HttpError(401, 'unauthorized', 'Send the token as "Authorization: Bearer <token>".')
    if (!identify) return new Caller(settings, request, {})
    const owner = await identify(request)
    if (!isSomeone(owner)) throw new HttpError(401, 'unauthorized', 'Sign in, and send the request again.')
    return new Caller(settings, request, owner)
  }

  private constructor(
    private readonly settings: Settings,
    readonly request: Request,
    readonly owner: Meta,
  ) {}

  /** For a request that names no session. */
  async admit(action: Action): Promise<void> {
    if (!(await this.#authorizes(undefined, action))) throw forbidden('use this server')
  }

  /** Throws unless the caller may do this. Gives the session, if there is one yet. */
  async check(id: string, action: Action): Promise<Found | undefined> {
    const found = await this.#find(id)
    const isAllowed = found ? await this.may(action, found.info) : await this.#authorizes(id, action)
    if (!isAllowed) throw forbidden(`${action} here`)
    return found
  }

  async read(id: string, action: Action = 'read'): Promise<SessionReader> {
    const found = await this.check(id, action)
    if (!found) throw sessionNotFound(id)
    return found.reader
  }

  async open(id: string, action: Action, { create = false } = {}): Promise<SessionHandle> {
    const found = await this.check(id, action)
    if (!found && !create) throw sessionNotFound(id)
    const session = await this.settings.harness.open(id, { meta: this.owner })
    // Someone else may have made it since the check.
    if (JSON.stringify(session.meta) !== JSON.stringify(found?.info.meta ?? this.owner))
      await this.check(id, action)
    return session
  }

  /** A subagent's session can only be read, and by those who may read the session that runs it. */
  async may(action: Action, info: SessionInfo): Promise<boolean> {
    if (info.parent !== undefined) {
      const parent = action === 'read' ? await this.#find(info.parent) : undefined
      // A younger parent is another session, which took the id of a deleted one.
      return !!parent && parent.info.createdAt <= info.createdAt && this.may(action, parent.info)
    }
    return (
      info.agent === this.settings.harness.agent.name &&
      Object.entries(this.owner).every(([key, value]) => info.meta[key] === value) &&
      this.#authorizes(info.id, action, info)
    )
  }

  async #authorizes(id: string | undefined, action: Action, session?: SessionInfo): Promise<boolean> {
    const { authorize } = this.settings
    if (!authorize) return true
    const question = JSON.stringify([id, action, session?.createdAt, session?.meta])
    if (!this.#verdicts.has(question))
      this.#verdicts.set(question, await authorize(this.request, id, { action, session }))
    return this.#verdicts.get(question) === true
  }

  async #find(id: string): Promise<Found | undefined> {
    try {
      const reader = await this.settings.harness.read(id)
      return { reader, info: await reader.info() }
    } catch (error) {
      if (codeOf(error) === 'session_not_found') return undefined
      throw error
    }
  }
}

const forbidden = (what: string) => new HttpError(403, 'forbidden', `You are not allowed to ${what}.`)

function carriesToken({ headers }: Request, token: string): boolean {
  const given = /^Bearer +(.*)$/i.exec(headers.get('authorization') ?? '')?.[1] ?? ''
  return isSameSecret(given, token)
}

/** An owner with no values would match every session, and one with an empty value every other stranger's. */
function isSomeone(owner: unknown): owner is Meta {
  if (!owner) return false
  if (typeof owner !== 'object') throw new TypeError('identify must give an object such as { user: id }.')
  const values = Object.values(owner)
  return (
    values.length > 0 &&
    values.every((value) => (typeof value === 'string' && value) || Number.isFinite(value))
  )
}
