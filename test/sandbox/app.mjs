// An app of its own, for tests that kill it, measure it or run it as another user. It prints each tool result.
const { entry, testing, agent, steps } = JSON.parse(process.argv[2])
const { createHarness, defineAgent } = await import(entry)
const { calls, scriptedModel } = await import(testing)

const model = scriptedModel([...steps.map(([name, input]) => calls(name, input)), 'Done.'], {
  contextWindow: 2_000_000,
})
const harness = await createHarness({ agent: defineAgent({ model, ...agent }), store: ':memory:' })
await (await harness.open('app')).send('Go.')
await harness.close()
const results = model.turnRequests.at(-1).messages.filter(({ role }) => role === 'tool')
console.log(
  JSON.stringify({
    results: results.map(({ content }) => content),
    peakMb: process.resourceUsage().maxRSS / 1024,
  }),
)
