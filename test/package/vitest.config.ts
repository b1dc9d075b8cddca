import { defineConfig } from 'vitest/config'
import base from '../../vitest.config.js'

const MINUTES = 60_000

export default defineConfig({
  ...base,
  test: {
    ...base.test,
    include: ['test/package/*.test.ts'],
    exclude: [],
    globalSetup: 'test/package/pack.ts',
    testTimeout: 15 * MINUTES,
    hookTimeout: 15 * MINUTES,
  },
})
