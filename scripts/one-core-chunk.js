import { resolve } from 'node:path'

const INDEX = resolve('src/index.ts')

/**
 * An esbuild plugin that makes each lazily loaded module depend on the whole library, which is loaded by then anyway.
 * esbuild makes a chunk for each set of importers, so without this `import 'turnwise'` reads some forty files.
 */
export const oneCoreChunk = {
  name: 'one-core-chunk',
  setup(build) {
    build.onResolve({ filter: /^\..*\.js$/ }, ({ kind, path, resolveDir, importer }) => {
      // A sandbox's own process has no use for the library.
      const isLazy = kind === 'dynamic-import' && !/node_modules|sandbox[\\/]process/.test(importer)
      return isLazy ? { path: resolve(resolveDir, path.replace(/js$/, 'ts')), namespace: 'lazy' } : undefined
    })
    build.onLoad({ filter: /./, namespace: 'lazy' }, ({ path }) => ({
      contents: `import ${JSON.stringify(INDEX)}\nexport * from ${JSON.stringify(path)}`,
      resolveDir: '.',
    }))
  },
}
