import { statSync } from 'node:fs'
import { resolve } from 'node:path'
import { type Agent, defineAgent } from '../agent/define-agent.js'
import type { AgentOptions } from '../agent/options.js'
import type { SandboxOptions, SandboxSettings } from '../sandbox/options.js'
import { builtins } from '../tools/builtins.js'
import { misuse } from './failure.js'
import type { AgentFlags } from './flags.js'
import { modelFromFlags } from './model-from-flags.js'

/** The agent of --agent, or the default one, with the flags laid over its options. */
export async function agentFromFlags(flags: AgentFlags): Promise<Agent> {
  const base = flags.agent === undefined ? undefined : await loadAgent(flags.agent)
  return defineAgent({
    ...base?.options,
    model: modelFromFlags(flags, base),
    workspace:
      flags.workspace === undefined ? (base?.options.workspace ?? resolve()) : folder(flags.workspace),
    sandbox: sandboxFromFlags(flags, base?.settings.sandbox),
    tools: { ...base?.options.tools, ...needingApproval(flags.ask ?? [], base) },
  })
}

async function loadAgent(path: string): Promise<Agent> {
  throw misuse(`Cannot load ${path}: --agent is not built yet.`)
}

function folder(path: string): string {
  if (statSync(path, { throwIfNoEntry: false })?.isDirectory()) return resolve(path)
  throw misuse(`--workspace ${path} is not a folder. Make it first, or name one that exists.`)
}

function sandboxFromFlags(flags: AgentFlags, base: Partial<SandboxSettings> = {}): SandboxOptions {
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

function needingApproval(names: string[], base: Agent | undefined): AgentOptions['tools'] {
  const tools = base?.tools ?? new Map(Object.entries(builtins))
  const entries = names.map((name) => {
    if (!tools.has(name))
      throw misuse(`--ask ${name} names no tool. Use one of ${[...tools.keys()].join(', ')}.`)
    return [name, { ...tools.get(name), approval: true }]
  })
  return Object.fromEntries(entries)
}
