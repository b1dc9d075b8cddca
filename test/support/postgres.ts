import { execFile } from 'node:child_process'
import { chownSync, existsSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from 'node:fs'
import { createServer } from 'node:net'
import { tmpdir } from 'node:os'
import { delimiter, join } from 'node:path'
import { promisify } from 'node:util'
import pg from 'pg'
import { afterAll, beforeAll, describe } from 'vitest'

const exec = promisify(execFile)
const DEBIAN = '/usr/lib/postgresql'
const MISSING = "PostgreSQL's initdb and pg_ctl are not on PATH"
export const PASSWORD = 'pass-w0rd-of-the-test'

const programs = [
  ...(process.env.PATH ?? '').split(delimiter),
  ...(existsSync(DEBIAN) ? readdirSync(DEBIAN).map((version) => join(DEBIAN, version, 'bin')) : []),
].find((folder) => existsSync(join(folder, 'initdb')) && existsSync(join(folder, 'pg_ctl')))

const [major, minor] = process.versions.node.split('.').map(Number)
export const nodeRunsCluster = major > 22 || (major === 22 && minor >= 12)

function freePort() {
  return new Promise((resolve) => {
    const server = createServer().listen(0, '127.0.0.1', () => {
      const { port } = server.address()
      server.close(() => resolve(port))
    })
  })
}

/** A PostgreSQL server of its own, in a temporary folder, on loopback. */
export async function startPostgres() {
  if (!programs) throw new Error(MISSING)
  const folder = mkdtempSync(join(tmpdir(), 'turnwise-postgres-'))
  const data = join(folder, 'data')
  // PostgreSQL refuses to run as root.
  const idOf = async (flag) => Number((await exec('id', [flag, 'postgres'])).stdout)
  const user = process.getuid?.() === 0 ? { uid: await idOf('-u'), gid: await idOf('-g') } : undefined
  if (user) chownSync(folder, user.uid, user.gid)
  const run = (program, ...args) =>
    exec(join(programs, program), ['-D', data, ...args], { ...user, cwd: folder })
  writeFileSync(join(folder, 'password'), PASSWORD, { mode: 0o644 })
  await run(
    'initdb',
    '-U',
    'turnwise',
    '-A',
    'password',
    '--pwfile=password',
    '-E',
    'UTF8',
    '--no-locale',
    '-N',
  )
  const port = await freePort()
  const settings = `-p ${port} -c listen_addresses=127.0.0.1 -c unix_socket_directories=''`
  const start = () => run('pg_ctl', '-w', '-l', 'log', '-o', settings, 'start')
  const crash = () => run('pg_ctl', '-w', '-m', 'immediate', 'stop')
  await start()

  const url = `postgres://turnwise:${PASSWORD}@127.0.0.1:${port}/postgres`
  let schemas = 0
  return {
    url,
    start,
    /** Stops it with no checkpoint, so that it starts again by crash recovery. */
    crash,
    /** The URL of a store that nothing has used. */
    newStore: () => `${url}?schema=test_${++schemas}`,
    async remove() {
      await crash().catch(() => {})
      rmSync(folder, { recursive: true, force: true })
    },
  }
}

/** Runs SQL in a store's schema. */
export async function sql(store, text, values) {
  const client = new pg.Client(store)
  await client.connect()
  try {
    await client.query(`SET search_path = ${new URL(store).searchParams.get('schema') ?? 'turnwise'}`)
    return (await client.query(text, values)).rows
  } finally {
    await client.end()
  }
}

/** A suite with a server, which `define` gets before it has started. With `cluster`, it needs pg-boss to run too. */
export function describeOnPostgres(title, define, { cluster = false } = {}) {
  if (!programs && process.env.REQUIRE_PROGRAMS) throw new Error(MISSING)
  const reason = !programs ? MISSING : cluster && !nodeRunsCluster ? 'pg-boss needs Node 22.12' : undefined
  if (reason) process.stderr.write(`Skipped "${title}": ${reason}.\n`)
  describe.skipIf(reason)(title, () => {
    const postgres = {}
    beforeAll(async () => void Object.assign(postgres, await startPostgres()))
    afterAll(() => postgres.remove?.())
    define(postgres)
  })
}
