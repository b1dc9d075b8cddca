import { deepStrictEqual, ok } from 'node:assert'
import { setImmediate as nextTick, setTimeout as sleep } from 'node:timers/promises'
import { machineWith } from '../../actors/index.js'
import type { Agent } from '../../agent/define-agent.js'
import { startedCalls } from '../../conversation/standing.js'
import { assembleHarness } from '../../harness/create-harness.js'
import type { LoadedSession } from '../../harness/loaded-session.js'
import type { Harness, Session } from '../../harness/types.js'
import type { Tool } from '../../tools/define-tool.js'
import type { ScriptedModel } from '../scripted-model.js'
import { castAgent, castEffects, type OwnCalls, type ToolRun } from './cast.js'
import { Cues } from './cues.js'
import { firstApproval, nextMessageId } from './events.js'
import type { Outcome } from './invariants.js'
import type { Move } from './script.js'
import type { WatchedStore } from './watched-store.js'
import type { TurnStep } from './world.js'

const PATIENCE_MS = 10_000

/** A real harness, on which moves are made one at a time. */
export class Stage {
  /** Each with the number of commits that came before it. */
  readonly runs: (ToolRun & { commits: number })[] = []
  readonly model: ScriptedModel
  readonly agent: Agent
  readonly #cues = new Cues()
  readonly #machine = machineWith(castEffects(this.#cues))
  readonly #requestedAt: number[] = []
  readonly #faults: string[] = []
  #process!: { harness: Harness; session: Promise<Session>; loaded: LoadedSession; kill(): void }
  #reload!: () => LoadedSession | undefined

  constructor(
    agent: Agent,
    ownCalls: OwnCalls,
    readonly store: WatchedStore,
  ) {
    const onRequest = () => this.#noteRequest()
    const cast = castAgent({
      agent,
      ownCalls,
      cues: this.#cues,
      onRequest,
      onRun: (run, tool) => this.#noteRun(run, tool),
    })
    this.model = cast.model
    this.agent = cast.agent
  }

  async start(options: { snapshot: boolean }): Promise<void> {
    const { store, kill } = this.store.connect(options)
    const { harness, host } = await assembleHarness({ agent: this.agent, store })
    host.machine = this.#machine
    const session = harness.open(this.store.id)
    this.#reload = () => host.loaded.get(this.store.id)
    // `open` itself may wait for a move, as when the snapshot was taken in `finishing`.
    await Promise.race([session, this.#until('the session to load', () => !!this.#reload())])
    this.#process = { harness, session, kill, loaded: this.#reload() as LoadedSession }
  }

  /** Ends the harness as `kill -9` would: nothing more is written. */
  async kill(): Promise<void> {
    this.#process?.kill()
    // A harness that is already closing waits for its tools.
    for (const { callId } of this.runs) if (this.#cues.isWaiting(callId)) this.#cues.give(callId)
    await this.#process?.harness.close()
    this.#cues.clear()
  }

  async make(move: Move): Promise<void> {
    const { harness, loaded, session: opened } = this.#process
    const { state } = loaded.journal
    const call = (use: (session: Session) => Promise<unknown>) =>
      void opened
        .then(use)
        .catch(
          (error) => ['closed', 'session_lost'].includes(error?.code) || this.#faults.push(String(error)),
        )
    switch (move.type) {
      case 'send':
        return call((session) => this.#send(session, nextMessageId(state), move.mode))
      case 'cancel':
        return call((session) => session.cancel({ id: move.queued && state.progress.queue[0]?.id }))
      case 'answer':
        return call((session) => session.answer(firstApproval(state) ?? '', { approved: move.approved }))
      case 'compact':
      case 'compactNext':
        return call((session) => session[move.type as 'compact']())
      case 'setModel':
        return call((session) => session.setModel('other'))
      case 'close':
        return void harness.close({ graceMs: 10 * PATIENCE_MS })
      case 'unload':
        loaded.letGoIfIdle()
        await (await opened).settled()
        ok(this.#reload() !== loaded, 'The session did not unload.')
        this.#process.loaded = this.#reload() as LoadedSession
        return
      case 'restart':
        await this.kill()
        return this.start(move)
      case 'measure':
        return this.#cues.give('measure', move.tokens ?? 'fail')
      case 'reply':
        return this.#cues.give('callModel', move.reply)
      case 'fail':
        return this.#cues.give('callModel', move.failure)
      case 'verdict':
        return this.#cues.give('askErrorHook', move.retry)
      case 'endTool':
        return this.#cues.give(startedCalls(state.progress.turn)[0]?.callId ?? '')
      case 'summary':
        return this.#cues.give(move.actor, move.outcome)
      case 'pass':
        return this.#cues.give(move.actor)
    }
  }

  /** Waits until the harness has done all that the step says, and stands at its next cue. */
  async reach({ state, records }: TurnStep, seqBefore: number): Promise<void> {
    const { actor, journal } = this.#process.loaded
    const seen = () => ({
      state: actor.getSnapshot().value,
      records: this.store.records.slice(seqBefore).map(({ type }) => type),
    })
    const isThere = () =>
      JSON.stringify(seen()) === JSON.stringify({ state, records }) &&
      journal.stored === journal.state &&
      this.#isAtCue()
    await this.#until('the next cue', isThere).catch((error) => {
      if (this.#faults.length === 0)
        deepStrictEqual(
          seen(),
          { state, records },
          `The harness is at ${JSON.stringify(seen())}, and not where the machine should be.`,
        )
      throw error
    })
    const { settings: _, ...context } = actor.getSnapshot().context
    const plain = (value: unknown) => JSON.parse(JSON.stringify(value))
    deepStrictEqual(
      plain(context),
      plain(journal.state.progress),
      "The machine's context does not follow from the log.",
    )
  }

  /** Lets the session run to its end in the ordinary way, with every approval given. */
  async finish(): Promise<Outcome & { session: Session }> {
    this.#cues.free()
    if (this.#process.loaded.isStopped) {
      await this.#process.harness.close()
      await this.start({ snapshot: true })
    }
    const { loaded, harness } = this.#process
    const session = await this.#process.session
    for (let approval: string | undefined; ; await session.answer(approval, { approved: true })) {
      await this.#until('the session to settle', () => loaded.isSettled)
      approval = firstApproval(loaded.journal.state)
      if (!approval) break
    }
    deepStrictEqual(
      this.model.rejections,
      [],
      `The model was sent an invalid request: ${this.model.rejections}`,
    )
    const live = await session.context()
    deepStrictEqual(
      await (await harness.read(session.id)).context({ at: this.store.records.length }),
      live,
      'The context differs when it is folded from the store.',
    )
    const requests = this.model.turnRequests.map((request, index) => ({
      request,
      seq: this.#requestedAt[index] ?? 0,
    }))
    return {
      session,
      requests,
      runs: this.runs,
      transcript: await session.transcript(),
      records: await session.records({ limit: 1e6 }),
    }
  }

  async #send(session: Session, id: string, mode: 'queue' | 'steer' | 'interrupt'): Promise<void> {
    const synced = () => this.store.records.slice(0, this.store.synced)
    const { result } = await session.submit(`This is ${id}.`, { id, mode })
    ok(
      synced().some((record) => record.type === 'message.received' && record.id === id),
      'A message was acknowledged before it was synced.',
    )
    const seq = this.store.records.length
    await result
    ok(
      this.store.synced >= seq &&
        synced().some(({ type }) => /^(turn.ended|message.withdrawn|approval.requested)$/.test(type)),
      'A result was given before it was synced.',
    )
  }

  #noteRequest(): void {
    const latest = this.store.records.findLast(
      ({ type }) => type === 'model.started' || type === 'reply.ended' || type === 'turn.started',
    )
    if (latest?.type !== 'model.started') this.#faults.push('The model was called before the log said so.')
    this.#requestedAt.push(this.store.records.length)
  }

  #noteRun(run: ToolRun, { replay }: Tool): void {
    const { records, synced, commits } = this.store
    const latest = records.findLast((record) => 'callId' in record && record.callId === run.callId)
    if (latest?.type !== 'tool.started' || (replay !== 'safe' && latest.seq > synced))
      this.#faults.push(`${run.name} ran before its start was on disk.`)
    this.runs.push({ ...run, commits: commits.length })
  }

  #isAtCue(): boolean {
    const { actor, journal, isStopped, turnState } = this.#process.loaded
    if (isStopped && turnState !== 'closing') return true
    const calls = startedCalls(journal.state.progress.turn).map(({ callId }) => callId)
    const actors = Object.entries(actor.getSnapshot().children).flatMap(([name, child]) =>
      child ? [name] : [],
    )
    return actors
      .flatMap((name) => (name === 'runTools' || name === 'drainTools' ? calls : [name]))
      .every((name) => this.#cues.isWaiting(name))
  }

  async #until(what: string, isTrue: () => boolean): Promise<void> {
    const started = Date.now()
    do {
      await (Date.now() - started < 20 ? nextTick() : sleep(5))
      ok(this.#faults.length === 0, this.#faults[0])
      ok(Date.now() - started < PATIENCE_MS, `It waited ${PATIENCE_MS / 1000} s for ${what}.`)
    } while (!isTrue())
  }
}
