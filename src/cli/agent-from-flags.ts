import { statSync } from 'node:fs'
import { resolve } from 'node:path'
import { type Agent, defineAgent } from '../agent/define-agent.js'
import { loadAgent } from '../agent/load-agent.js'
import type { AgentOptions } from '../agent/options.js'
import type { SandboxOptions } from '../sandbox/options.js'
import { misuse } from './failure.js'
import type { AgentFlags } from './flags.js'
import { modelFromFlags } from './model-from-flags.js'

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
  return flags.ask ? askingFor(flags.ask, agent) : agent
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

function askingFor(names: string[], { options, tools }: Agent): Agent {
  const asking = names.map((name) => {
    if (!tools.has(name))
      throw misuse(`--ask ${name} names no tool. Use one of ${[...tools.keys()].join(', ')}.`)
    return [name, { ...tools.get(name), approval: true }]
  })
  return defineAgent({ ...options, tools: { ...options.tools, ...Object.fromEntries(asking) } })
}
