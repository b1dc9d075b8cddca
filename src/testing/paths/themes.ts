import type { MoveName } from './script.js'

/**
 * A part of the machine's behaviour, as the moves that may be made in it and how often.
 * All moves in every order would be millions of states, so each theme is searched whole by itself.
 */
export type Theme = Partial<Record<MoveName, number>>

const ANY = Number.POSITIVE_INFINITY

/** What carries a turn on. */
const ORDINARY: Theme = {
  'the user sends': 1,
  'the request is small': ANY,
  'the model answers': ANY,
  'a tool ends': ANY,
  'the tools stop': ANY,
  'the wait ends': ANY,
  'the compaction succeeds': ANY,
  'the result is synced': ANY,
}

/** Each of these is tried in every state of every theme, and ends its path. */
export const ENDINGS: MoveName[] = [
  'the user cancels',
  'the harness closes',
  'the session unloads and loads',
  'the process restarts',
  'the process restarts with no snapshot',
]

export const THEMES: Theme[] = (
  [
    { 'the user sends': 2, 'the user withdraws a message': 1, 'the model calls a tool': 1 },
    { 'the user steers': 1, 'the model calls a guarded tool': 1, 'the user approves': 1 },
    { 'the user interrupts': 1, 'the model calls two sandbox tools': 1 },
    { 'the model calls a tool': 1, 'the user cancels': 1, 'the harness closes': 1 },
    { 'the model calls two tools': 1, 'the harness closes': 1 },
    {
      'the model calls a safe tool': 1,
      'the model calls a guarded tool and another': 1,
      'the user approves': 1,
      'the user denies': 1,
    },
    { 'the model calls a guarded tool': 1, 'the user denies': 1 },
    {
      'the server is busy': 2,
      'the server refuses': 2,
      'onModelError retries': 1,
      'onModelError gives up': 1,
    },
    { 'the server is busy': 1, 'the app asks for a compaction': 1, 'measuring fails': 1 },
    {
      'the context overflows': 2,
      'the compaction fails': 2,
      'onModelError retries': 1,
      'onModelError gives up': 1,
    },
    { 'the request is over the limit': 2, 'the request is over the window': 2, 'the compaction fails': 1 },
    { 'the model answers past the limit': 1, 'the app compacts': 1, 'the compaction fails': 1 },
    { 'the context overflows': 1, 'the summary model is busy': 2 },
    { 'the reply is cut off': 3, 'the model spends the budget': 1 },
    { 'the model calls a sandbox tool': 7 },
    { 'the model repeats a call': 6 },
    { 'the process restarts': 5 },
    ...[
      { 'the request is over the limit': 1, 'the background summary fails': 1 },
      { 'the app changes the model': 1 },
      { 'the app compacts': 1 },
    ].map((twist) => ({
      'the user sends': 2,
      'the request is past the background line': 1,
      'the background summary is ready': 1,
      ...twist,
    })),
    {
      'the request is past the background line': 1,
      'the background summary is ready': 1,
      'the model calls a sandbox tool': 1,
      'the request is over the limit': 1,
    },
  ] satisfies Theme[]
).map((theme) => ({ ...ORDINARY, ...theme }))
