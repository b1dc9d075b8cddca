import { hash } from 'node:crypto'

/**
 * 128 bits that stand for a text, in a `uuid` column: an id may be too long for an index or a channel's name.
 * JSON keeps texts apart that differ only in a lone surrogate.
 */
export const digest = (text: string): string => hash('sha256', JSON.stringify(text)).slice(0, 32)
