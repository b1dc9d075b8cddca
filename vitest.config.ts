import { availableParallelism } from 'node:os'
import { fileURLToPath } from 'node:url'
import { defineConfig } from 'vitest/config'

const dist = fileURLToPath(new URL('dist', import.meta.url))

// Tests run the built package, as users do.
export default defineConfig({
  resolve: {
    alias: [
      { find: /^turnwise$/, replacement: `${dist}/index.js` },
      { find: /^turnwise\/(\w+)$/, replacement: `${dist}/$1.js` },
    ],
  },
  test: {
    include: ['test/**/*.test.ts'],
    // These install the package, which is slow: `npm run test:package`.
    exclude: ['test/package/**'],
    // Most tests wait on processes, so two at a time is quicker even on two cores.
    maxWorkers: Math.max(2, availableParallelism() - 1),
    testTimeout: 60_000,
    hookTimeout: 60_000,
    expect: { poll: { timeout: 20_000, interval: 10 } },
    server: { deps: { external: [/\/dist\//] } },
  },
})
