import type { PageSettings } from '../src/cli/dev/page-settings.js'
import { createClient } from '../src/client/index.js'

export const settings: PageSettings = JSON.parse(document.getElementById('settings')?.textContent ?? '')

export const client = createClient({
  url: location.origin,
  token: new URLSearchParams(location.search).get('token') ?? '',
  retryMs: 2000,
})
