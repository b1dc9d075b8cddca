import { resolve } from 'node:path'
import * as z from 'zod'
import { TurnwiseError } from '../conversation/errors.js'
import { type SandboxOptions, sandboxOptions } from './options.js'
import type { Sandbox } from './sandbox.js'
import { sessionSandbox } from './session-sandbox.js'

/** A built-in back end outside any session, to use alone or to wrap. It starts at first use; close it after. */
export function createSandbox({ workspace, ...options }: SandboxOptions & { workspace: string }): Sandbox {
  const parsed = sandboxOptions.safeParse(options)
  if (!parsed.success) throw new TurnwiseError('invalid_option', z.prettifyError(parsed.error))
  const session = { sessionId: '', meta: {}, hidden: [], readOnly: [] }
  return sessionSandbox({ ...session, options: parsed.data, workspace: resolve(workspace) })
}
