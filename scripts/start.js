// `npm start`: with arguments, the agent; with none, the tour.
import { execSync } from 'node:child_process'
import { existsSync } from 'node:fs'
import { fileURLToPath } from 'node:url'

const COMMANDS = /^(run|chat|serve|dev|demo|init|sessions|show|machine|export|import|fork|delete|help)$/
const cli = fileURLToPath(new URL('../dist/cli.js', import.meta.url))

// `npm install` builds, unless its scripts are turned off.
if (!existsSync(cli)) execSync('npm run build', { stdio: ['ignore', process.stderr, process.stderr] })

const [first = 'demo', ...rest] = process.argv.slice(2)
process.argv = [process.execPath, cli, ...(COMMANDS.test(first) ? [] : ['run']), first, ...rest]
// npm moves to the package's folder, and the workspace is where the user stood.
process.chdir(process.env.INIT_CWD ?? '.')
await import('../dist/cli.js')
