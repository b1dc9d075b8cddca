/** "turn" in ASCII. It marks a SQLite file as a store. */
export const APPLICATION_ID = 0x7475726e

/**
 * Entry N takes a store from format N to N + 1. Never change one that has been released.
 * Ids and names are stored as JSON strings, which can hold any text.
 */
export const MIGRATIONS = [
  `CREATE TABLE store.sessions (
     number INTEGER PRIMARY KEY AUTOINCREMENT,
     id TEXT NOT NULL UNIQUE,
     agent TEXT NOT NULL,
     parent TEXT,
     meta TEXT NOT NULL,
     tags TEXT NOT NULL,
     status TEXT NOT NULL DEFAULT 'idle',
     seq INTEGER NOT NULL DEFAULT 0,
     created_at INTEGER NOT NULL,
     updated_at INTEGER NOT NULL,
     owner TEXT,
     epoch INTEGER,
     snapshot TEXT
   );
   -- Rows are in the order of writing, so a commit of many sessions fills the same few pages.
   CREATE TABLE store.records (session INTEGER NOT NULL, seq INTEGER NOT NULL, key TEXT, body TEXT NOT NULL, UNIQUE (session, seq));
   CREATE INDEX store.records_by_key ON records (session, key, seq) WHERE key IS NOT NULL;
   CREATE TABLE store.checkpoints (session INTEGER PRIMARY KEY, body TEXT NOT NULL);`,
]
