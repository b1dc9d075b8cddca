import { join } from 'node:path'
import Database from 'libsql'

/** SQL for what a bad disk, or a restore of only a part, might leave of the text in `column`. */
const damages = (column, at) => [
  'NULL',
  "''",
  `substr(${column}, 1, ${at})`,
  `substr(${column}, 1, ${at}) || '7' || substr(${column}, ${at} + 2)`,
  'randomblob(200)',
  `${column} || x'ff'`,
]

const OF_ANOTHER_SESSION = '(SELECT max(body) FROM checkpoints)'

/** Damages each snapshot and each checkpoint of the fold, and gives how many there were. */
export function damageSnapshots(folder, random) {
  const database = new Database(':memory:')
  database.prepare('ATTACH ? AS store').run([join(folder, 'sessions.db')])
  const damage = (table, column, choices) =>
    database
      .prepare(`UPDATE ${table} SET ${column} = ${random.pick(choices)} WHERE ${column} IS NOT NULL`)
      .run().changes
  const damaged =
    damage('sessions', 'snapshot', damages('snapshot', random.below(300))) +
    damage('checkpoints', 'body', [...damages('body', random.below(300)).slice(1), OF_ANOTHER_SESSION])
  database.exec('DETACH store')
  database.close()
  return damaged
}
