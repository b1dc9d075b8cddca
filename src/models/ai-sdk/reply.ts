import type {
  LanguageModelV2StreamPart,
  LanguageModelV3StreamPart,
  SharedV3ProviderMetadata,
} from '@ai-sdk/provider'
import type { Listener, WireReply } from '../protocol.js'
import { type Block, layoutToKeep } from '../reply-layout.js'
import { reportedUsage, tokenCount } from '../reported-usage.js'
import { serverErrorOf } from './errors.js'

export type StreamPart = LanguageModelV3StreamPart | LanguageModelV2StreamPart
type Finish = Extract<StreamPart, { type: 'finish' }>

interface Draft {
  type: Block['type']
  text: string
  name?: string
  id?: string
  metadata?: SharedV3ProviderMetadata
}

/** Builds a reply from the parts of an AI SDK stream. */
export class PartReader {
  readonly #drafts: Draft[] = []
  /** A block's id is free again once it has ended. */
  readonly #open = new Map<string, Draft>()
  #finish: Finish | undefined

  constructor(private readonly listener: Listener) {}

  read(part: StreamPart): void {
    this.listener.alive()
    switch (part.type) {
      case 'text-start':
      case 'text-delta':
      case 'text-end':
      case 'reasoning-start':
      case 'reasoning-delta':
      case 'reasoning-end': {
        const type = part.type.startsWith('text') ? 'text' : 'reasoning'
        const draft = this.#draft(type, part.id, part.providerMetadata)
        if ('delta' in part && part.delta) {
          draft.text += part.delta
          this.listener[type](part.delta)
        }
        if (part.type.endsWith('end')) this.#open.delete(type + part.id)
        break
      }
      case 'tool-input-delta':
        this.listener.progress()
        break
      case 'tool-call':
        if (part.providerExecuted) break
        this.#drafts.push({
          type: 'call',
          text: part.input,
          name: part.toolName,
          id: part.toolCallId,
          metadata: part.providerMetadata,
        })
        this.listener.progress()
        break
      case 'finish':
        this.#finish = part
        break
      case 'error':
        throw serverErrorOf(part.error)
    }
  }

  reply(): WireReply {
    const ofType = (type: Draft['type']) => this.#drafts.filter((draft) => draft.type === type)
    return {
      text: ofType('text')
        .map(({ text }) => text)
        .join(''),
      calls: ofType('call').map(({ name = '', text }) => ({ name, arguments: text })),
      finish: this.#finish && finishOf(this.#finish),
      usage: this.#finish && usageOf(this.#finish),
      state: layoutToKeep(this.#drafts.map(blockOf)),
    }
  }

  #draft(type: Draft['type'], id: string, metadata: SharedV3ProviderMetadata | undefined): Draft {
    let draft = this.#open.get(type + id)
    if (!draft) {
      draft = { type, text: '' }
      this.#open.set(type + id, draft)
      this.#drafts.push(draft)
    }
    for (const provider in metadata) {
      draft.metadata = {
        ...draft.metadata,
        [provider]: { ...draft.metadata?.[provider], ...metadata[provider] },
      }
    }
    return draft
  }
}

function blockOf({ type, text, id = '', metadata }: Draft): Block {
  // Metadata may hold `undefined`, which the log would drop: a reopened session must send the same.
  const fields = metadata
    ? { providerOptions: JSON.parse(JSON.stringify(metadata)) }
    : ({} as Block['fields'])
  if (type === 'text') return { type, length: text.length, fields }
  if (type === 'reasoning') return { type, fields: { ...fields, text } }
  // A call that the server has stored is sent by reference, so its result must use the server's id.
  const isStored = Object.values(metadata ?? {}).some((values) => values.itemId)
  return { type, fields: isStored ? { ...fields, toolCallId: id } : fields }
}

function finishOf({ finishReason }: Finish): WireReply['finish'] {
  const { unified, raw } =
    typeof finishReason === 'string' ? { unified: finishReason, raw: 'given' } : finishReason
  if (unified === 'length') return 'length'
  if (unified === 'content-filter') return 'refused'
  // Providers also send a `finish` part when the stream merely breaks off, with no reason in it.
  return unified === 'stop' || unified === 'tool-calls' || (unified === 'other' && raw)
    ? 'complete'
    : undefined
}

function usageOf({ usage, providerMetadata }: Finish) {
  const { inputTokens: input, outputTokens: output } = usage ?? {}
  if (typeof input === 'object' && typeof output === 'object') {
    return reportedUsage({
      inputTokens: input.total,
      outputTokens: output.total,
      cachedTokens: input.cacheRead,
      cacheWriteTokens: input.cacheWrite,
      reasoningTokens: output.reasoning,
    })
  }
  // In version 2 of the interface, Anthropic's input leaves out what was cached.
  const { cachedInputTokens, reasoningTokens } = (usage ?? {}) as Record<string, unknown>
  const anthropic = providerMetadata?.anthropic
  const cacheWriteTokens = tokenCount(anthropic?.cacheCreationInputTokens)
  const inputTokens = tokenCount(input) + (anthropic ? tokenCount(cachedInputTokens) + cacheWriteTokens : 0)
  return reportedUsage({
    inputTokens,
    outputTokens: output,
    cachedTokens: cachedInputTokens,
    cacheWriteTokens,
    reasoningTokens,
  })
}
