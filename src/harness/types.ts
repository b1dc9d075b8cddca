import type { Observable } from 'rxjs'
import type { ActorRefFrom } from 'xstate'
import type { Agent } from '../agent/define-agent.js'
import type { SessionEvent, StoredEvent } from '../conversation/events.js'
import type { Content, Message, Meta } from '../conversation/messages.js'
import type { ModelRef } from '../conversation/model-ref.js'
import type { AppRecord, CompactionReport, SendMode, TurnResult } from '../conversation/records.js'
import type { TranscriptPage } from '../conversation/transcript.js'
import type { SessionView } from '../conversation/view.js'
import type { ViewStore } from '../conversation/view-store.js'
import type { turnMachine } from '../machines/turn.js'
import type { ModelSpec } from '../models/spec.js'
import type { ListQuery, SessionInfo, SessionList } from '../persistence/store.js'

/** A session at one moment, as plain JSON. Follow it with `events({ after: view.seq })`. */
export interface SessionState {
  info: SessionInfo
  view: SessionView
  model: ModelRef
  /** The lines, in tokens, at which the context is compacted. */
  budget: { window: number; limit: number; backgroundAt?: number }
  /** The latest turn's result, or `'waiting'`. */
  result?: TurnResult
}

/** Reads a session. It runs nothing and takes no ownership. */
export interface SessionReader {
  readonly id: string
  readonly meta: Meta
  /** What the store knows of it now. It reads no record. */
  info(): Promise<SessionInfo>
  /** Every message ever, with no summary. */
  transcript(): Promise<Message[]>
  /** About `limit` messages: a page ends between steps. `after` is 0, or the `next` of the page before. */
  transcriptPage(options?: { after?: number; limit?: number }): Promise<TranscriptPage>
  /** What the model would get now, or as of the record `at`. */
  context(options?: { at?: number }): Promise<Message[]>
  state(): Promise<SessionState>
  /** Stored events after a `seq`: all of them, or the first `limit`. */
  records(options?: { after?: number; limit?: number }): Promise<StoredEvent[]>
  /** Stored events after a `seq` (0 by default), then the reply so far, then live events, until `signal` or `close()`. */
  events(options?: { after?: number; signal?: AbortSignal }): AsyncIterable<SessionEvent>
}

/** The second argument of `send` and `submit`. */
export interface SendOptions {
  /** Sending an id again joins that message's turn, and runs nothing again. */
  id?: string
  mode?: SendMode
}

/** A message that is on disk. */
export interface Submission<Output = unknown> {
  id: string
  result: Promise<TurnResult<Output>>
}

/** Drives a session, wherever it runs. */
export interface SessionHandle<Output = unknown> extends SessionReader {
  /** Resolves to the result of the message's turn. A failed turn resolves too. */
  send(input: Content, options?: SendOptions): Promise<TurnResult<Output>>
  /** Resolves once the message is on disk. */
  submit(input: Content, options?: SendOptions): Promise<Submission<Output>>
  /** Resolves to the latest result once nothing runs, summaries included. */
  settled(): Promise<TurnResult<Output> | undefined>
  /** Ends the running turn, or only the message `id`, and resolves once it has. Queued messages still run. */
  cancel(options?: { id?: string }): Promise<void>
  /** Resolves to the turn's next result. A second answer changes nothing. */
  approve(callId: string): Promise<TurnResult<Output>>
  /** As `approve`. The call never runs, and the model is told the reason. */
  deny(callId: string, reason?: string): Promise<TurnResult<Output>>
  /** As `approve` or `deny`, but resolves once the answer is on disk. */
  answer(callId: string, answer: { approved: boolean; reason?: string }): Promise<Submission<Output>>
  /** Compacts before the next model call. */
  compactNext(): Promise<void>
  /** Compacts now. Rejects with `session_busy` during a turn. */
  compact(): Promise<CompactionReport>
  /** Takes effect at the next turn. A string may be the id of one of the agent's `models`. */
  setModel(model: ModelSpec): Promise<void>
  /** Logs a record of the app's own, for `records.fold`. */
  append(record: AppRecord): Promise<void>
}

/** A session that this process runs. */
export interface Session<Output = unknown> extends SessionHandle<Output> {
  /** Live events. It completes on `close()`. */
  readonly events$: Observable<SessionEvent>
  /** The state for a UI, in `view.getSnapshot().context`. */
  readonly view: ViewStore
  /** The turn machine's actor, to read and subscribe to. */
  readonly actor: ActorRefFrom<typeof turnMachine>
}

/** The second argument of `fork`. */
export interface ForkOptions {
  /** An ended turn: its id, or the `seq` of any of its records. The latest by default. */
  at?: string | number
  /** The new session's id. A random one by default. */
  as?: string
}

/** What a server needs of the place where sessions run: one harness, or a cluster. */
export interface SessionHost<Output = unknown> {
  readonly agent: Agent<Output>
  open(id: string, options?: { meta?: Meta }): Promise<SessionHandle<Output>>
  /** Rejects with `session_not_found` if there is no such session. */
  read(id: string): Promise<SessionReader>
  /** Sessions of every agent in the store, newest first. */
  list(query?: ListQuery): Promise<SessionList>
  /** Goes on with every session of this agent that has unfinished work and no live owner. */
  resume(): Promise<SessionHandle<Output>[]>
  /** Branches after an ended turn. */
  fork(id: string, options?: ForkOptions): Promise<SessionHandle<Output>>
  /** Removes a session for good, with its workspace if turnwise chose the path. */
  delete(id: string): Promise<void>
  /** A session as JSON Lines, each with its line end. */
  export(id: string): AsyncIterable<string>
  /** Stores an exported session, given as text or as lines, and resolves to its id. It runs nothing. */
  import(lines: string | Iterable<string> | AsyncIterable<string>, options?: { as?: string }): Promise<string>
  /** Starts nothing new, gives started tools `graceMs` to end, then stops resumably. */
  close(options?: { graceMs?: number }): Promise<void>
}

/** Runs one agent's sessions in this process. */
export interface Harness<Output = unknown> extends SessionHost<Output> {
  /** Owns the session, making it if it is new, and goes on with an unfinished turn. */
  open(id: string, options?: { meta?: Meta }): Promise<Session<Output>>
  resume(): Promise<Session<Output>[]>
  fork(id: string, options?: ForkOptions): Promise<Session<Output>>
  /** The live events of all its sessions. */
  readonly events$: Observable<SessionEvent>
}
