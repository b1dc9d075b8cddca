/** The result of something that may fail for reasons out of our hands, such as a file or process having gone. */
export function attempt<Result>(action: () => Result): Result | undefined {
  try {
    return action()
  } catch {
    return undefined
  }
}
