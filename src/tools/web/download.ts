import { get as getHttp, type IncomingMessage } from 'node:http'
import { get as getHttps } from 'node:https'
import { pipeline, type Readable } from 'node:stream'
import { createBrotliDecompress, createUnzip } from 'node:zlib'
import { guardedLookup } from './address-guard.js'
import type { WebSettings } from './options.js'
import { readUpTo } from './read-up-to.js'

const MOST_REDIRECTS = 10
const REDIRECTS = [301, 302, 303, 307, 308]
const HEADERS = {
  'user-agent': 'Mozilla/5.0 (compatible; turnwise)',
  accept: 'text/markdown, text/html;q=0.9, */*;q=0.8',
  'accept-encoding': 'gzip, br',
}

export interface Download {
  /** Where the redirects ended. */
  url: URL
  status: number
  contentType: string
  bytes: Buffer
  /** The body went on past `maxBytes`. */
  isCut: boolean
}

/** Gets a URL, checking each hop before it connects. */
export async function download(start: URL, web: WebSettings, signal: AbortSignal): Promise<Download> {
  let url = start
  for (let hops = 0; hops <= MOST_REDIRECTS; hops++) {
    const response = await request(url, web, signal)
    try {
      const { statusCode: status = 0, headers } = response
      if (!REDIRECTS.includes(status) || !headers.location) {
        const body = await readUpTo(decompressed(response), web.maxBytes)
        return { url, status, contentType: headers['content-type'] ?? '', ...body }
      }
      // Node reads a header as Latin-1, and servers write this one as UTF-8.
      url = new URL(Buffer.from(headers.location, 'latin1').toString(), url)
    } finally {
      response.destroy()
    }
  }
  throw new Error(`It redirects more than ${MOST_REDIRECTS} times.`)
}

function request(url: URL, { allow }: WebSettings, signal: AbortSignal): Promise<IncomingMessage> {
  const get = url.protocol === 'https:' ? getHttps : getHttp
  // With no agent, no socket is reused that another agent's `allow` opened.
  const options = { lookup: guardedLookup(url, allow), agent: false, headers: HEADERS, signal }
  return new Promise((resolve, reject) => get(url, options, resolve).on('error', reject))
}

function decompressed(response: IncomingMessage): Readable {
  const encoding = response.headers['content-encoding'] ?? ''
  const isEmpty = response.statusCode === 204 || response.headers['content-length'] === '0'
  if (isEmpty || !/gzip|deflate|br/i.test(encoding)) return response
  // An error reaches the reader of the last stream.
  return pipeline(response, /br/i.test(encoding) ? createBrotliDecompress() : createUnzip(), () => {})
}
