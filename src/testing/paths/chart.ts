import { type AnyStateMachine, createMachine } from 'xstate'
import { turnMachine } from '../../machines/turn.js'

type Config = Record<string, unknown>

export const MARK = 'mark'

const names: string[] = []

/** Gives each transition of a state, and of those in it, a first action that names it. */
function mark(state: Config, path: string): Config {
  const markAll = (trigger: string, given: unknown) =>
    [given ?? []].flat().map((transition) => {
      const { guard, target, actions = [] } = transition as Config
      const name = `${path}: ${trigger}${guard ? ` [${guard}]` : ''}${target ? ` → ${target}` : ''}`
      names.push(name)
      return { ...transition, actions: [{ type: MARK, params: name }, actions].flat() }
    })
  const mapValues = (record: unknown, change: (value: Config, key: string) => unknown) =>
    Object.fromEntries(Object.entries(record ?? {}).map(([key, value]) => [key, change(value, key)]))
  const invoke = state.invoke as Config | undefined
  return {
    ...state,
    states: mapValues(state.states, (child, key) => mark(child, path ? `${path}.${key}` : key)),
    on: mapValues(state.on, (transitions, event) => markAll(event, transitions)),
    ...(state.always !== undefined && { always: markAll('always', state.always) }),
    ...(invoke && {
      invoke: {
        ...invoke,
        onDone: markAll('done', invoke.onDone),
        onError: markAll('error', invoke.onError),
      },
    }),
  }
}

/** The turn machine, which also says which of its transitions it takes. */
export const markedMachine = (
  createMachine(mark(turnMachine.config as Config, '') as never) as AnyStateMachine
).provide(turnMachine.implementations as never) as typeof turnMachine

/** The name of every transition of the turn machine, guarded branches included. */
export const turnTransitions = (): string[] => [...names]
