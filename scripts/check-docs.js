// Type-checks each ts block of the docs, as a module of its own, against the built package. Checks relative links too.
import { existsSync, readdirSync, readFileSync } from 'node:fs'
import { dirname, resolve } from 'node:path'
import ts from 'typescript'

const FENCE = /^( *)(`{3,})(\w*).*\n([\s\S]*?)^ *\2 *$/gm
const LINK = /\]\(<?([^)\s>]+)|^\[[^\]]+\]: +(\S+)|\b(?:src|href)="([^"]+)"/gm
const OPTIONS = {
  strict: true,
  noEmit: true,
  skipLibCheck: true,
  allowImportingTsExtensions: true,
  types: ['node'],
  target: ts.ScriptTarget.ESNext,
  module: ts.ModuleKind.NodeNext,
  moduleDetection: ts.ModuleDetectionKind.Force,
  jsx: ts.JsxEmit.ReactJSX,
}

const read = (page) => readFileSync(page, 'utf8').replaceAll('\r\n', '\n')
const lineAt = (text, index) => text.slice(0, index).split('\n').length
/** Lines keep their numbers. */
const withoutCode = (text) => text.replace(FENCE, (block) => block.replace(/.+/g, ''))

function blocksOf(page) {
  const text = read(page)
  return [...text.matchAll(FENCE)]
    .filter(([, , , language]) => /^(tsx?|typescript)$/.test(language))
    .map(({ 3: language, 4: code, index }) => ({ page, code, language, line: lineAt(text, index) + 1 }))
}

function typeFaults(blocks) {
  // In the package's own folder, 'turnwise' resolves through its `exports`, as it does for a user.
  const nameOf = ({ language }, index) =>
    resolve(`block-${index}.${language === 'tsx' ? 'tsx' : 'ts'}`).replaceAll('\\', '/')
  const files = new Map(blocks.map((block, index) => [nameOf(block, index), block]))
  const host = ts.createCompilerHost(OPTIONS)
  host.readFile = (name) => files.get(name)?.code ?? ts.sys.readFile(name)
  const program = ts.createProgram([...files.keys()], OPTIONS, host)
  return ts.getPreEmitDiagnostics(program).map(({ file, start, messageText }) => {
    const block = files.get(file?.fileName)
    const place = block ? `${block.page}:${block.line + lineAt(block.code, start) - 1}` : file?.fileName
    return `${place}: ${ts.flattenDiagnosticMessageText(messageText, '\n')}`
  })
}

/** The anchors that GitHub gives a page's headings. */
const anchorsOf = (page) =>
  [...withoutCode(read(page)).matchAll(/^#+ +(.+)/gm)].map(([, heading]) =>
    heading
      .toLowerCase()
      .replace(/[^\p{L}\p{N}_ -]/gu, '')
      .replaceAll(' ', '-'),
  )

function linkFaults(page) {
  const text = withoutCode(read(page)).replace(/`[^`\n]*`/g, '')
  return [...text.matchAll(LINK)].flatMap((match) => {
    const link = match.slice(1).find(Boolean)
    if (/^[a-z]+:/.test(link)) return []
    const [path, anchor] = link.split('#')
    const target = path ? resolve(dirname(page), decodeURI(path)) : page
    const resolves =
      existsSync(target) && (!anchor || !target.endsWith('.md') || anchorsOf(target).includes(anchor))
    return resolves ? [] : `${page}:${lineAt(text, match.index)}: the link ${link} leads nowhere.`
  })
}

const docs = readdirSync('docs').filter((name) => name.endsWith('.md'))
const ownPages = ['README.md', 'CONTRIBUTING.md', ...docs.map((name) => `docs/${name}`)].filter(existsSync)
const pages = process.argv.length > 2 ? process.argv.slice(2) : ownPages
const blocks = pages.flatMap(blocksOf)
const faults = [...typeFaults(blocks), ...pages.flatMap(linkFaults)]
console.log(
  faults.join('\n') || `The ${blocks.length} code blocks and the links of ${pages.length} pages are sound.`,
)
process.exitCode = faults.length > 0 ? 1 : 0
