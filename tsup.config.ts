import { defineConfig } from 'tsup'
import { licenceNotices } from './scripts/licence-notices.js'
import { oneCoreChunk } from './scripts/one-core-chunk.js'
import { requireBuiltins } from './scripts/require-builtins.js'
import { slimOpenai } from './scripts/slim-openai.js'

export default defineConfig({
  entry: {
    index: 'src/index.ts',
    cli: 'src/cli/main.ts',
    machine: 'src/machines/index.ts',
    'markdown-process': 'src/tools/web/markdown-process.ts',
    'sandbox-cleanup': 'src/sandbox/cleanup-process.ts',
    'sandbox-process': 'src/sandbox/process/main.ts',
    'sandbox-worker': 'src/sandbox/process/virtual-worker.ts',
    server: 'src/server/index.ts',
    client: 'src/client/index.ts',
    cluster: 'src/cluster/index.ts',
    testing: 'src/testing/index.ts',
  },
  format: 'esm',
  target: 'node20',
  // Every program loads these before its first request, and one bundle loads several times faster.
  noExternal: ['rxjs', 'tokenx', 'eventsource-parser', '@xstate/store', /^openai\//],
  // For Node, rxjs offers only CommonJS, from which nothing unused can be dropped.
  esbuildOptions(options) {
    options.alias = { rxjs: './node_modules/rxjs/dist/esm/index.js' }
  },
  esbuildPlugins: [oneCoreChunk, slimOpenai, licenceNotices('dist/THIRD-PARTY-NOTICES.txt')],
  plugins: [requireBuiltins],
  clean: true,
  removeNodeProtocol: false,
})
