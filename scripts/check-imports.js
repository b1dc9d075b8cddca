// Checks that imports between the folders of src/ run one way. Folders on one level may import each other.
import { readdirSync, readFileSync } from 'node:fs'
import { dirname, join, relative, sep } from 'node:path'
import ts from 'typescript'

const LEVELS = [
  ['index.ts', 'server', 'client', 'cluster', 'cli', 'testing'],
  ['harness'],
  ['agent', 'actors', 'machines'],
  ['compaction', 'tools'],
  ['models', 'persistence', 'sandbox'],
  ['conversation'],
]

const root = process.argv[2] ?? 'src'
const folderOf = (file) => relative(root, file).split(sep)[0].replace(/\.js$/, '.ts')
const levelOf = (file) => LEVELS.findIndex((folders) => folders.includes(folderOf(file)))

function faultsOf(file) {
  if (levelOf(file) < 0) return [`${file} is in no level. Add its folder to scripts/check-imports.js.`]
  return ts
    .preProcessFile(readFileSync(file, 'utf8'))
    .importedFiles.filter(({ fileName }) => fileName.startsWith('.'))
    .map(({ fileName }) => join(dirname(file), fileName))
    .filter((target) => levelOf(target) < levelOf(file))
    .map((target) => `${file} imports ${target}, but ${folderOf(target)} is above ${folderOf(file)}.`)
}

const files = readdirSync(root, { recursive: true }).filter((file) => /\.tsx?$/.test(file))
const faults = files.flatMap((file) => faultsOf(join(root, file)))
console.log(faults.join('\n') || `The imports of ${files.length} files run one way.`)
process.exitCode = faults.length > 0 ? 1 : 0
