import type { Sandbox } from './sandbox.js'

/** A command that runs on after the call that started it. */
export interface Job {
  readonly startedAt: number
  readonly running: boolean
  readonly ended: Promise<void>
  stop(): Promise<void>
  /** The output since the last report. */
  report(limit: { lines: number; bytes: number }): Promise<string>
}

const jobs = new WeakMap<Sandbox, Map<string, Job>>()

/** A sandbox's background jobs, by id. They are not stored, since they end with the app. */
export function jobsOf(sandbox: Sandbox): Map<string, Job> {
  if (!jobs.has(sandbox)) jobs.set(sandbox, new Map())
  return jobs.get(sandbox) as Map<string, Job>
}
