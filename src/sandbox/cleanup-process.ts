// The program that does what is left of a sandbox's close() after its app has ended without one.
import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { Guard } from './guard/guard.js'
import { GUARD_FILE } from './private-folder.js'
import { removeFolder } from './remove-folder.js'

const [folder, state] = process.argv.slice(2) as [string, string]
try {
  if (state === 'busy') await Guard.sweepFrom(readFileSync(join(folder, GUARD_FILE), 'utf8'))
} finally {
  await removeFolder(folder)
}
