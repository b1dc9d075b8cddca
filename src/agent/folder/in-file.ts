import { messageOf, TurnwiseError } from '../../conversation/errors.js'

/** Puts a file's name on whatever goes wrong with it. */
export async function inFile<Result>(path: string, work: () => Result | Promise<Result>): Promise<Result> {
  try {
    return await work()
  } catch (cause) {
    throw new TurnwiseError('invalid_option', `${path}: ${messageOf(cause).trim()}`, { cause })
  }
}
