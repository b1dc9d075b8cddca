import * as z from 'zod'
import { keyFromEnvironment } from '../../models/providers.js'
import type { SearchResult, WebSettings } from './options.js'
import { plainText } from './plain-text.js'

export const MOST_RESULTS = 10

export interface SearchRequest {
  provider: string
  url: string
  headers: Record<string, string>
  body?: string
  results: z.ZodType<SearchResult[]>
  /** What to try when the provider refuses. */
  advice: string
}

const text = z.string().catch('')
const hits = z.array(z.object({ title: text, url: z.string(), description: text, content: text }))
const listedResults = z
  .object({ results: hits })
  .transform(({ results }) => results.map(({ title, url, content }) => ({ title, url, snippet: content })))

/** `setting` is the key, or for SearXNG the server's URL. */
const PROVIDERS = {
  brave: {
    variables: ['BRAVE_API_KEY', 'BRAVE_SEARCH_API_KEY'],
    request: (query: string, key: string, url = 'https://api.search.brave.com/res/v1/web/search') => ({
      url: withQuery(url, { q: query, count: `${MOST_RESULTS}` }),
      headers: { 'x-subscription-token': key },
      // With no hits there is no `web`. Titles and descriptions are HTML.
      results: z.object({ web: z.object({ results: hits }).optional() }).transform(({ web }) =>
        (web?.results ?? []).map((hit) => ({
          title: plainText(hit.title),
          url: hit.url,
          snippet: plainText(hit.description),
        })),
      ),
      advice: 'Check the API key.',
    }),
  },
  tavily: {
    variables: ['TAVILY_API_KEY'],
    request: (query: string, key: string, url = 'https://api.tavily.com/search') => ({
      url,
      headers: { authorization: `Bearer ${key}`, 'content-type': 'application/json' },
      body: JSON.stringify({ query, max_results: MOST_RESULTS }),
      results: listedResults,
      advice: 'Check the API key.',
    }),
  },
  searxng: {
    variables: ['SEARXNG_URL', 'SEARXNG_BASE_URL'],
    request: (query: string, server: string) => ({
      url: withQuery(server, { q: query, format: 'json' }, (path) =>
        path.replace(/(\/search)?\/*$/, '/search'),
      ),
      headers: {},
      results: listedResults,
      advice: "Check that the server's settings.yml lists json under search.formats.",
    }),
  },
}

function withQuery(address: string, query: Record<string, string>, toPath = (path: string) => path): string {
  if (!/^https?:/i.test(address) || !URL.canParse(address))
    throw new Error("The search server's URL must be a whole one, such as http://localhost:8080.")
  const url = new URL(address)
  url.pathname = toPath(url.pathname)
  for (const [name, value] of Object.entries(query)) url.searchParams.set(name, value)
  return url.href
}

type Name = keyof typeof PROVIDERS
type Choice = Exclude<WebSettings['search'], (...args: never[]) => unknown>

const fromEnvironment = (name: Name) => keyFromEnvironment(PROVIDERS[name].variables)

/** The request for a query, by the provider that the options or the environment name. */
export function searchRequest(query: string, choice: Choice): SearchRequest {
  const given = typeof choice === 'object' ? choice : { provider: choice }
  const {
    provider = (Object.keys(PROVIDERS) as Name[]).find(fromEnvironment),
    apiKey,
    url,
  } = { apiKey: undefined, url: undefined, ...given }
  if (!provider)
    throw new Error(
      'No search provider is set up. The user can set BRAVE_API_KEY (Brave), TAVILY_API_KEY (Tavily) or SEARXNG_URL (SearXNG), or the option web.search. Until then, use web_fetch on a URL that you know.',
    )
  const option = provider === 'searxng' ? 'url' : 'apiKey'
  // A key from the environment goes only to its provider's own address.
  const setting = { url, apiKey }[option] ?? (url ? undefined : fromEnvironment(provider))
  if (!setting)
    throw new Error(
      `Search by ${provider} needs ${url ? '' : `${PROVIDERS[provider].variables[0]} or `}web.search.${option}. Ask the user to set it.`,
    )
  return { provider, ...PROVIDERS[provider].request(query, setting, url) }
}
