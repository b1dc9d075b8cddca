import assert from 'node:assert/strict'
import { setTimeout } from 'node:timers/promises'
import type { Sandbox } from '../sandbox/sandbox.js'

/** One check. Hand `name` and `run` to any test runner. */
export interface ConformanceCase {
  name: string
  run(): Promise<void>
}

const text = async (sandbox: Sandbox, path: string) => Buffer.from(await sandbox.readFile(path)).toString()
const stdout = async (sandbox: Sandbox, command: string) => (await sandbox.exec(command)).stdout

/** Starts a command that writes to `beats` until it is ended, and waits for its first write. */
async function startBeating(sandbox: Sandbox, signal?: AbortSignal) {
  const command = "trap '' TERM; (while true; do echo x >> beats; sleep 0.05; done) & wait"
  const outcome = sandbox.exec(command, { signal }).then(
    () => 'resolved',
    () => 'rejected',
  )
  while (!(await text(sandbox, 'beats').catch(() => ''))) {
    assert.equal(await Promise.race([outcome, setTimeout(20, 'running')]), 'running')
  }
  return { outcome }
}

const CHECKS: Record<string, (sandbox: Sandbox) => Promise<void>> = {
  async 'describes its shell, the same before and after use'(sandbox) {
    const { description } = sandbox
    assert.match(description, /\S/)
    await sandbox.exec('true')
    assert.equal(sandbox.description, description)
  },
  async 'gives the exit code and both streams'(sandbox) {
    const result = await sandbox.exec('echo "out é你😀"; echo err >&2; exit 3')
    assert.deepEqual([result.exitCode, result.stdout, result.stderr], [3, 'out é你😀\n', 'err\n'])
  },
  async 'gives output once, to onOutput or in the result'(sandbox) {
    const chunks: Uint8Array[] = []
    const result = await sandbox.exec('seq 1 20000', { onOutput: (_stream, chunk) => chunks.push(chunk) })
    const expected = Array.from({ length: 20000 }, (_, at) => `${at + 1}\n`).join('')
    // Node's diff of two long values can use up all memory.
    assert.ok(Buffer.concat(chunks) + result.stdout === expected, 'Output was lost, repeated or reordered.')
  },
  async 'gives a command no stdin'(sandbox) {
    assert.equal(await stdout(sandbox, 'cat; read x || echo none'), 'none\n')
  },
  async 'has /dev/null and /dev/stderr, and makes no file for them'(sandbox) {
    const result = await sandbox.exec('echo a >/dev/null; echo b >/dev/stderr; cat /dev/null; ls -A')
    assert.deepEqual([result.stdout, result.stderr], ['', 'b\n'])
  },
  async 'starts each command in the workspace, with a new shell'(sandbox) {
    await sandbox.exec('mkdir sub; cd sub; export KEPT=yes')
    assert.equal(await stdout(sandbox, 'ls; echo "[$KEPT]"'), 'sub\n[]\n')
  },
  async 'does not wait for what a command leaves in the background'(sandbox) {
    assert.equal(await stdout(sandbox, 'sleep 600 & echo done'), 'done\n')
  },
  async 'shows commands and file operations the same files'(sandbox) {
    await sandbox.writeFile("new/it's a $file", 'one\n')
    await sandbox.exec('cat new/* > copy; echo two >> copy')
    assert.equal(await text(sandbox, 'copy'), 'one\ntwo\n')
    assert.equal(await text(sandbox, `${(await stdout(sandbox, 'pwd')).trim()}/copy`), 'one\ntwo\n')
  },
  async 'keeps every byte, and reads a range'(sandbox) {
    const bytes = Buffer.from(Array.from({ length: 300_000 }, (_, at) => at % 256))
    await sandbox.writeFile('bytes', bytes)
    assert.ok(bytes.equals(await sandbox.readFile('bytes')))
    const part = await sandbox.readFile('bytes', { offset: 254, length: 3 })
    assert.deepEqual([part.length, ...part.subarray(0, 3)], [3, 254, 255, 0])
    assert.equal((await sandbox.readFile('bytes', { offset: 299_999, length: 9 })).length, 1)
    assert.equal((await sandbox.readFile('bytes', { offset: 400_000, length: 9 })).length, 0)
  },
  async 'rejects a missing file with ENOENT, and a folder with another error'(sandbox) {
    await assert.rejects(sandbox.readFile('absent/file'), { code: 'ENOENT' })
    await assert.rejects(sandbox.readFile('.'), (error: { code?: string }) => error.code !== 'ENOENT')
  },
  async 'replaces a file through its symlink, keeps its mode and leaves no draft'(sandbox) {
    await sandbox.exec('echo old > script; chmod 750 script; ln -s script link')
    await sandbox.writeFile('link', 'new\n')
    const seen = await stdout(
      sandbox,
      'cat script; stat -c %a script 2>/dev/null || stat -f %Lp script; ls -A',
    )
    assert.equal(seen, 'new\n750\nlink\nscript\n')
  },
  async 'has a temporary folder that commands and file operations share'(sandbox) {
    await sandbox.exec('true')
    const path = `${sandbox.tempDir ?? '/tmp'}/conformance-${Date.now()}`
    await sandbox.writeFile(path, 'kept')
    assert.equal(await stdout(sandbox, `cat '${path}'; rm '${path}'`), 'kept')
  },
  async 'has everyday commands'(sandbox) {
    const script =
      'd=$(mktemp -d); echo b > $d/f; cp -r $d c; mv c m; sed s/b/a/ m/f; ln -s /absent l; rm -rf m l $d; ls'
    assert.equal(await stdout(sandbox, script), 'a\n')
  },
  async 'can run ripgrep'(sandbox) {
    await sandbox.writeFile('src/a.txt', 'hay\nneedle\n')
    const result = await (sandbox.ripgrep?.(['-e', 'need'], 'src') ?? sandbox.exec('rg -e need -- src'))
    assert.equal(result.stdout, 'src/a.txt:needle\n')
  },
  async 'runs commands side by side, and an abort ends one with its children'(sandbox) {
    const controller = new AbortController()
    const { outcome } = await startBeating(sandbox, controller.signal)
    assert.equal(await stdout(sandbox, 'echo beside'), 'beside\n')
    controller.abort()
    assert.equal(await outcome, 'rejected')
    const beats = await text(sandbox, 'beats')
    assert.equal(await stdout(sandbox, 'sleep 0.3; cat beats'), beats)
  },
  async 'runs nothing for a signal that is already aborted'(sandbox) {
    await assert.rejects(sandbox.exec('touch ran', { signal: AbortSignal.abort() }))
    assert.equal(await stdout(sandbox, 'ls'), '')
  },
  async 'ends a running command on close'(sandbox) {
    const { outcome } = await startBeating(sandbox)
    await sandbox.close()
    await outcome
  },
}

/** What the built-in tools need of a back end. `make` gives a new sandbox with an empty workspace each time. */
export function sandboxConformance(make: () => Sandbox | Promise<Sandbox>): ConformanceCase[] {
  return Object.entries(CHECKS).map(([name, check]) => ({
    name,
    async run() {
      const sandbox = await make()
      try {
        await check(sandbox)
      } finally {
        await sandbox.close()
      }
    },
  }))
}
