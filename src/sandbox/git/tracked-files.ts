import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { entryAt } from '../paths.js'
import { gitFolderOf } from './control-paths.js'

const MAX_INDEX_BYTES = 200_000_000
// Where an entry's fields are, back from its name, in index formats 2 and 3 with SHA-1.
const [MODE, SIZE, NAME_LENGTH] = [38, 26, 2]

export interface TrackedFile {
  gitPath: string
  size: number
  executable: boolean
}

export function readIndex(dotGit: string): Buffer {
  const path = join(gitFolderOf(dotGit), 'index')
  const entry = entryAt(path)
  return entry?.isFile() && entry.size < MAX_INDEX_BYTES ? readFileSync(path) : Buffer.alloc(0)
}

/** The tracked files at or below a path. A command can write the index, so its names are not trusted. */
export function trackedFiles(index: Buffer, path: string): TrackedFile[] {
  const files: TrackedFile[] = []
  for (let at = index.indexOf(path, MODE); at >= 0; at = index.indexOf(path, at + 1)) {
    const end = at + index.readUInt16BE(at - NAME_LENGTH)
    if (index[end] !== 0 || index.indexOf(0, at) !== end) continue
    const gitPath = index.toString('utf8', at, end)
    if (!`${gitPath}/`.startsWith(`${path}/`) || gitPath.split('/').includes('..')) continue
    files.push({
      gitPath,
      size: index.readUInt32BE(at - SIZE),
      executable: (index.readUInt32BE(at - MODE) & 0o100) !== 0,
    })
  }
  return files
}
