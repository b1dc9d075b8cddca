import { messageOf } from '../conversation/errors.js'

function warn(error: unknown): void {
  process.emitWarning(`A subscriber threw, and the turn goes on: ${messageOf(error)}`, 'TurnwiseWarning')
}

/** Runs the app's callback so that its fault cannot reach the turn. */
export function runGuarded(callback: () => unknown): void {
  try {
    const result = callback()
    if (result instanceof Promise) result.catch(warn)
  } catch (error) {
    warn(error)
  }
}

type Handlers = Partial<Record<'next' | 'error' | 'complete', (value?: unknown) => unknown>>

/** rxjs and XState rethrow a subscriber's error from a timer, which would end the process. */
function guardObserver(observer: Handlers | Handlers['next'] | null): Handlers | Handlers['next'] | null {
  if (typeof observer === 'function') return (value) => runGuarded(() => observer(value))
  // An operator's own subscriber must be passed on as it is, or it could not unsubscribe.
  if (!observer?.next || 'unsubscribe' in observer) return observer
  return {
    next: (value) => runGuarded(() => observer.next?.(value)),
    error: observer.error?.bind(observer),
    complete: observer.complete?.bind(observer),
  }
}

/** A selector that throws leaves its last value. With none yet, it is the app that is asking, and gets the error. */
function guardSelector(selector: (state: unknown) => unknown): (state: unknown) => unknown {
  let last: { value: unknown } | undefined
  return (state) => {
    try {
      last = { value: selector(state) }
    } catch (error) {
      if (!last) throw error
      warn(error)
    }
    return last.value
  }
}

/** Lets the subscribers of an actor, a store or an Observable throw, also behind `pipe` and `select`. */
export function guardSubscribers<Source extends { subscribe: (...args: never[]) => unknown }>(
  source: Source,
): Source {
  const { subscribe, pipe, select } = source as unknown as Record<
    'subscribe' | 'pipe' | 'select',
    (...args: unknown[]) => Source
  >
  return Object.assign(
    source,
    {
      subscribe: (observer: Handlers, ...rest: unknown[]) =>
        subscribe.call(source, guardObserver(observer), ...rest),
    },
    'pipe' in source && {
      pipe: (...operators: unknown[]) => guardSubscribers(pipe.apply(source, operators)),
    },
    'select' in source && {
      select: (selector: (state: unknown) => unknown, ...rest: unknown[]) =>
        guardSubscribers(select.call(source, guardSelector(selector), ...rest)),
    },
  )
}
