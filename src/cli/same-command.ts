import type { AgentFlags } from './flags.js'
import { shellWord } from './terminal-text.js'

const KEPT = [
  'agent',
  'model',
  'baseUrl',
  'api',
  'contextWindow',
  'maxOutputTokens',
  'store',
  'workspace',
  'sandbox',
  'network',
  'env',
  'readable',
  'deny',
  'ask',
] as const satisfies (keyof AgentFlags)[]

/** The command that goes on with a session, in the same folder and behind the same walls. It shows no secret. */
export function sameCommand(command: string, flags: AgentFlags, sessionId: string): string {
  const words = KEPT.flatMap((name) =>
    [flags[name] ?? []].flat().flatMap((value) => {
      const flag = `--${name.replace(/[A-Z]/g, (capital) => `-${capital.toLowerCase()}`)}`
      return value === true ? [flag] : [flag, withoutSecret(name, String(value))]
    }),
  )
  return ['turnwise', command, ...words, '--session', sessionId].map(shellWord).join(' ')
}

function withoutSecret(name: keyof AgentFlags, value: string): string {
  if (name === 'env') return value.replace(/=.*/s, '=...')
  if (name !== 'baseUrl' && name !== 'store') return value
  return value.includes('://') ? value.replace(/\/\/.*@/s, '//...@').replace(/\?.*/s, '?...') : value
}
