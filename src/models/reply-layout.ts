import type { AssistantMessage, Json, ToolCall } from '../conversation/messages.js'

type Fields = { [name: string]: Json }

/**
 * One block of a reply. A provider wants its reasoning back in the place where it stood. The text and
 * the calls are in the message already, so their blocks hold only the provider's own fields.
 */
export type Block =
  { type: 'reasoning' | 'call'; fields: Fields } | { type: 'text'; length: number; fields: Fields }

export type FilledBlock = { fields: Fields } & (
  | { type: 'reasoning' }
  | { type: 'text'; text: string }
  | { type: 'call'; call: ToolCall }
)

/** The blocks to store with a reply, unless the message says it all. */
export const layoutToKeep = (blocks: Block[]): Block[] | undefined =>
  blocks.some(({ fields }) => Object.keys(fields).length > 0) ? blocks : undefined

/** A message as blocks, in the order in which `stateOwner` made them. Other providers get text, then calls. */
export function blocksOf(message: AssistantMessage, stateOwner: string): FilledBlock[] {
  const { content, toolCalls = [], providerState } = message
  const layout = providerState?.provider === stateOwner ? (providerState.data as Block[]) : []
  const calls = [...toolCalls]
  const blocks: FilledBlock[] = []
  let offset = 0
  const addText = (length: number, fields: Fields) => {
    const text = content.slice(offset, offset + length)
    offset += length
    if (text.trim()) blocks.push({ type: 'text', text, fields })
  }
  const addCall = (call: ToolCall | undefined, fields: Fields) =>
    call && blocks.push({ type: 'call', call, fields })

  for (const block of layout) {
    if (block.type === 'text') addText(block.length, block.fields)
    else if (block.type === 'call') addCall(calls.shift(), block.fields)
    else blocks.push({ type: 'reasoning', fields: block.fields })
  }
  addText(content.length, {})
  for (const call of calls) addCall(call, {})
  // Providers reject reasoning that leads to nothing.
  while (blocks.at(-1)?.type === 'reasoning') blocks.pop()
  return blocks
}
