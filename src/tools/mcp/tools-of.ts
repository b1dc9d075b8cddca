import { hash } from 'node:crypto'
import type { CallToolResult, Tool as ListedTool } from '@modelcontextprotocol/client'
import * as z from 'zod'
import { type Part, textOf } from '../../conversation/messages.js'
import { type Tool, toolContent } from '../define-tool.js'
import { imageType, MAX_IMAGE_BYTES } from '../files/image-type.js'
import type { McpSettings } from './options.js'

type Input = Record<string, unknown>
type Call = (tool: string, input: Input, signal: AbortSignal) => Promise<CallToolResult>

/** The server checks arguments against its own schema. */
const anyObject = z.looseObject({})

/** A server's tools as the agent's, in order of name. */
export function toolsOf(
  server: string,
  settings: McpSettings,
  listed: ListedTool[],
  call: Call,
): [string, Tool][] {
  const { approval, tools: wanted } = settings
  const byName = new Map(listed.map((tool) => [tool.name, tool]))
  // A misspelt name must not leave a tool without its approval.
  const unknown = [...(wanted ?? []), ...(Array.isArray(approval) ? approval : [])].find(
    (name) => !byName.has(name),
  )
  if (unknown !== undefined)
    throw new Error(`Its options name the tool ${unknown}, but it has only ${[...byName.keys()].join(', ')}.`)

  return [...byName.values()]
    .filter(
      ({ name, execution }) => (wanted?.includes(name) ?? true) && execution?.taskSupport !== 'required',
    )
    .sort((a, b) => (a.name < b.name ? -1 : 1))
    .map(({ name, title, description, inputSchema: { $schema: _, ...schema }, annotations = {} }) => {
      const tool: Tool<Input> = {
        description: description ?? title ?? name,
        input: anyObject,
        parameters: { properties: {}, ...schema } as Tool['parameters'],
        approval:
          typeof approval === 'function'
            ? (input, context) => approval({ tool: name, input, annotations }, context)
            : approval === true || (Array.isArray(approval) && approval.includes(name)),
        execute: async (input, { signal }) => resultOf(await call(name, input, signal)),
      }
      return [qualifiedName(server, name), tool]
    })
}

/** Providers take fewer names than MCP allows. The hash keeps apart those that would come out the same. */
function qualifiedName(server: string, tool: string): string {
  const name = `${server}__${tool}`
  if (/^[\w-]{1,64}$/.test(name)) return name
  return `${name.replace(/[^\w-]/g, '_').slice(0, 55)}_${hash('sha256', name).slice(0, 8)}`
}

function resultOf({ content = [], structuredContent, isError }: CallToolResult): unknown {
  const parts = content.map(partOf)
  const images = parts.filter((part) => part.type === 'image')
  const said = textOf(parts.filter((part) => part.type === 'text'))
  const text = said || (structuredContent === undefined ? '' : JSON.stringify(structuredContent))
  if (isError) throw new Error(text)
  if (images.length === 0) return text
  return toolContent(text ? [{ type: 'text', text }, ...images] : images)
}

function partOf(block: CallToolResult['content'][number]): Part {
  const says = (text: string): Part => ({ type: 'text', text })
  if (block.type === 'text') return says(block.text)
  if (block.type === 'resource_link')
    return says(`[${block.name}](${block.uri}) ${block.description ?? ''}`.trim())
  const item = block.type === 'resource' ? block.resource : block
  if ('text' in item) return says(`${item.uri}:\n${item.text}`)
  // An image that a provider refuses would fail every later request, so its bytes decide and not its label.
  const bytes = Buffer.from('blob' in item ? item.blob : item.data, 'base64')
  const mediaType = imageType(bytes)
  if (mediaType && bytes.length <= MAX_IMAGE_BYTES)
    return { type: 'image', mediaType, data: bytes.toString('base64') }
  return says(`[${bytes.length} bytes of ${item.mimeType ?? 'binary data'}, which cannot be shown]`)
}
