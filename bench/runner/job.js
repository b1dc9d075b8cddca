// The child's side of `bench.runScript`.

/** What the parent asked for. */
export const job = JSON.parse(process.argv[2])

/** Hands the result to the parent, and exits. */
export const finish = (result) => process.send(result, () => process.exit())
