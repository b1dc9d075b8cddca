// The mixed workload: two agents on one store, each with three sessions and a person who talks over it.
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { createHarness, defineAgent, defineTool } from 'turnwise'
import * as z from 'zod'
import { note, noted } from '../ledger.js'
import { seeded } from '../random.js'

const COMPACTION = {
  inline: { maxTokens: 5000 },
  background: { maxTokens: 5000, background: { atTokens: 3500 } },
}
const MODES = ['queue', 'queue', 'queue', 'queue', 'steer', 'steer', 'steer', 'interrupt']

function agentFor(name, { model, folder }, random) {
  const tool = (tool, options) =>
    defineTool({
      description: 'Appends to a file',
      input: z.object({ n: z.number() }),
      async execute({ n }, { callId }) {
        note(folder, 'runs', { tool, n, callId })
        await sleep(random.below(15))
        return `${n} ${'the '.repeat(random.below(500))}`
      },
      ...options,
    })
  return defineAgent({
    name,
    model,
    builtins: false,
    retry: { baseMs: 2 },
    compaction: COMPACTION[name],
    tools: {
      never: tool('never'),
      safe: tool('safe', { replay: 'safe' }),
      guarded: tool('guarded', { approval: true }),
    },
  })
}

export async function openApp(job) {
  const { folder, seed, life, store = join(folder, 'sessions.db') } = job
  const random = seeded(seed, 'app', life)
  const harnesses = []
  const sessions = []
  const close = () => Promise.all(harnesses.map((harness) => harness.close()))
  try {
    for (const name of Object.keys(COMPACTION)) {
      const harness = await createHarness({ agent: agentFor(name, job, random), store })
      harnesses.push(harness)
      await harness.resume()
      for (const number of [1, 2, 3]) sessions.push(await harness.open(`${name}-${number}`))
    }
  } catch (error) {
    await close()
    throw error
  }
  let messages = 0

  async function submit(session, { id, mode }) {
    await session.submit(id, { id, mode })
    note(folder, 'acknowledged', { id })
  }

  /** As a careful client does, with the same id. */
  async function resendUnacknowledged() {
    const acknowledged = new Set(noted(folder, 'acknowledged').map(({ id }) => id))
    for (const message of noted(folder, 'sent').filter(({ id }) => !acknowledged.has(id))) {
      await submit(
        sessions.find(({ id }) => id === message.session),
        message,
      )
    }
  }

  /** Sends one to three messages, with no wait for their answers. */
  async function talk(session) {
    for (let left = 1 + random.below(3); left > 0; left--) {
      const message = { session: session.id, id: `message ${life}.${++messages}`, mode: random.pick(MODES) }
      note(folder, 'sent', message)
      await submit(session, message)
      await sleep(random.below(40))
    }
  }

  /** Answers approvals until the session has nothing left to do. */
  async function settle(session) {
    for (
      let result = await session.settled();
      result?.status === 'waiting';
      result = await session.settled()
    ) {
      const { callId } = random.pick(result.approvals)
      // An answer that was not acknowledged may still stand, so a second one is the same.
      const approved = seeded(callId).chance(0.7)
      await session.answer(callId, { approved })
      note(folder, 'answers', { callId, approved })
    }
  }

  async function converse(rounds) {
    await resendUnacknowledged()
    const inOne = async (session) => {
      await settle(session)
      for (let round = 0; round < rounds; round++) await talk(session).then(() => settle(session))
    }
    await Promise.all(sessions.map(inOne))
  }
  return { sessions, converse, talk, settle, close }
}
