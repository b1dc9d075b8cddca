import type { Meta } from '../conversation/messages.js'
import type { BackendName, SandboxSettings } from './options.js'
import type { Sandbox } from './sandbox.js'

export interface SessionSandboxSetup {
  options: SandboxSettings
  sessionId: string
  meta: Meta
  /** An absolute path. The folder is made at first use. */
  workspace: string
  /** Files and folders that can be neither read nor written, even in the workspace. */
  hidden: string[]
  /** Files and folders that can be read and never written. */
  readOnly: string[]
  onStart?(info: { backend: BackendName; advice?: string }): void
}

export interface SessionSandbox extends Sandbox {
  hasJobs(): boolean
}

export function sessionSandbox({ workspace }: SessionSandboxSetup): SessionSandbox {
  const unavailable = () => Promise.reject(new Error('No sandbox back end is built yet.'))
  return {
    description: '',
    workspace,
    exec: unavailable,
    readFile: unavailable,
    writeFile: unavailable,
    hasJobs: () => false,
    close: async () => {},
  }
}
