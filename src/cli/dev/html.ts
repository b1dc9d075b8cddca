import { randomUUID } from 'node:crypto'

export interface Page {
  title: string
  style: string
  script: string
  /** The script finds it as JSON in the element `#settings`. */
  settings: object
  /** What the page may load, as directives of a content security policy. All else is forbidden. */
  allow: string
}

const ICON = `data:image/svg+xml,${encodeURIComponent(
  '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 16 16"><circle cx="8" cy="8" r="5.5" fill="none" stroke="#4f5bd5" stroke-width="3" stroke-dasharray="27 8"/></svg>',
)}`

/** A page in one piece, so that the token in its address covers all of it. */
export function htmlResponse({ title, style, script, settings, allow }: Page): Response {
  const nonce = randomUUID()
  const html = `<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>${title}</title>
<link rel="icon" href="${ICON}">
<style nonce="${nonce}">${style}</style>
</head>
<body>
<div id="root"></div>
<script id="settings" type="application/json">${JSON.stringify(settings).replaceAll('<', '\\u003c')}</script>
<script nonce="${nonce}">${script}</script>
</body>
</html>`
  const own = `script-src 'nonce-${nonce}'; style-src 'nonce-${nonce}'; img-src data:`
  return new Response(html, {
    headers: {
      'content-type': 'text/html; charset=utf-8',
      'content-security-policy': `default-src 'none'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; ${own}; ${allow}`,
      'referrer-policy': 'no-referrer',
      'cache-control': 'no-store',
    },
  })
}
