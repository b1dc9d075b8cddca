import { TurnwiseError } from '../../conversation/errors.js'
import { FORMAT_VERSION } from '../store.js'
import { storeTooNew } from '../store-errors.js'
import { parseAddress } from './address.js'
import { Database } from './database.js'
import { MIGRATIONS } from './schema.js'
import { PostgresStore } from './store.js'

/** Opens the store at a URL, making its schema if it is new. Several processes may do so at once. */
export const openPostgresStore = async (url: string): Promise<PostgresStore> =>
  new PostgresStore(await openDatabase(url))

export async function openDatabase(url: string): Promise<Database> {
  const db = await Database.open(parseAddress(url))
  try {
    const from = await formatOf(db)
    if (from < FORMAT_VERSION)
      await migrate(db, from).catch(async (error) => {
        // Another process was first, and its lock held this one back until it had finished.
        if ((await formatOf(db)) !== FORMAT_VERSION) throw error
      })
    return db
  } catch (error) {
    await db.close()
    throw error
  }
}

async function formatOf(db: Database): Promise<number> {
  const { name, schema } = db.address
  const [{ encoding, tables }] = (await db.query(
    `SELECT current_setting('server_encoding') AS encoding,
       ARRAY(SELECT tablename::text FROM pg_tables WHERE schemaname = $1) AS tables`,
    schema,
  )) as [{ encoding: string; tables: string[] }]
  const invalid = (fault: string) => new TurnwiseError('store_invalid', `${name} ${fault}`)
  if (encoding !== 'UTF8' && encoding !== 'SQL_ASCII')
    throw invalid(`has the encoding ${encoding}, which cannot hold all text. Use a UTF8 database.`)
  if (tables.length === 0) return 0
  if (!tables.includes('turnwise_format'))
    throw invalid(
      `has other tables in the schema ${schema}, and was left as it is. Add ?schema=name to its URL.`,
    )
  const [{ version }] = (await db.query('SELECT version FROM turnwise_format')) as [{ version: number }]
  if (version > FORMAT_VERSION) throw storeTooNew(name, version)
  return version
}

/** All or nothing. It fails if the format is no longer `from`. */
function migrate(db: Database, from: number): Promise<void> {
  const { schema } = db.address
  // CREATE SCHEMA IF NOT EXISTS needs a right that the owner of a ready-made schema may lack.
  return db.script(`SELECT pg_advisory_xact_lock(hashtext('turnwise'), hashtext('${schema}'));
    DO $$ BEGIN
      IF NOT EXISTS (SELECT FROM pg_namespace WHERE nspname = '${schema}') THEN CREATE SCHEMA "${schema}"; END IF;
    END $$;
    ${MIGRATIONS.slice(from).join('\n')}
    DO $$ BEGIN
      UPDATE turnwise_format SET version = ${FORMAT_VERSION} WHERE version = ${from};
      IF NOT FOUND THEN RAISE 'its format changed meanwhile'; END IF;
    END $$`)
}
