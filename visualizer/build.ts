import { appendFile, readFile } from 'node:fs/promises'
import { build } from 'esbuild'
import { outlineOf } from '../src/cli/machine/outline.js'
import { turnMachine } from '../src/machines/turn.js'
import { layOut } from './chart/layout.js'

const chart = await Promise.all(outlineOf(turnMachine).map((region, index) => layOut(region, index === 0 ? 'DOWN' : 'RIGHT')))

const { metafile } = await build({
  entryPoints: { visualizer: 'visualizer/main.tsx' },
  outdir: 'dist',
  bundle: true,
  minify: true,
  metafile: true,
  target: 'es2023',
  legalComments: 'none',
  define: { CHART: JSON.stringify(chart), 'process.env.NODE_ENV': '"production"' },
})

// The licences of what is bundled ask that their text goes with it.
const folders = Object.keys(metafile.outputs['dist/visualizer.js']?.inputs ?? {}).flatMap(
  (path) => path.match(/^.*node_modules\/(@[^/]+\/)?[^/]+/)?.[0] ?? [],
)
for (const folder of new Set(folders)) {
  const licence = await readFile(`${folder}/LICENSE`, 'utf8').catch(() => readFile(`${folder}/LICENSE.txt`, 'utf8'))
  await appendFile('dist/visualizer.js', `/*! ${folder.split('node_modules/').at(-1)}\n\n${licence}*/\n`)
}
