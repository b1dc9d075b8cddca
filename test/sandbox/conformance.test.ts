import { createSandbox } from 'turnwise'
import { sandboxConformance } from 'turnwise/testing'
import { describe, expect, test } from 'vitest'
import { scratch, walled } from './setup.js'

describe.each([...walled, 'host'])('%s', (backend) => {
  for (const { name, run } of sandboxConformance(() => createSandbox({ backend, workspace: scratch() })))
    test(name, run)
})

test('a back end that ignores ranges fails the suite', async () => {
  const cases = sandboxConformance(() => {
    const sandbox = createSandbox({ backend: 'host', workspace: scratch() })
    return { ...sandbox, readFile: (path) => sandbox.readFile(path) }
  })
  await expect(cases.find(({ name }) => name.includes('range')).run()).rejects.toThrow()
})
