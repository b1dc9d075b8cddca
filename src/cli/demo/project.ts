import { calls, type Gate, type Step, says } from '../../testing/scripted-model-steps.js'

const logOf = (day: string) => `${day}: prices 10, 20, 12 gave 32, not 42\n`.repeat(90)

/** A small project with one bug. It needs only a shell, so it runs in every sandbox. */
export const FILES = {
  'total.sh': `total=0
shift
for price in "$@"; do total=$((total + price)); done
echo "$total"
`,
  'test.sh': `got=$(bash total.sh 10 20 12)
if [ "$got" = 42 ]; then echo "PASS: 10 + 20 + 12 = 42"; else echo "FAIL: expected 42, got $got"; exit 1; fi
`,
  'monday.log': logOf('Monday'),
  'tuesday.log': logOf('Tuesday'),
  'wednesday.log': logOf('Wednesday'),
}

export const PROMPT = 'The test fails. Find out why, and mend it.'

export const SUMMARY = 'test.sh expects 42 and gets 32. The logs say that each total is one item short.'

const words = (text: string) => text.split(/(?<= )/)

/** What the scripted model says. It stalls at `crash`, in the middle of a reply, and then gives that reply again. */
export function script(crash: Gate): Step[] {
  const check = { command: 'bash test.sh' }
  return [
    calls('bash', check, { text: words('First I will see how it fails.') }),
    calls('read_file', { path: 'monday.log' }, { text: words('The logs may say more.') }),
    calls('read_file', { path: 'tuesday.log' }),
    calls('read_file', { path: 'wednesday.log' }),
    calls('read_file', { path: 'total.sh' }),
    calls(
      'edit_file',
      { path: 'total.sh', old_string: 'shift\n', new_string: '' },
      { text: words('That `shift` drops the first price.') },
    ),
    calls('bash', check, { text: words('Now I will run the'), during: crash }),
    calls('bash', check, { text: words('Now I will run the test again.') }),
    says(
      words('total.sh dropped its first argument with a stray `shift`. I removed it, and the test passes.'),
    ),
  ]
}
