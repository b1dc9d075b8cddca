import { messageOf, TurnwiseError } from '../conversation/errors.js'
import { FORMAT_VERSION } from './store.js'

const quote = JSON.stringify

export const sessionBusy = (id: string): TurnwiseError =>
  new TurnwiseError(
    'session_busy',
    `Session ${quote(id)} is open in another harness. Close it there, or use another session.`,
  )

export const sessionLost = (id: string): TurnwiseError =>
  new TurnwiseError(
    'session_lost',
    `Session ${quote(id)} was taken over or deleted, so this harness can no longer write to it.`,
  )

export const sessionNotFound = (id: string): TurnwiseError =>
  new TurnwiseError(
    'session_not_found',
    `There is no session ${quote(id)} in this store. List the sessions to see their ids.`,
  )

export const wrongAgent = (id: string, owner: string, asker: string): TurnwiseError =>
  new TurnwiseError(
    'wrong_agent',
    `Session ${quote(id)} belongs to the agent ${quote(owner)}, not ${quote(asker)}. Open it with that agent, or use another id.`,
  )

export const storeTooNew = (where: string, version: number): TurnwiseError =>
  new TurnwiseError(
    'store_too_new',
    `${where} has format ${version}, and this turnwise reads up to format ${FORMAT_VERSION}. Upgrade turnwise. Nothing was changed.`,
  )

export function storeFailed(cause: unknown, where = 'The store'): TurnwiseError {
  if (cause instanceof TurnwiseError) return cause
  const message = `${where} failed: ${messageOf(cause)}. Check that it is reachable, writable and has free space.`
  return new TurnwiseError('store_failed', message, { cause })
}
