import { isSameSecret } from '../../server/secret.js'

const LOOPBACK_HOST = /^(127\.0\.0\.1|localhost|\[::1\])(:\d+)?$/i

/** Refuses other sites' pages, and names that were rebound to loopback. Any port will do, so a tunnel works. */
export function refuseStranger(host = '', origin?: string | null): Response | undefined {
  if (!LOOPBACK_HOST.test(host)) return refusal(403, 'This server answers only to 127.0.0.1 and localhost.')
  if (typeof origin === 'string' && origin !== `http://${host.toLowerCase()}`)
    return refusal(403, "This server takes no request from another site's page.")
  return undefined
}

/** For what a browser opens by its address, and so cannot send a header with. */
export function refuseWrongToken(url: string, token: string): Response | undefined {
  const given = new URLSearchParams(url.split('?')[1]).get('token') ?? ''
  if (isSameSecret(given, token)) return undefined
  return refusal(
    401,
    'The token is missing or out of date. Open the whole address that turnwise dev printed.',
  )
}

const refusal = (status: number, text: string) => new Response(text, { status })
