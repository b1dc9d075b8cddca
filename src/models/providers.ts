/** A wire protocol that turnwise speaks itself. */
export type Api = 'chat' | 'responses' | 'anthropic'

/** Where a Chat Completions server departs from the common form. */
export interface Dialect {
  /** The output cap is called `max_completion_tokens`. */
  maxCompletionTokens?: true
  /** It reports usage unasked, and rejects `stream_options`. */
  noStreamOptions?: true
  /** A call's id must be nine letters or digits. */
  shortCallIds?: true
  /** A user message may follow only an assistant message. */
  strictTurnOrder?: true
  /** It streams reasoning, but does not take it back. */
  dropsReasoning?: true
  /** It wants `reasoning_content` in every reply, even one that another provider made. */
  needsReasoning?: true
  /** It wants a thought signature on every step's first call, even one that another provider made. */
  needsSignature?: true
  /** Claude's prompts are cached only on request. */
  asksClaudeToCache?: true
  /** A JSON Schema for the answer works beside tools. */
  nativeSchema?: true
}

export interface Provider {
  baseURL: string
  api: Api
  /** Where its key is looked for, in order. A local server has none. */
  keyVariables: readonly string[]
  /** Its name in the catalog. A local server has none. */
  catalogId?: string
  dialect?: Dialect
}

export const PROVIDERS: Readonly<Record<string, Provider>> = {
  openai: {
    baseURL: 'https://api.openai.com/v1',
    api: 'responses',
    keyVariables: ['OPENAI_API_KEY'],
    catalogId: 'openai',
    dialect: { maxCompletionTokens: true, nativeSchema: true },
  },
  anthropic: {
    baseURL: 'https://api.anthropic.com/v1',
    api: 'anthropic',
    keyVariables: ['ANTHROPIC_API_KEY'],
    catalogId: 'anthropic',
  },
  google: {
    baseURL: 'https://generativelanguage.googleapis.com/v1beta/openai',
    api: 'chat',
    keyVariables: ['GEMINI_API_KEY', 'GOOGLE_GENERATIVE_AI_API_KEY', 'GOOGLE_API_KEY'],
    catalogId: 'google',
    dialect: { needsSignature: true },
  },
  openrouter: {
    baseURL: 'https://openrouter.ai/api/v1',
    api: 'chat',
    keyVariables: ['OPENROUTER_API_KEY'],
    catalogId: 'openrouter',
    dialect: { asksClaudeToCache: true },
  },
  groq: {
    baseURL: 'https://api.groq.com/openai/v1',
    api: 'chat',
    keyVariables: ['GROQ_API_KEY'],
    catalogId: 'groq',
    dialect: { maxCompletionTokens: true, dropsReasoning: true },
  },
  mistral: {
    baseURL: 'https://api.mistral.ai/v1',
    api: 'chat',
    keyVariables: ['MISTRAL_API_KEY'],
    catalogId: 'mistral',
    dialect: { noStreamOptions: true, shortCallIds: true, strictTurnOrder: true, dropsReasoning: true },
  },
  deepseek: {
    baseURL: 'https://api.deepseek.com/v1',
    api: 'chat',
    keyVariables: ['DEEPSEEK_API_KEY'],
    catalogId: 'deepseek',
    dialect: { needsReasoning: true },
  },
  xai: { baseURL: 'https://api.x.ai/v1', api: 'chat', keyVariables: ['XAI_API_KEY'], catalogId: 'x-ai' },
  ollama: { baseURL: 'http://127.0.0.1:11434/v1', api: 'chat', keyVariables: [] },
}

/** Splits `'provider/id'`. The id may hold slashes of its own. */
export function findProvider(fullId: string): (Provider & { name: string; modelId: string }) | undefined {
  const [name = '', ...rest] = fullId.split('/')
  const provider = Object.hasOwn(PROVIDERS, name) ? PROVIDERS[name] : undefined
  const modelId = rest.join('/')
  return provider && modelId ? { ...provider, name, modelId } : undefined
}

export const keyFromEnvironment = (variables: readonly string[]): string | undefined =>
  variables.map((name) => process.env[name]?.trim()).find(Boolean)
