import * as z from 'zod'
import { defineTool, type ToolContext } from './define-tool.js'
import { checkJob, lostJobs, startJob } from './shell/background-jobs.js'
import { Command } from './shell/command.js'

const DEFAULT_SECONDS = 120
const MAX_SECONDS = 24 * 60 * 60

async function runToEnd(text: string, seconds: number, context: ToolContext): Promise<string> {
  const command = new Command(context.sandbox, text, seconds, lostJobs(context))
  const cancel = () => command.stop('Cancelled.')
  context.signal.addEventListener('abort', cancel)
  await command.ended
  context.signal.removeEventListener('abort', cancel)
  const report = await command.report(context.outputLimit)
  if (command.ending && 'exitCode' in command.ending) return report
  throw new Error(report)
}

export const bash = defineTool({
  description: ({ sandbox }) =>
    `Run a bash command and get its output and exit code. ${sandbox.description} Each command starts in the workspace with a new shell and no stdin, and its processes end with it. For a server or other long work, set background; then pass job in place of command to get its new output.`,
  input: z.object({
    command: z.string().optional(),
    timeout: z
      .number()
      .positive()
      .max(MAX_SECONDS, `timeout is in seconds, and ${MAX_SECONDS} at most.`)
      .optional()
      .describe('Seconds; default 120. With job: how long to wait for its end'),
    background: z.boolean().optional().describe('Start a job that keeps running'),
    job: z.string().optional().describe('The id of a job to poll'),
    stop: z.boolean().optional().describe('With job: end it'),
  }),
  sandbox: true,
  async execute({ command, timeout, background, job, stop }, context) {
    context.signal.throwIfAborted()
    if (job && command) throw new Error('Give either command or job, not both.')
    if (job) return checkJob(job, { stop, waitMs: (timeout ?? 0) * 1000 }, context)
    if (!command) throw new Error('command is missing. Give a command to run, or the job to poll.')
    return background
      ? startJob(command, timeout, context)
      : runToEnd(command, timeout ?? DEFAULT_SECONDS, context)
  },
})
