import type { BackendName } from './options.js'
import { findProgram } from './paths.js'

/** The back end that a choice means here, as far as can be told without starting a process. */
export function expectedBackend(choice: BackendName | 'auto', workspace: string): BackendName {
  if (choice !== 'auto') return choice
  if (process.platform === 'darwin') return 'seatbelt'
  return process.platform === 'linux' && findProgram('bwrap', workspace) ? 'bubblewrap' : 'virtual'
}

/** What the model is told about its shell. */
export function describeBackend(backend: BackendName, network: boolean): string {
  if (backend === 'host') return "The shell is real bash on the user's machine, with no sandbox. Take care."
  const walls = 'Only the workspace and $TMPDIR can be written. .env files are hidden.'
  if (backend === 'virtual')
    return `The shell is a virtual bash with built-in text tools (ls, cat, grep, sed, awk, find, jq and more). It cannot run real programs such as git, node or python, and has no network. ${walls}`
  return `The shell is real bash in a sandbox, with the machine's programs and ${network ? 'its' : 'no'} network. ${walls} Git's hooks and config are read-only.`
}

/** How the user can get a better back end than the virtual shell. */
export function adviceFor(probeFailure: string | undefined): string {
  const lack = 'The virtual shell cannot run real programs such as git or node.'
  if (probeFailure) return `${lack} The OS sandbox does not run here (${probeFailure}). See docs/sandbox.md.`
  if (process.platform === 'linux')
    return `${lack} Install bubblewrap (apt install bubblewrap) to get real bash.`
  return `${lack} Run under WSL 2 with bubblewrap to get real bash.`
}
