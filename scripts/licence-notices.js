import { mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs'
import { basename, dirname, join, resolve } from 'node:path'

const PACKAGE_FOLDER = /^.*node_modules\/(@[^/]+\/)?[^/]+/
const NOTICE_FILE = /^(licen[cs]e|notice|copying)(\.(md|txt))?$/i

/** An esbuild plugin that writes the licences of the packages whose code is in the output. */
export const licenceNotices = (file) => ({
  name: 'licence-notices',
  setup(build) {
    build.initialOptions.metafile = true
    build.onEnd(({ metafile }) => {
      if (!metafile) return
      const base = build.initialOptions.absWorkingDir ?? '.'
      const inputs = Object.values(metafile.outputs).flatMap(({ inputs }) => Object.keys(inputs))
      const folders = new Set(inputs.flatMap((input) => PACKAGE_FOLDER.exec(input)?.[0] ?? []))
      const notices = [...folders].sort().map((folder) => noticeOf(resolve(base, folder)))
      mkdirSync(dirname(file), { recursive: true })
      writeFileSync(file, ['The files in this folder hold code of these packages.\n', ...notices].join('\n'))
    })
  },
})

/** A package may hold code of others, with licences of its own in subfolders. */
function noticeOf(folder) {
  const { name, version, license } = JSON.parse(readFileSync(join(folder, 'package.json'), 'utf8'))
  const texts = readdirSync(folder, { recursive: true })
    .filter((path) => NOTICE_FILE.test(basename(path)) && !path.includes('node_modules'))
    .map((path) => readFileSync(join(folder, path), 'utf8').trim())
  if (texts.length === 0) throw new Error(`${name} is bundled, but has no licence file to pass on.`)
  return `${'='.repeat(80)}\n${name} ${version} (${license})\n\n${[...new Set(texts)].join('\n\n')}\n`
}
