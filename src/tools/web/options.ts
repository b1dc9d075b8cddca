import * as z from 'zod'

/** One hit of a web search. */
export interface SearchResult {
  title: string
  url: string
  snippet?: string
}

/** An app's own search, for `web.search`. */
export type SearchFunction = (
  query: string,
  options: { signal: AbortSignal },
) => SearchResult[] | Promise<SearchResult[]>

/** Splits `host:port`, with the host spelled as a URL spells it. */
export function parseHost(entry: string): { hostname: string; port?: number } | undefined {
  const [, host, port] = /^([^\s/:@?#*[]+|\[[\da-f:.]+\])(?::(\d{1,5}))?$/i.exec(entry) ?? []
  if (!host || !URL.canParse(`http://${entry}`)) return undefined
  return { hostname: new URL(`http://${host}`).hostname, port: port ? Number(port) : undefined }
}

const provider = () => z.enum(['brave', 'tavily', 'searxng'])

export const DEFAULT_WEB = { allow: [], timeoutMs: 20_000, maxBytes: 5_000_000 }

export const webOptions = () =>
  z.strictObject({
    /** Private hosts that `web_fetch` may reach, as `host:port`, or `host` for every port. */
    allow: z.array(z.string().refine(parseHost, 'expected host:port, such as localhost:3000')).default([]),
    /** By default, the first provider whose variable is set. */
    search: z
      .union(
        [
          provider(),
          z.strictObject({
            provider: provider(),
            apiKey: z.string().optional(),
            url: z.url({ protocol: /^https?$/ }).optional(),
          }),
          z.custom<SearchFunction>((value) => typeof value === 'function'),
        ],
        "expected 'brave', 'tavily', 'searxng', { provider, apiKey, url } or a function",
      )
      .optional(),
    /** For one page with its redirects, or one search. */
    timeoutMs: z.int32().positive().default(DEFAULT_WEB.timeoutMs),
    /** The most that is read of a page, once it is decompressed. */
    maxBytes: z.int().positive().max(100_000_000).default(DEFAULT_WEB.maxBytes),
  })

export type WebSettings = z.output<ReturnType<typeof webOptions>>
