import { readFileSync } from 'node:fs'
import { turnMachine } from 'turnwise'
import { expect, test } from 'vitest'
import { createMachine } from 'xstate'
import { outlineOf } from '../../src/cli/machine/outline.js'
import { layOut } from '../../visualizer/chart/layout.js'
import { turnwise } from '../cli/command.js'

const print = async (...args) => (await turnwise(['machine', ...args])).stdout
const definition = JSON.parse(JSON.stringify(turnMachine.config))

test('the source is one createMachine call that XState takes, with the whole definition in it', async () => {
  const [imports, call] = (await print()).split('\n\nexport const turnMachine = ')
  expect(imports).toBe("import { createMachine } from 'xstate'")
  const machine = new Function('createMachine', `return ${call}`)(createMachine)
  expect(machine.config).toEqual(definition)
  expect(outlineOf(machine)).toEqual(outlineOf(turnMachine))
})

test('the JSON is the definition, the diagram has every state, and another format is refused', async () => {
  expect(JSON.parse(await print('--format', 'json'))).toEqual(definition)
  const diagram = await print('--format', 'mermaid')
  for (const { name } of outlineOf(turnMachine).flatMap(({ states }) => states))
    expect(diagram).toContain(`--> ${name}`)
  expect(await turnwise(['machine', '--format', 'png'])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('mermaid'),
  })
})

test("the README's diagram is current (if not: npm run readme:chart)", async () => {
  const readme = readFileSync(new URL('../../README.md', import.meta.url), 'utf8').replaceAll('\r\n', '\n')
  expect(readme).toContain(
    `<!-- chart -->\n\`\`\`mermaid\n${await print('--format', 'mermaid')}\`\`\`\n<!-- /chart -->`,
  )
})

test('the layout follows a change to the machine, and each link runs from its source to its target', async () => {
  const changed = structuredClone(definition)
  changed.states.turn.states.paused = { on: { wake: 'idle' } }
  changed.states.turn.states.retrying.on.pause = 'paused'
  const { states, links } = await layOut(outlineOf(createMachine(changed))[0], 'DOWN')
  expect(links.map(({ from, to }) => `${from} ${to}`)).toEqual(
    expect.arrayContaining(['retrying paused', 'paused idle']),
  )
  const stateAt = (point) =>
    states.find(
      ({ x, y, width, height }) =>
        point.x >= x && point.x <= x + width && Math.abs(point.y - y - height / 2) <= height / 2 + 1,
    )?.name
  for (const { from, to, points } of links)
    expect([stateAt(points[0]), stateAt(points.at(-1))]).toEqual([from, to])
})
