import * as z from 'zod'
import { clipMiddle } from '../../conversation/clip.js'
import { messageOf } from '../../conversation/errors.js'
import { scrub, secretsOf, splitCredentials } from '../../models/secrets.js'
import { withDeadline } from '../deadline.js'
import type { ToolContext } from '../define-tool.js'
import type { SearchResult } from './options.js'
import { plainText } from './plain-text.js'
import { readUpTo } from './read-up-to.js'
import { MOST_RESULTS, type SearchRequest, searchRequest } from './search-providers.js'

const MOST_ANSWER_BYTES = 5_000_000
const ownResults = z.array(z.object({ title: z.string(), url: z.string(), snippet: z.string().optional() }))

export async function search(query: string, { web, signal }: ToolContext): Promise<string> {
  const results = await withDeadline('The search', { ...web, signal }, async (limited) => {
    if (typeof web.search !== 'function') return ask(searchRequest(query, web.search), limited)
    const { data } = ownResults.safeParse(await web.search(query, { signal: limited }))
    if (!data) throw new Error('The function in web.search must give a list of { title, url, snippet }.')
    return data
  })
  const line = (text = '') => text.slice(0, 1000).replace(/\s+/g, ' ').trim()
  const shown = results
    .slice(0, MOST_RESULTS)
    .map(({ title, url, snippet }, index) =>
      `${index + 1}. ${line(title)}\n${line(url)}\n${line(snippet)}`.trim(),
    )
  return shown.join('\n\n') || 'No results. Try other words.'
}

async function ask(request: SearchRequest, signal: AbortSignal): Promise<SearchResult[]> {
  const { provider, body, results, advice } = request
  const { headers: login } = splitCredentials(request.url)
  const url = Object.assign(new URL(request.url), { username: '', password: '' })
  const headers = { accept: 'application/json', ...login, ...request.headers }
  try {
    // A redirect would carry the key along.
    const response = await fetch(url, {
      method: body ? 'POST' : 'GET',
      headers,
      body,
      signal,
      redirect: 'error',
    })
    const text = response.body ? (await readUpTo(response.body, MOST_ANSWER_BYTES)).bytes.toString() : ''
    if (!response.ok) {
      const said = clipMiddle(
        plainText(scrub(text.slice(0, 100_000), secretsOf({ headers }))),
        300,
        'It was long.',
      )
      throw new Error(
        `status ${response.status}. ${said} ${[401, 403, 422].includes(response.status) ? advice : ''}`,
      )
    }
    const { data } = results.safeParse(JSON.parse(text))
    if (!data) throw new Error('its answer holds no list of results.')
    return data
  } catch (error) {
    const { cause = error } = error as Error
    const reason = messageOf(cause) || (cause as NodeJS.ErrnoException).code
    throw new Error(scrub(`Search by ${provider} failed: ${reason}`.trim(), secretsOf({ headers })))
  }
}
