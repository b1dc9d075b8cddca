// Puts the machine's diagram into the README, between its two markers. Build first.
import { execFileSync } from 'node:child_process'
import { readFileSync, writeFileSync } from 'node:fs'

const BLOCK = /(?<=<!-- chart -->).*(?=<!-- \/chart -->)/s

const readme = readFileSync('README.md', 'utf8')
if (!BLOCK.test(readme)) throw new Error('README.md needs the lines <!-- chart --> and <!-- /chart -->.')
const diagram = execFileSync(process.execPath, ['dist/cli.js', 'machine', '--format', 'mermaid'])
writeFileSync(
  'README.md',
  readme.replace(BLOCK, () => `\n\`\`\`mermaid\n${diagram}\`\`\`\n`),
)
