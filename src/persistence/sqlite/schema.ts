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
   -- position is the session's number times 2^32 plus seq, so a log is one range and needs no index.
   CREATE TABLE store.records (position INTEGER PRIMARY KEY, key TEXT, body TEXT NOT NULL);
   CREATE INDEX store.records_by_key ON records (key) WHERE key IS NOT NULL;
   CREATE TABLE store.checkpoints (session INTEGER PRIMARY KEY, body TEXT NOT NULL);`,
]
