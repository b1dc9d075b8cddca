import { join } from 'node:path'
import {
  createAgentSession,
  createExtensionRuntime,
  ModelRuntime,
  SessionManager,
  SettingsManager,
} from '@earendil-works/pi-coding-agent'
import { INSTRUCTIONS, TAG_SCHEMA, WINDOW } from '../subjects/setup.js'

const APIS = { chat: 'openai-completions', responses: 'openai-responses', anthropic: 'anthropic-messages' }

/** Discovers nothing on disk, which is pi's quickest set-up. */
function bareResources() {
  const extensions = { extensions: [], errors: [], runtime: createExtensionRuntime() }
  return {
    getExtensions: () => extensions,
    getSkills: () => ({ skills: [], diagnostics: [] }),
    getPrompts: () => ({ prompts: [], diagnostics: [] }),
    getThemes: () => ({ themes: [], diagnostics: [] }),
    getAgentsFiles: () => ({ agentsFiles: [] }),
    getSystemPrompt: () => INSTRUCTIONS,
    getSystemPromptSource() {},
    getAppendSystemPrompt: () => [],
    getAppendSystemPromptSources: () => [],
    extendResources() {},
    async reload() {},
  }
}

export async function start({ url, shape, tools, onText }) {
  const cwd = process.cwd()
  const modelRuntime = await ModelRuntime.create({
    authPath: join(cwd, 'auth.json'),
    modelsPath: null,
    refreshOnCreate: false,
  })
  const cost = { input: 0, output: 0, cacheRead: 0, cacheWrite: 0 }
  modelRuntime.registerProvider('mock', {
    baseUrl: url,
    apiKey: 'none',
    api: APIS[shape.api],
    models: [
      {
        id: 'mock',
        name: 'mock',
        reasoning: false,
        input: ['text', 'image'],
        cost,
        contextWindow: WINDOW,
        maxTokens: 100_000,
      },
    ],
  })
  const shared = {
    cwd,
    agentDir: cwd,
    modelRuntime,
    model: modelRuntime.getModel('mock', 'mock'),
    thinkingLevel: 'off',
    settingsManager: SettingsManager.inMemory({ cacheWarming: 'off', images: { autoResize: false } }),
    tools: tools.map(({ name }) => name),
    customTools: tools.map(({ name, description, run }) => ({
      name,
      label: name,
      description,
      parameters: TAG_SCHEMA,
      execute: async (_id, input) => ({ content: [{ type: 'text', text: await run(input) }], details: {} }),
    })),
  }

  async function turn(id, text, image) {
    const sessionManager = SessionManager.open(join(cwd, `${id}.jsonl`))
    const { session } = await createAgentSession({
      ...shared,
      sessionManager,
      resourceLoader: bareResources(),
    })
    session.subscribe(
      ({ assistantMessageEvent: event }) => event?.type === 'text_delta' && onText(event.delta),
    )
    await session.prompt(text, image && { images: [{ type: 'image', mimeType: 'image/png', data: image }] })
    session.dispose()
  }
  return { turn, close() {} }
}
