import { createRequire } from 'node:module'
import type * as Croner from 'croner'
import * as z from 'zod'
import { messageOf } from '../conversation/errors.js'

/** A schedule's times. croner is loaded only by an agent that has one. */
export function cronOf({ cron, timezone }: { cron: string; timezone: string }): Croner.Cron {
  const { Cron }: typeof Croner = createRequire(import.meta.url)('croner')
  return new Cron(cron.trim(), { timezone })
}

function isTimezone(timeZone: string): boolean {
  try {
    return Boolean(new Intl.DateTimeFormat('en', { timeZone }))
  } catch {
    return false
  }
}

function faultOfCron(cron: string): string | undefined {
  // croner would take this for a date.
  if (cron.includes(':')) return "expected a cron expression, such as '30 9 * * 1-5'"
  try {
    return cronOf({ cron, timezone: 'UTC' }).nextRun() ? undefined : 'that time never comes'
  } catch (error) {
    return messageOf(error)
  }
}

const schedule = () =>
  z.strictObject({
    /** Five fields, or six with seconds first. */
    cron: z.string().superRefine((cron, { addIssue }) => {
      const fault = faultOfCron(cron)
      if (fault) addIssue(fault)
    }),
    timezone: z.string().refine(isTimezone, "expected a time zone, such as 'Europe/Berlin'").default('UTC'),
    prompt: z.string().regex(/\S/, 'must not be empty'),
    /** The session that gets the prompt. By default the schedule has its own. */
    session: z.string().min(1).max(1024).optional(),
    /** For that session, if the schedule is the one to make it. */
    meta: z.record(z.string(), z.json()).optional(),
    /** How late a missed tick may still fire. Only the latest one does. */
    catchUpMs: z.number().nonnegative().default(3_600_000),
  })

export const scheduleOptions = () =>
  z.record(z.string().regex(/^[\w-]{1,64}$/), schedule(), {
    error: ({ code }) =>
      code === 'invalid_key' ? "a schedule's name is 1 to 64 letters, digits, _ or -" : undefined,
  })

export type Schedule = z.output<ReturnType<typeof schedule>>
