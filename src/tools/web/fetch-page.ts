import sniffEncoding from 'html-encoding-sniffer'
import { clipMiddle, firstBytes } from '../../conversation/clip.js'
import { messageOf } from '../../conversation/errors.js'
import { withDeadline } from '../deadline.js'
import { type OutputLimit, type ToolContext, toolContent } from '../define-tool.js'
import { imageType, MAX_IMAGE_BYTES } from '../files/image-type.js'
import { outputRoom } from '../output-room.js'
import { type Download, download } from './download.js'
import { readable } from './markdown.js'
import { plainText } from './plain-text.js'

/** Each session's latest long page, so that its parts fit together and it is fetched once. */
const longPages = new WeakMap<object, { key: string; text: string }>()

export async function fetchPage(
  { url, offset = 0, format = 'main' }: { url: string; offset?: number; format?: 'main' | 'text' | 'source' },
  { web, signal, sandbox: session, outputLimit }: ToolContext,
): Promise<unknown> {
  const key = `${format} ${url}`
  const known = longPages.get(session)
  if (offset > 0 && known?.key === key) return partOf(known.text, offset, outputLimit).shown
  if (!URL.canParse(url))
    throw new Error('That is not a URL. Give a whole one, such as https://example.com/page.')

  const page = await withDeadline('It', { ...web, signal }, (limited) =>
    download(new URL(url), web, limited),
  ).catch((error) => Promise.reject(new Error(`Could not fetch ${url}: ${messageOf(error) || error.code}`)))
  if (page.status >= 400) {
    const said = clipMiddle(plainText(decode(page).slice(0, 100_000)), 1000, 'It was long.')
    throw new Error(`${page.url} answered with status ${page.status}. ${said}`.trim())
  }
  const mediaType = imageType(page.bytes)
  if (mediaType && !page.isCut && page.bytes.length <= MAX_IMAGE_BYTES)
    return toolContent([{ type: 'image', mediaType, data: page.bytes.toString('base64') }])

  const source = decode(page)
  if (mediaType || source.startsWith('%PDF-') || source.slice(0, 8192).includes('\0'))
    throw new Error(
      `${page.url} is ${page.contentType || 'binary'}, which cannot be shown. Look for a text or HTML version.`,
    )
  const text = [
    page.url.href !== new URL(url).href && `[Redirected to ${page.url}]`,
    page.isCut && `[The page is too large. Only its first ${web.maxBytes} bytes were read.]`,
    isHtml(page) && format !== 'source'
      ? (await readable(source, page.url, format, signal)) || NO_TEXT
      : source,
  ]
    .filter(Boolean)
    .join('\n')
  const { shown, hasMore } = partOf(text, offset, outputLimit)
  if (hasMore) longPages.set(session, { key, text })
  return shown
}

const NO_TEXT = "[The page has no text. It may need JavaScript; format: 'source' shows its HTML.]"

function isHtml({ contentType, bytes }: Download): boolean {
  if (contentType) return /^(text\/html|application\/xhtml)/i.test(contentType)
  return /^\s*<(!doctype html|html)/i.test(bytes.toString('utf8', 0, 200))
}

function decode(page: Download): string {
  const { contentType, bytes } = page
  const declared =
    /charset\s*=\s*["']?([\w:.-]+)/i.exec(contentType) ??
    /^<\?xml[^>]*encoding=["']([\w-]+)/.exec(bytes.toString('latin1', 0, 200))
  // In anything but HTML a <meta> tag is only text, so the sniffer sees no more than a BOM.
  const encoding = sniffEncoding(isHtml(page) ? bytes : bytes.subarray(0, 3), {
    transportLayerEncodingLabel: declared?.[1],
    defaultEncoding: 'utf-8',
  })
  // Without `stream`, Node 20 takes windows-1252 for Latin-1.
  return new TextDecoder(encoding).decode(bytes, { stream: true })
}

function partOf(text: string, offset: number, limit: OutputLimit): { shown: string; hasMore: boolean } {
  if (offset > text.length)
    throw new Error(`The page has only ${text.length} characters. Use a lower offset.`)
  const { bytes, lines } = outputRoom(limit)
  const part = firstBytes(text.slice(offset, offset + bytes), bytes)
    .split('\n', lines)
    .join('\n')
  const end = offset + part.length
  if (end === text.length) return { shown: part, hasMore: false }
  const notice = `[Characters ${offset} to ${end} of ${text.length}. For more, call web_fetch with offset: ${end}.]`
  return { shown: `${part}\n${notice}`, hasMore: true }
}
