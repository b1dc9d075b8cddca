/**
 * Gathers the calls of one tick, and those made while a batch is out, into one call of `run`.
 * Batches keep their order. `run` gives one result for each item, or nothing.
 */
export function batched<Item, Result = void>(
  run: (items: Item[]) => Promise<Result[]> | Promise<void>,
): (item: Item) => Promise<Result> {
  let next: { items: Item[]; results: Promise<unknown> } | undefined
  let previous: Promise<unknown> = Promise.resolve()
  return async (item) => {
    if (!next) {
      const items: Item[] = []
      const results = previous
        .then(() => new Promise((resolve) => setImmediate(resolve)))
        .then((): Promise<unknown> => {
          next = undefined
          return run(items)
        })
      next = { items, results }
      previous = results.catch(() => {})
    }
    const place = next.items.push(item) - 1
    return ((await next.results) as Result[] | undefined)?.[place] as Result
  }
}
