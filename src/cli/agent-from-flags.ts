import { statSync } from 'node:fs'
import { resolve } from 'node:path'
import { type Agent, defineAgent } from '../agent/define-agent.js'
import { loadAgent } from '../agent/load-agent.js'
import type { AgentOptions } from '../agent/options.js'
import { familyOf } from '../agent/subagents.js'
import type { SandboxOptions } from '../sandbox/options.js'
import { misuse } from './failure.js'
import type { AgentFlags } from './flags.js'
import { modelFromFlags } from './model-from-flags.js'
import { restricted } from './restrictions.js'

/** The agent of --agent, or the default one, with the flags laid over its options. */
export async function agentFromFlags(flags: AgentFlags): Promise<Agent> {
  const withFlags = (own: Partial<AgentOptions>): AgentOptions => ({
    ...own,
    model: modelFromFlags(flags, own),
    workspace: flags.workspace === undefined ? (own.workspace ?? resolve()) : folder(flags.workspace),
    sandbox: sandboxFromFlags(flags, own.sandbox),
  })
  const agent =
    flags.agent === undefined ? defineAgent(withFlags({})) : await loadAgent(flags.agent, withFlags)
  checkRestrictions(agent, flags)
  return restricted(agent, flags)
}

function folder(path: string): string {
  if (statSync(path, { throwIfNoEntry: false })?.isDirectory()) return resolve(path)
  throw misuse(`--workspace ${path} is not a folder. Make it first, or name one that exists.`)
}

function sandboxFromFlags(flags: AgentFlags, base: SandboxOptions = {}): SandboxOptions {
  const { readable = [], deny = [], env = {} } = base
  return {
    ...base,
    backend: flags.sandbox ?? base.backend,
    network: flags.network ?? base.network,
    env: flags.env ? { ...(Array.isArray(env) ? variables(env) : env), ...variables(flags.env) } : env,
    readable: [...readable, ...(flags.readable ?? []).map((path) => resolve(path))],
    deny: [...deny, ...(flags.deny ?? [])],
  }
}

/** `NAME=value` sets a variable, and `NAME` passes on this process's own, if it has one. */
function variables(settings: string[]): Record<string, string> {
  const entries = settings.map((setting) => {
    const [name = '', ...value] = setting.split('=')
    return [name, value.length > 0 ? value.join('=') : process.env[name]]
  })
  return Object.fromEntries(entries.filter(([, value]) => value !== undefined))
}

/** A restriction that would do nothing is refused. */
function checkRestrictions(agent: Agent, { ask = [], deny }: AgentFlags): void {
  const tools = new Set(familyOf(agent).flatMap((member) => [...member.tools.keys()]))
  const unknown = ask.find((name) => !tools.has(name))
  if (unknown !== undefined)
    throw misuse(`--ask ${unknown} names no tool. Use one of ${[...tools].join(', ')}.`)
  if (deny && agent.settings.sandbox.backend === 'host')
    throw misuse('The host sandbox has no walls, so it cannot keep --deny. Use --sandbox auto.')
}
