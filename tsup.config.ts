import { defineConfig } from 'tsup'

export default defineConfig({
  entry: {
    index: 'src/index.ts',
    testing: 'src/testing/index.ts',
  },
  format: 'esm',
  target: 'node20',
  // Its hundreds of small modules take four times as long to load as one bundle.
  noExternal: [/^openai\//],
  clean: true,
  removeNodeProtocol: false,
})
