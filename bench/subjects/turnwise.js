import { createHarness } from 'turnwise'
import { benchAgent, complete } from './agent.js'

export async function start({ store, onText, ...setup }) {
  const harness = await createHarness({ agent: benchAgent(setup), store })
  return {
    async turn(id, text, image) {
      const session = await harness.open(id)
      session.events$.subscribe((event) => event.type === 'text.delta' && onText(event.text))
      const picture = { type: 'image', mediaType: 'image/png', data: image }
      await complete(session, image ? [{ type: 'text', text }, picture] : text)
    },
    close: () => harness.close(),
  }
}
