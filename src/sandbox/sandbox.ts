/** Where a session's commands run and its files live. */
export interface Sandbox {
  close(): Promise<void>
}
