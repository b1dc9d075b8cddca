/** Milliseconds on a clock that all processes of one machine share. */
export const now = () => Number(process.hrtime.bigint()) / 1e6

/** Gives a function that tells what this process has used since. */
export function startMeter() {
  const cpu = process.cpuUsage()
  const startedAt = now()
  return () => {
    const { user, system } = process.cpuUsage(cpu)
    return {
      cpuMs: (user + system) / 1000,
      wallMs: now() - startedAt,
      peakMb: process.resourceUsage().maxRSS / 1024,
    }
  }
}

export async function timeOf(work) {
  const startedAt = now()
  await work()
  return now() - startedAt
}
