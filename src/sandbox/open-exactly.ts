import { closeSync, constants, openSync, readlinkSync } from 'node:fs'

/** macOS's flag that refuses a symlink anywhere in a path. */
const O_NOFOLLOW_ANY = 0x20000000
const NO_SYMLINKS = process.platform === 'darwin' ? O_NOFOLLOW_ANY : constants.O_NOFOLLOW

/** Opening a pipe would otherwise wait for a writer. */
export const READ_AT_ONCE: number = constants.O_RDONLY | constants.O_NONBLOCK

/**
 * Opens a real path in a workspace for the app to read, and gives its descriptor.
 * A command may swap a folder on the way for a symlink at any moment, and then this throws `ELOOP`.
 */
export function openExactly(path: string | Buffer): number {
  const descriptor = openSync(path, READ_AT_ONCE | NO_SYMLINKS)
  if (process.platform !== 'linux') return descriptor
  if (readlinkSync(`/proc/self/fd/${descriptor}`, 'buffer').equals(Buffer.from(path))) return descriptor
  closeSync(descriptor)
  throw Object.assign(new Error('It was moved while it was being opened.'), { code: 'ELOOP' })
}
