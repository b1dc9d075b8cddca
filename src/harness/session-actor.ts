import { hash } from 'node:crypto'
import { type Actor, createActor, type Snapshot } from 'xstate'

import { FOLD_VERSION, type LogState } from '../conversation/log-state.js'
import { turnMachine } from '../machines/turn.js'
import type { TurnContext, TurnSettings } from '../machines/types.js'
import { openSealed, seal } from '../persistence/sealed.js'
import { guardSubscribers } from './guarded.js'
import type { Host } from './host.js'

export type TurnActor = Actor<typeof turnMachine>

const CHART_HASH = hash('sha1', JSON.stringify([FOLD_VERSION, turnMachine.config]), 'base64url')

function settingsOf({ agent: { settings, fallback }, parent }: Host): TurnSettings {
  const { retry, compaction } = settings
  return {
    limits: parent?.limits ?? settings.limits,
    retry,
    fallbacks: fallback.length,
    autoCompaction: compaction.auto,
  }
}

/** A snapshot is of use only with the same chart, the same settings and the same last record. */
const labelOf = (settings: TurnSettings, seq: number): string =>
  `${CHART_HASH} ${seq} ${JSON.stringify(settings)}`

export function encodeSnapshot(actor: TurnActor, seq: number): string {
  const live = actor.getSnapshot()
  // XState searches the context for actors, which takes longer than all the rest. This one is plain JSON.
  const persisted = actor.logic.getPersistedSnapshot({ ...live, context: {} as TurnContext })
  return seal(labelOf(live.context.settings, seq), { ...persisted, context: live.context })
}

/** The machine where its snapshot left it or, with no usable one, in `idle` with its context from the fold. */
export function restoreActor(host: Host, state: LogState, stored: string | undefined): TurnActor {
  const { inspect } = host
  const settings = settingsOf(host)
  const snapshot = openSealed<Snapshot<unknown>>(labelOf(settings, state.seq), stored)
  const actor = createActor(host.machine, {
    snapshot,
    input: { progress: state.progress, settings },
    inspect,
  })
  return guardSubscribers(actor)
}
