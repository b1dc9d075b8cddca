import { readFileSync } from 'node:fs'
import { defineAgent, defineTool } from 'turnwise'
import { turnMachine } from 'turnwise/machine'
import { playPath, scriptedModel, turnPath, turnPaths, turnTransitions } from 'turnwise/testing'
import { expect, test } from 'vitest'
import * as z from 'zod'
import { tempStore } from '../support/agent.ts'

const paths = turnPaths()
const agent = defineAgent({ model: scriptedModel([]), builtins: false })
const steps = paths.flatMap((path) => path.steps)

test('the paths take every transition of the machine, and enter every state', () => {
  const taken = new Set(steps.flatMap(({ transitions }) => transitions))
  expect(turnTransitions().filter((name) => !taken.has(name))).toEqual([])

  const regions = Object.values(turnMachine.states)
  const declared = [...regions, ...regions.flatMap(({ states }) => Object.values(states))].flatMap(
    (state) => [...[...state.transitions.values()].flat(), ...(state.always ?? [])],
  )
  expect(taken.size).toBe(declared.length)
  const entered = new Set([...taken].map((name) => name.split('→ ')[1]))
  expect(regions.flatMap(({ states }) => Object.keys(states)).filter((state) => !entered.has(state))).toEqual(
    [],
  )
})

let crashPoints = 0

test.each(paths.map((path) => [path.name, path]))('%s', async (_, path) => {
  const played = await playPath(path, { agent, crashes: true })
  crashPoints += played.crashPoints
})

test('the docs give the numbers of transitions, paths and crash points', () => {
  const docs = readFileSync(new URL('../../docs/testing.md', import.meta.url), 'utf8')
  const [transitions, pathCount, points] =
    /all (\d+) transitions.*?(\d+) paths.*?about ([\d,]+) crash points/s.exec(docs).slice(1)
  expect([Number(transitions), Number(pathCount)]).toEqual([turnTransitions().length, paths.length])
  // Two records may or may not share a commit, so the last number varies a little.
  expect(crashPoints / Number(points.replace(',', ''))).toBeCloseTo(1, 1)
})

test("a path runs the user's own agent, tools and assertions, on a store on disk", async () => {
  const deployed = []
  const deploy = defineTool({
    description: 'Deploy a branch',
    input: z.object({ branch: z.string() }),
    approval: ({ branch }) => branch === 'main',
    execute: ({ branch }) => deployed.push(branch),
  })
  const own = defineAgent({ model: 'openai/gpt-5', instructions: 'You ship.', tools: { deploy } })
  const moments = []
  const path = turnPath(
    'the user sends, the request is small, the model calls a guarded tool, the user approves',
  )
  const options = { agent: own, calls: { deploy: { branch: 'main' } }, store: tempStore() }
  await playPath(path, {
    ...options,
    check: ({ step, runs, requests }) => moments.push([step?.state.turn, runs.length, requests[0]]),
  })

  expect(moments.map(([state, runs]) => `${state} ${runs}`)).toEqual([
    'preparing 0',
    'callingModel 0',
    'awaitingApproval 0',
    'dispatchingTools 1',
    'undefined 1',
  ])
  expect([deployed, moments[0][2].messages[0].content]).toEqual([
    ['main'],
    expect.stringContaining('You ship.'),
  ])
  expect((await playPath(path, { ...options, crashes: true })).crashPoints).toBeGreaterThan(4)
})

test('a failure tells the path as a story, with the line that replays it', async () => {
  const name = 'the user sends, the request is small, the server is busy, the wait ends'
  const check = ({ step }) => expect(step.state.turn, 'It must not retry').not.toBe('retrying')
  const { message } = await playPath(turnPath(name), { agent, check }).catch((error) => error)
  expect(message).toMatch(/^It must not retry/)
  expect(message).toContain('  2. the request is small → callingModel\n✗ 3. the server is busy → retrying\n')
  expect(message).toContain(`playPath(turnPath("${name}"), options)`)
  expect(() => turnPath('the user sends, a tool ends')).toThrow(
    'Move 2 of the path, "a tool ends", cannot be made',
  )
})
