/**
 * Entry N takes a store from format N to N + 1. Never change one that has been released.
 * Ids, names and records are JSON in `text`, since `jsonb` takes neither NUL nor a lone surrogate.
 * Each `uuid` is a digest. A commit changes no indexed column of `sessions`, so it rewrites the row in its page.
 */
export const MIGRATIONS = [
  `CREATE TABLE turnwise_format (version integer NOT NULL);
   INSERT INTO turnwise_format VALUES (0);
   CREATE TABLE sessions (
     key uuid PRIMARY KEY,
     number bigint GENERATED ALWAYS AS IDENTITY UNIQUE,
     id text NOT NULL,
     agent text NOT NULL,
     parent text,
     meta text NOT NULL,
     tags uuid[] NOT NULL,
     status text NOT NULL DEFAULT 'idle',
     seq integer NOT NULL DEFAULT 0,
     created_at bigint NOT NULL,
     updated_at bigint NOT NULL,
     owner bigint,
     epoch bigint,
     owned_by_job boolean NOT NULL DEFAULT false,
     has_files boolean NOT NULL DEFAULT false,
     snapshot text
   ) WITH (fillfactor = 50);
   CREATE INDEX sessions_by_tag ON sessions USING gin (tags);
   CREATE INDEX sessions_by_parent ON sessions USING hash (parent);
   CREATE TABLE records (session uuid, seq integer, key uuid, body text NOT NULL, PRIMARY KEY (session, seq));
   CREATE INDEX records_by_key ON records (session, key, seq) WHERE key IS NOT NULL;
   CREATE TABLE checkpoints (session uuid PRIMARY KEY, body text NOT NULL);
   CREATE TABLE inbox (
     session uuid REFERENCES sessions ON DELETE CASCADE,
     number bigint GENERATED ALWAYS AS IDENTITY,
     posted_at timestamptz NOT NULL DEFAULT now(),
     command text NOT NULL,
     first_try text,
     reply text,
     PRIMARY KEY (session, number)
   );`,
]
