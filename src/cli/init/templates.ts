/** The files of a new agent, by path. */
export const agentFiles = (model: string): Record<string, string> => ({
  'agent.ts': `import { defineAgent } from 'turnwise'

// instructions.md, tools/ and skills/ are added to what is set here.
export default defineAgent({
  model: '${model.replace(/['\\]/g, '\\$&')}',
})
`,

  'instructions.md': `You are a careful assistant. Use your tools to check what you can, and answer briefly.
`,

  'tools/count_words.ts': `import { defineTool } from 'turnwise'
import * as z from 'zod'

// The file's name is the tool's name.
export default defineTool({
  description: 'Count the words in a text.',
  input: z.object({ text: z.string() }),
  replay: 'safe',
  execute: ({ text }) => text.split(/\\s+/).filter(Boolean).length,
})
`,

  'skills/release-notes/SKILL.md': `---
name: release-notes
description: Write release notes from the git history. Use when asked for release notes or a changelog.
---

1. List the commits since the last tag.
2. Keep those that a user would notice, and group them as Added, Changed and Fixed.
3. Write one plain sentence for each.
`,

  'agent.test.mjs': `import assert from 'node:assert/strict'
import { test } from 'node:test'
import { fileURLToPath } from 'node:url'
import { createHarness, loadAgent } from 'turnwise'
import { calls, says, scriptedModel } from 'turnwise/testing'

test('the agent counts words with its tool', async (t) => {
  // The model follows this script, so the test needs no key and no network.
  const model = scriptedModel([calls('count_words', { text: 'one two three' }), says('Three words.')])
  const agent = await loadAgent(fileURLToPath(new URL('.', import.meta.url)), { model })
  const harness = await createHarness({ agent, store: ':memory:' })
  t.after(() => harness.close())

  const session = await harness.open('test')
  const result = await session.send('How many words are in "one two three"?')

  assert.equal(result.status, 'completed', result.error?.message)
  assert.equal(model.requests[1].messages.at(-1).content, '3')
})
`,
})

/** Written only where the folder has none, and turnwise is not installed. */
export const packageJson = (source: string): string =>
  `${JSON.stringify(
    {
      private: true,
      type: 'module',
      scripts: { test: 'node --test' },
      dependencies: { turnwise: source, zod: '^4' },
    },
    null,
    2,
  )}\n`
