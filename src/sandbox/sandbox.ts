/** One of a command's two output streams. */
export type OutputStream = 'stdout' | 'stderr'

/** How to run a command. */
export interface ExecOptions {
  /** Ends the command and every process that it started. The call then rejects. */
  signal?: AbortSignal
  /** Takes the output as it comes, in place of the result. A back end that cannot stream may ignore it. */
  onOutput?(stream: OutputStream, chunk: Uint8Array): void
}

/** How to run a search. */
export interface RipgrepOptions extends ExecOptions {
  /** A `.gitignore` pattern that every wanted file matches. It only saves time, so a back end may ignore it. */
  only?: string
}

/** How a command ended, and the output that did not go to `onOutput`. */
export interface ExecResult {
  exitCode: number
  stdout: string
  stderr: string
  /** What the sandbox itself has to tell the model. */
  notes?: string[]
}

/** A part of a file, in bytes. */
export interface ByteRange {
  offset?: number
  length?: number
}

/** Where a session's commands run and its files live. A relative path starts at the workspace. */
export interface Sandbox {
  /** Tells the model which shell it has. It is read before any other member, and must not change. */
  readonly description: string
  /** The workspace's absolute path as commands see it, so that both names of a file count as one. */
  readonly workspace?: string
  /** Where long output is saved. The default is `/tmp`. */
  readonly tempDir?: string
  /** With `false`, a command that fails for lack of a network is told so. */
  readonly network?: boolean
  /** Runs a bash command in the workspace, with no stdin. Several may run at once. */
  exec(command: string, options?: ExecOptions): Promise<ExecResult>
  /** Reads a regular file. For a missing one it rejects with an error whose `code` is `'ENOENT'`. */
  readFile(path: string, range?: ByteRange): Promise<Uint8Array>
  /** Replaces a file atomically, keeping its mode, or makes it and its folders. */
  writeFile(path: string, data: Uint8Array | string): Promise<void>
  /** Runs ripgrep on a file or folder. Without this member, `glob` and `grep` run `rg` through `exec`. */
  ripgrep?(args: string[], path: string, options?: RipgrepOptions): Promise<ExecResult>
  /** Ends every process. */
  close(): Promise<void>
}
