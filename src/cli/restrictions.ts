import { resolve } from 'node:path'
import * as z from 'zod'
import type { Agent } from '../agent/define-agent.js'
import type { Meta } from '../conversation/messages.js'
import type { SessionHost } from '../harness/types.js'
import type { SessionInfo } from '../persistence/store.js'
import { sandboxOptions } from '../sandbox/options.js'
import { isWithin } from '../sandbox/paths.js'
import { misuse } from './failure.js'
import type { AgentFlags } from './flags.js'
import { shellWord } from './terminal-text.js'

/** A stored back end replaces only a weaker one. */
const STRENGTH = { host: 0, auto: 1, bubblewrap: 1, seatbelt: 1, virtual: 2 }

/** What a session keeps of its flags. An import can hold anything, so nothing here may widen or load code. */
const restrictions = z.object({
  ask: z.array(z.string()).default([]),
  deny: sandboxOptions.shape.deny,
  sandbox: z.enum(['auto', 'bubblewrap', 'seatbelt', 'virtual']).optional(),
  agent: z.string().optional(),
})

export function storedRestrictions(meta: Meta): z.output<typeof restrictions> {
  const { data } = restrictions.safeParse(meta.commandLine ?? {})
  if (data) return data
  throw misuse(
    "This session's meta.commandLine is malformed, so its restrictions are unknown. Start a new one.",
  )
}

function whatIsSet(values: object): Meta | undefined {
  const entries = Object.entries(values).filter(([, value]) => value !== undefined)
  return entries.length > 0 ? Object.fromEntries(entries) : undefined
}

const folderOf = ({ settings: { workspace } }: Agent): string | undefined =>
  typeof workspace === 'string' ? resolve(workspace) : undefined

/** Neither an unfinished turn's calls nor a wider reach may come to another folder by an oversight. */
function checkFolder(
  { id, status, meta: { workspace: began } }: SessionInfo,
  here: string | undefined,
): void {
  if (typeof began !== 'string' || here === undefined || began === here) return
  const isWider = isWithin(here, began)
  if (!isWider && status === 'idle') return
  const fault = isWider
    ? 'began in a folder inside this one'
    : 'has an unfinished turn, and began in another folder'
  throw misuse(
    `Session ${shellWord(id)} ${fault}. Add --workspace ${shellWord(began)} to go on there, or --workspace . to go on here.`,
  )
}

/** A host whose new sessions keep their folder, and the restrictions among these flags. */
export function storingRestrictions<Host extends SessionHost>(
  host: Host,
  flags: AgentFlags & { concurrency?: number },
): Host {
  const { ask, deny } = flags
  const sandbox = flags.sandbox === 'host' ? undefined : flags.sandbox
  const commandLine = whatIsSet({ ask, deny, sandbox, agent: flags.agent && resolve(flags.agent) })
  // The current folder of a node that only takes requests says nothing of where the work is done.
  const knowsFolder = flags.concurrency !== 0 || flags.workspace !== undefined
  const kept = whatIsSet({ commandLine, workspace: knowsFolder ? folderOf(host.agent) : undefined })
  const open: SessionHost['open'] = (id, options) => host.open(id, { meta: { ...options?.meta, ...kept } })
  return { ...host, open }
}

/** The agent under the flags' restrictions, and in each session under those that it began with too. */
export function restricted(agent: Agent, flags: AgentFlags): Agent {
  const forSession = (session: SessionInfo): Agent => {
    const stored = storedRestrictions(session.meta)
    if (stored.agent !== undefined && flags.agent === undefined)
      throw misuse(
        `This session began with an agent, whose rules would be lost. Add --agent ${shellWord(stored.agent)}`,
      )
    if (flags.workspace === undefined) checkFolder(session, folderOf(agent))
    const { sandbox } = agent.settings
    const { sandbox: earlier = 'host' } = stored
    const keepsEarlier =
      !flags.sandbox && typeof sandbox.backend === 'string' && STRENGTH[earlier] > STRENGTH[sandbox.backend]
    const backend = keepsEarlier ? earlier : sandbox.backend
    if (backend === 'host' && stored.deny.length > 0)
      throw misuse('This session began with --deny, which the host sandbox cannot keep. Use --sandbox auto.')
    const deny = [...new Set([...sandbox.deny, ...stored.deny])]
    const ask = stored.ask.filter((name) => !flags.ask?.includes(name))
    if (!keepsEarlier && ask.length === 0 && stored.deny.every((path) => sandbox.deny.includes(path)))
      return base
    return { ...asking(base, ask), settings: { ...agent.settings, sandbox: { ...sandbox, backend, deny } } }
  }
  const base = asking(agent, flags.ask ?? [])
  return { ...base, forSession }
}

/** Subagents ask too, or handing one the task would be a way around it. */
function asking(agent: Agent, names: string[]): Agent {
  const tools = new Map(agent.tools)
  for (const [name, tool] of tools) if (names.includes(name)) tools.set(name, { ...tool, approval: true })
  const subagents = new Map([...agent.subagents].map(([name, child]) => [name, asking(child, names)]))
  return { ...agent, tools, subagents }
}
