import { mkdtempSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { Argument, Command } from 'commander'
import { trials } from './trials.js'

const program = new Command('npm run endurance --')
  .addArgument(new Argument('[trial...]', 'all by default').choices(Object.keys(trials)))
  .option('--brief', 'the small sizes that the tests run')
  .option('--seed <text>', 'decides the workload and the faults', '1')
  .parse()
const { brief, seed } = program.opts()

for (const name of program.args.length > 0 ? program.args : Object.keys(trials)) {
  const folder = mkdtempSync(join(tmpdir(), `turnwise-endurance-${name}-`))
  const startedAt = Date.now()
  try {
    const size = trials[name][brief ? 'brief' : 'full']
    const { tenths, ...figures } = await trials[name].run({ seed, folder, size, checksTime: !brief })
    console.log(`${name} held, with seed ${seed}, in ${Math.round((Date.now() - startedAt) / 1000)} s`)
    if (tenths) console.table(tenths)
    else console.log(figures)
    rmSync(folder, { recursive: true })
  } catch (error) {
    console.error(
      `${name} FAILED, with seed ${seed}. Its store and ledger are in ${folder}.\n${error.message}`,
    )
    process.exitCode = 1
  }
}
