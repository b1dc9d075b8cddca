import { randomBytes } from 'node:crypto'
import { setTimeout } from 'node:timers/promises'
import { jobsOf } from '../../sandbox/jobs.js'
import type { ToolContext } from '../define-tool.js'
import { Command } from './command.js'

const MAX_JOBS = 16
/** Long enough to see a job that fails at once. */
const FIRST_WAIT_MS = 300

const gone = (id: string) =>
  `Job ${id} is gone: jobs end when the app restarts. Start it again if you need it.`

function noteJobs({ log, sandbox }: ToolContext): void {
  log.setJobs([...jobsOf(sandbox).keys()])
}

/** Tells the model, once, of the jobs that a restart took. */
export function lostJobs(context: ToolContext): string[] {
  const lost = context.log.jobs().filter((id) => !jobsOf(context.sandbox).has(id))
  if (lost.length > 0) noteJobs(context)
  return lost.length > 0 ? [gone(lost.join(', '))] : []
}

export async function checkJob(id: string, action: { stop?: boolean; waitMs: number }, context: ToolContext) {
  const jobs = jobsOf(context.sandbox)
  const job = jobs.get(id)
  if (!job)
    throw new Error(
      `${context.log.jobs().includes(id) ? gone(id) : `Job ${id} is gone, or never was.`} Running now: ${[...jobs.keys()].join(', ') || 'none'}.`,
    )
  if (action.stop) await job.stop()
  else if (action.waitMs > 0) {
    const waiting = new AbortController()
    const signal = AbortSignal.any([waiting.signal, context.signal])
    await Promise.race([job.ended, setTimeout(action.waitMs, undefined, { signal }).catch(() => {})])
    waiting.abort()
  }
  const { running } = job
  if (!running) jobs.delete(id)
  noteJobs(context)
  // The time makes each wait's result new, so that waiting for a quiet job is not taken for a loop.
  const age = action.waitMs > 0 ? `, after ${((Date.now() - job.startedAt) / 1000).toFixed(1)} s` : ''
  const state = running
    ? `is running${age}. Poll it with job: "${id}"; add timeout to wait for its end, or stop: true to end it`
    : 'has ended'
  return `${await job.report(context.outputLimit)}\n[Job ${id} ${state}.]`.replace(/^\n/, '')
}

export function startJob(
  command: string,
  seconds: number | undefined,
  context: ToolContext,
): Promise<string> {
  const jobs = jobsOf(context.sandbox)
  if (jobs.size >= MAX_JOBS)
    throw new Error(`There are ${MAX_JOBS} jobs already. Stop one first: ${[...jobs.keys()].join(', ')}.`)
  const id = randomBytes(3).toString('hex')
  jobs.set(id, new Command(context.sandbox, command, seconds, lostJobs(context)))
  return checkJob(id, { waitMs: FIRST_WAIT_MS }, context)
}
