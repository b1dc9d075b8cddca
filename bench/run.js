import { statfsSync, writeFileSync } from 'node:fs'
import { availableParallelism, cpus, tmpdir, totalmem, type } from 'node:os'
import { resolve } from 'node:path'
import { Command, InvalidArgumentError, Option } from 'commander'
import { startBench } from './runner/bench.js'
import { now } from './runner/clock.js'
import { isMet } from './runner/rows.js'
import { table } from './runner/table.js'
import { PEERS, SUBJECTS } from './subjects/names.js'
import { workloads } from './workloads/index.js'

const TMPFS = 0x01021994

function count(text) {
  if (!/^[1-9]\d*$/.test(text)) throw new InvalidArgumentError('Give a whole number above 0.')
  return Number(text)
}

const program = new Command('npm run bench --')
  .argument('[workload...]', `${Object.keys(workloads).join(', ')}; or one shape, as shapes:images`)
  .addOption(new Option('--peers <name...>', 'run only these beside turnwise').choices(SUBJECTS.slice(1)))
  .option('--alone', 'run only turnwise, once')
  .option('--profile <folder>', 'as --alone, and write a CPU profile of each process')
  .option('--repeats <n>', 'runs of each subject (default: 3)', count)
  .option('--limit <seconds>', "stop a peer's run after this long", count, 45)
  .option('--json <file>', 'also write the results as JSON')
  .parse()
const options = program.opts()
const chosen = (program.args.length > 0 ? program.args : Object.keys(workloads)).map((text) =>
  text.split(':'),
)

if (Number.parseInt(process.versions.node, 10) < 24) {
  program.error(`The benchmarks need Node 24, and this is ${process.version}. Put Node 24 first on PATH.`)
}
if (statfsSync(tmpdir()).type === TMPFS) {
  program.error(`${tmpdir()} is in memory, where a sync costs nothing. Set TMPDIR to a folder on a disk.`)
}
for (const [name] of chosen) {
  if (!Object.hasOwn(workloads, name)) program.error(`There is no workload "${name}". See --help.`)
}

const alone = options.alone || options.profile
const subjects = alone ? ['turnwise'] : ['turnwise', ...(options.peers ?? SUBJECTS.slice(1))]
const repeats = options.repeats ?? (alone ? 1 : 3)
const usesPeers =
  subjects.some((name) => PEERS.includes(name)) && chosen.some(([name]) => workloads[name].hasPeers)

// This module needs Node 24 to load.
const { build, installPeers, peerVersions } = await import('./runner/prepare.js')
build()
if (usesPeers) installPeers()

const profileFolder = options.profile && resolve(options.profile)
const bench = await startBench({ subjects, repeats, limitMs: options.limit * 1000, profileFolder })
process.on('SIGINT', () => {
  bench.close()
  process.exit(130)
})
const rows = []
const seconds = {}
for (const [name, part] of chosen) {
  const startedAt = now()
  bench.name = name
  try {
    const made = await workloads[name].run(bench, part)
    rows.push(...made.map((row) => ({ workload: name, ...row, met: isMet(row) })))
    seconds[name] = Math.round((now() - startedAt) / 1000)
    console.error(`${name} took ${seconds[name]} s`)
  } catch (error) {
    console.error(`${name} failed: ${error.message}`)
    process.exitCode = 1
  }
}
bench.close()

const machine = `${availableParallelism()} cores of ${cpus()[0]?.model}, ${Math.round(totalmem() / 2 ** 30)} GiB, ${type()}, Node ${process.version}`
console.log(`\n${table(rows)}\n\nRuns of each subject: ${repeats}. ${machine}.`)
if (options.json) {
  const report = { machine, repeats, peers: peerVersions(), seconds, rows }
  writeFileSync(options.json, `${JSON.stringify(report, null, 2)}\n`)
}
