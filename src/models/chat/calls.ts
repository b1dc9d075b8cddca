import type { Json } from '../../conversation/messages.js'
import { parseOrText } from '../wire-json.js'

/** A piece of a tool call. Servers leave out, repeat or nullify any of its fields. */
export interface CallDelta {
  index?: number | null
  id?: string | null
  function?: { name?: string | null; arguments?: Json } | null
  extra_content?: Json
}

export interface CallDraft {
  index: CallDelta['index']
  id: CallDelta['id']
  name: string
  arguments: string
  extra: Json
}

/** Adds a piece to the call that it continues, or starts a call with it. */
export function addCallDelta(drafts: CallDraft[], delta: CallDelta): void {
  const { index, id } = delta
  const name = delta.function?.name ?? ''
  const given = delta.function?.arguments ?? ''
  const piece = typeof given === 'string' ? given : JSON.stringify(given)
  const inSlot = (draft: CallDraft) => index == null || draft.index === index
  let draft = (id && drafts.findLast((other) => other.id === id && inSlot(other))) || drafts.findLast(inSlot)
  if (!draft || startsAnother(draft, delta, name, piece)) {
    if (!id && !name && !piece) return
    draft = { index, id, name: '', arguments: '', extra: null }
    drafts.push(draft)
  }
  draft.id ||= id
  draft.name ||= name
  draft.arguments += piece
  draft.extra = delta.extra_content ?? draft.extra
}

/** Some servers give every call the same index or id; others repeat the name or vary the id on each piece. */
function startsAnother(draft: CallDraft, { id, index }: CallDelta, name: string, piece: string): boolean {
  if (!name || !draft.name) return false
  if (name !== draft.name || (id && draft.id && id !== draft.id)) return true
  const couldOpen = piece.trim() ? piece.trimStart().startsWith('{') : !id && index == null
  return couldOpen && isWhole(draft)
}

export const isWhole = ({ arguments: json }: CallDraft): boolean =>
  json.trimEnd().endsWith('}') && typeof parseOrText(json) === 'object'
