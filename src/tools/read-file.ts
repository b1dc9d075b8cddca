import { StringDecoder } from 'node:string_decoder'
import * as z from 'zod'
import { defineTool, type ToolContext, toolContent } from './define-tool.js'
import { imageType, MAX_IMAGE_BYTES } from './files/image-type.js'
import { page } from './files/page.js'
import { asBuffer, MAX_FILE_BYTES, noteSeen, readStart } from './files/read-tracking.js'
import { BOM, decode, type Encoding, encodingOf } from './files/text-encoding.js'
import { outputRoom } from './output-room.js'

const PIECE_BYTES = 2 ** 19

async function* textOf(path: string, start: Buffer, encoding: Encoding, { sandbox, signal }: ToolContext) {
  // A piece may end in the middle of a UTF-8 character.
  const utf8 = new StringDecoder()
  const isWhole = start.length <= MAX_FILE_BYTES
  // Old Mac files end their lines with CR alone.
  const crOnly = isWhole && !start.includes('\n')
  for (let offset = 0; !isWhole || offset < start.length; offset += PIECE_BYTES) {
    signal.throwIfAborted()
    const inStart = isWhole || offset < MAX_FILE_BYTES
    const bytes = inStart
      ? start.subarray(offset, offset + PIECE_BYTES)
      : asBuffer(await sandbox.readFile(path, { offset, length: PIECE_BYTES }))
    if (bytes.length === 0) return
    const text = encoding === 'utf-8' ? utf8.write(bytes) : decode(bytes, encoding)
    const lines = crOnly ? text.replaceAll('\r', '\n') : text
    yield offset === 0 && lines.startsWith(BOM) ? lines.slice(1) : lines
  }
}

export const readFile = defineTool({
  description:
    'Read a text file, or view a PNG, JPEG, GIF or WebP image. Each line comes after its number and a tab. Read a file before you change it.',
  input: z.object({
    path: z.string().min(1).describe('Relative to the workspace'),
    offset: z.int().min(0).optional().describe('The first line to show, from 1'),
    limit: z.int().min(1).optional().describe('The most lines to show'),
    column: z.int().min(1).optional().describe('Where to go on in a clipped line'),
  }),
  replay: 'safe',
  sandbox: true,
  async execute({ path, offset, limit = Number.POSITIVE_INFINITY, column = 1 }, context) {
    const start = await readStart(path, context)
    const isWhole = start.length <= MAX_FILE_BYTES
    const mediaType = imageType(start)
    const encoding = encodingOf(start, !isWhole)
    const seen = <Result>(result: Result) => {
      if (isWhole) noteSeen(path, start, context)
      return result
    }
    if (mediaType) {
      if (start.length > MAX_IMAGE_BYTES)
        throw new Error(`${path} is an image over 3.75 MB. Make a smaller copy with bash.`)
      return seen(toolContent([{ type: 'image', mediaType, data: start.toString('base64') }]))
    }
    if (decode(start.subarray(0, 8192), encoding).includes('\0'))
      throw new Error(
        `${path} is binary, or UTF-16 with no BOM. Look at it with bash, for example with od or iconv.`,
      )
    const request = { offset: offset || 1, limit, column }
    const lines = await page(textOf(path, start, encoding, context), request, outputRoom(context.outputLimit))
    return seen(encoding === 'latin1' ? `${lines}\n[The file is not UTF-8. It is shown as Latin-1.]` : lines)
  },
})
