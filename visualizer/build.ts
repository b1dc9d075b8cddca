import { build } from 'esbuild'
import { licenceNotices } from '../scripts/licence-notices.js'
import { outlineOf } from '../src/cli/machine/outline.js'
import { turnMachine } from '../src/machines/turn.js'
import { layOut } from './chart/layout.js'

const chart = await Promise.all(
  outlineOf(turnMachine).map((region, index) => layOut(region, index === 0 ? 'DOWN' : 'RIGHT')),
)

await build({
  entryPoints: { visualizer: 'visualizer/main.tsx' },
  outdir: 'dist',
  bundle: true,
  minify: true,
  metafile: true,
  target: 'es2023',
  plugins: [licenceNotices('dist/visualizer-THIRD-PARTY-NOTICES.txt')],
  define: { CHART: JSON.stringify(chart), 'process.env.NODE_ENV': '"production"' },
})
