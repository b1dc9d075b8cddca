import * as z from 'zod'
import type { Meta } from '../conversation/messages.js'
import { attempt } from './attempt.js'
import { globPattern } from './glob-pattern.js'
import type { Sandbox } from './sandbox.js'

const BACKENDS = ['auto', 'bubblewrap', 'seatbelt', 'virtual', 'host'] as const

/** A back end that comes with turnwise. */
export type BackendName = Exclude<(typeof BACKENDS)[number], 'auto'>

/** Makes one session's sandbox. It should start nothing until the sandbox is used. */
export type SandboxFactory = (session: { sessionId: string; meta: Meta; workspace: string }) => Sandbox

type Backend = 'auto' | BackendName | Sandbox | SandboxFactory

function isBackend(value: unknown): boolean {
  if (typeof value === 'string') return BACKENDS.some((name) => name === value)
  if (typeof value === 'function') return true
  const { description, exec, readFile, writeFile, close } = Object(value) as Partial<Sandbox>
  const methods = [exec, readFile, writeFile, close]
  return typeof description === 'string' && methods.every((method) => typeof method === 'function')
}

const variableName = z.string().regex(/^[^=\0]+$/, 'expected the name of an environment variable')
const path = z.string().min(1)
const isGlob = (glob: string) => attempt(() => new RegExp(globPattern(glob))) !== undefined

export const sandboxOptions = z.strictObject({
  backend: z
    .custom<Backend>(
      isBackend,
      `expected ${BACKENDS.join(', ')}, a Sandbox (description, exec, readFile, writeFile, close) or a function that makes one`,
    )
    .default('auto'),
  network: z.boolean().default(false),
  /** Variables for commands: names and values, or the names of the app's own to pass on. */
  env: z.union([z.record(variableName, z.string()), z.array(variableName)]).default({}),
  /** Further files and folders that may be read. */
  readable: z.array(path).default([]),
  /** Paths or globs that may be neither read nor written. */
  deny: z.array(path.refine(isGlob, 'expected a path or a well-formed glob')).default([]),
})

/** The `sandbox` option of an agent. */
export type SandboxOptions = z.input<typeof sandboxOptions>

export type SandboxSettings = z.output<typeof sandboxOptions>
