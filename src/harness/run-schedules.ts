import { setTimeout as sleep } from 'node:timers/promises'
import { cronOf, type Schedule } from '../agent/schedules.js'
import { codeOf, messageOf } from '../conversation/errors.js'
import { runGuarded } from './guarded.js'
import type { SessionHost } from './types.js'

/** A timer does not count the time that a machine sleeps, so the clock is read at least this often. */
const LONGEST_WAIT_MS = 30_000
const RETRY_MS = 2000
/** A tick that is no later than this was not missed. */
const ON_TIME_MS = 2 * LONGEST_WAIT_MS

/** What `runSchedules` takes. */
export interface ScheduleRunnerOptions {
  /** Told once of each tick that could not be stored, or whose turn failed. The default is a process warning. */
  onError?(error: Error): void
}

/** Schedules that are running. */
export interface ScheduleRunner {
  /** Fires no more ticks. Turns that have begun go on. */
  stop(): Promise<void>
}

/**
 * Sends the prompts of the agent's `schedules` until `stop()`. A tick's message has an id made of its time, so it
 * runs once, however many processes run the schedules and however often they restart.
 */
export function runSchedules(host: SessionHost, options: ScheduleRunnerOptions = {}): ScheduleRunner {
  const { onError = (error) => process.emitWarning(error.message, 'TurnwiseWarning') } = options
  const stopping = new AbortController()
  const loops = Object.entries(host.agent.settings.schedules).map(([name, schedule]) =>
    keepSchedule(host, name, schedule, stopping.signal, (cause) =>
      runGuarded(() => onError(new Error(`Schedule ${name}: ${messageOf(cause)}`, { cause }))),
    ),
  )
  return {
    async stop() {
      stopping.abort()
      await Promise.all(loops)
    },
  }
}

async function keepSchedule(
  host: SessionHost,
  name: string,
  schedule: Schedule,
  signal: AbortSignal,
  report: (error: unknown) => void,
): Promise<void> {
  const { prompt, meta, catchUpMs, session: sessionId = `schedule:${host.agent.name}:${name}` } = schedule
  const cron = cronOf(schedule)
  const startedAt = Date.now()
  const idPrefix = `schedule:${name}:`

  /** Ticks from before the session was made were never due. It is made now, for the next start to go by. */
  async function firstDue(): Promise<number> {
    const session = await host
      .read(sessionId)
      .catch((error) =>
        codeOf(error) === 'session_not_found' ? host.open(sessionId, { meta }) : Promise.reject(error),
      )
    return Math.min(startedAt, Math.max((await session.info()).createdAt, startedAt - catchUpMs))
  }

  /** In a cluster with no free worker, a tick is not in the session's log yet. */
  let awaitsResult = false

  async function fire(tick: Date): Promise<void> {
    const session = await host.open(sessionId, { meta })
    const { turn, queue } = (await session.state()).view.progress
    // Ticks that piled up behind a slow turn or an approval would later run in a burst.
    if (awaitsResult || [turn, ...queue].some((message) => message?.id.startsWith(idPrefix))) return
    const { result } = await session.submit(prompt, { id: idPrefix + tick.toISOString() })
    awaitsResult = true
    // It rejects if the host closes, and the turn then goes on at the next start.
    void result
      .catch(() => undefined)
      .then((ended) => {
        awaitsResult = false
        if (ended?.error) report(new Error(`Its turn failed. ${ended.error.message}`))
      })
  }

  let doneUntil: number | undefined
  let reported: string | undefined
  while (!signal.aborted) {
    let wait = RETRY_MS
    try {
      doneUntil ??= await firstDue()
      const now = Date.now()
      const tick = latestTick(cron, Math.max(doneUntil, now - Math.max(catchUpMs, ON_TIME_MS)), now)
      if (tick) await fire(tick)
      doneUntil = Math.max(doneUntil, now)
      reported = undefined
      wait = (cron.nextRun(new Date(doneUntil))?.getTime() ?? Number.POSITIVE_INFINITY) - Date.now()
    } catch (error) {
      if (codeOf(error) === 'closed') return
      // The session's owner most likely runs this schedule too.
      if (codeOf(error) !== 'session_busy' && messageOf(error) !== reported) report(error)
      reported = messageOf(error)
    }
    await sleep(Math.max(1, Math.min(wait, LONGEST_WAIT_MS)), undefined, { signal }).catch(() => {})
  }
}

/** The last tick after `from` and up to `to`. Halving the span keeps a long outage cheap. */
function latestTick(cron: ReturnType<typeof cronOf>, from: number, to: number): Date | undefined {
  const first = cron.nextRun(new Date(from))
  if (!first || first.getTime() > to || first.getTime() <= from) return undefined
  const middle = Math.floor((first.getTime() + to) / 2)
  return latestTick(cron, middle, to) ?? latestTick(cron, first.getTime(), middle) ?? first
}
