import { hash } from 'node:crypto'

const digest = (label: string, json: string): string => hash('sha1', label + json, 'base64url')

/** JSON that opens only under the same label, and only if it is undamaged. For what the log can rebuild. */
export function seal(label: string, value: unknown): string {
  const json = JSON.stringify(value)
  return `${digest(label, json)} ${json}`
}

export function openSealed<Value>(label: string, sealed: string | undefined): Value | undefined {
  if (typeof sealed !== 'string') return undefined
  const json = sealed.slice(sealed.indexOf(' ') + 1)
  return sealed.startsWith(`${digest(label, json)} `) ? JSON.parse(json) : undefined
}
