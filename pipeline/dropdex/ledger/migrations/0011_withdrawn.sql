-- No command waits for these any more, and a scan's request has another name now.
DELETE FROM requests;

UPDATE notes SET key = 'watcher_status' WHERE key = 'pulse';
UPDATE notes SET key = 'folder_identity' WHERE key = 'ground';
UPDATE notes SET key = 'files_before_delete' WHERE key = 'held_against';
UPDATE notes SET key = 'changing' WHERE key = 'unsettled';

-- The number of bytes that the digest covers, or NULL if it is not known.
ALTER TABLE versions ADD COLUMN hashed_bytes INTEGER;
UPDATE versions SET hashed_bytes = (SELECT f.size FROM versions same CROSS JOIN files f ON f.wanted = same.id
                            WHERE same.digest = versions.digest);

-- JSON: how often the reader left out each sort of content, such as hidden rows.
ALTER TABLE versions ADD COLUMN left_out TEXT NOT NULL DEFAULT '{}';

-- From here on, a live version has the bytes that its file has. One with other bytes is provisional until the
-- file's next version is read, and is dropped if that has failed.
CREATE TEMP TABLE replaced AS
SELECT id, live, stage = 'failed' AS dropped FROM files
WHERE live IS NOT NULL AND (wanted IS NOT NULL OR stage = 'failed')
  AND (SELECT digest FROM versions WHERE id = live) IS NOT (SELECT digest FROM versions WHERE id = wanted);
UPDATE versions SET unused_since = strftime('%s', 'now') WHERE id IN (SELECT live FROM replaced WHERE dropped);
UPDATE records SET state = 'retired' WHERE file_id IN (SELECT id FROM replaced WHERE dropped);
UPDATE files SET provisional = iif(dropped, NULL, replaced.live), live = NULL, indexed_at = iif(dropped, NULL, indexed_at)
FROM replaced WHERE replaced.id = files.id;
DROP TABLE replaced;

-- The files that an earlier release skipped. If this one can read them, they wait for `dropdex allow`.
CREATE TABLE skipped_before (path TEXT PRIMARY KEY, digest TEXT) WITHOUT ROWID;
CREATE INDEX skipped_before_by_digest ON skipped_before (digest);

-- Where each folder was last seen, by which a renamed one is recognised.
CREATE TABLE folders (
    identity TEXT PRIMARY KEY,  -- its inode and creation time
    path TEXT NOT NULL
) WITHOUT ROWID;

-- What an agent reads of the chunk, where that is not its text. `repeated` then counts characters of this.
ALTER TABLE chunks ADD COLUMN shown TEXT;
-- The file's own words that the chunk adds, where its text has more, such as a column's name on each row.
ALTER TABLE chunks ADD COLUMN own TEXT;

-- How the chunk is searched: 0 is text, 1 is the later rows of a table, and 2 is such rows that need no vector.
-- A record of kind 2 is in the keyword table only, also when its state is 'stored'.
ALTER TABLE chunks ADD COLUMN kind INTEGER NOT NULL DEFAULT 0;
ALTER TABLE records ADD COLUMN kind INTEGER NOT NULL DEFAULT 0;

CREATE TABLE table_cards (
    version_id INTEGER NOT NULL,
    number INTEGER NOT NULL,
    start INTEGER NOT NULL,
    last INTEGER NOT NULL,
    rows INTEGER NOT NULL,
    columns TEXT NOT NULL,  -- JSON
    shape TEXT,
    unsure INTEGER NOT NULL,
    PRIMARY KEY (version_id, number)
) WITHOUT ROWID;
CREATE INDEX table_cards_by_shape ON table_cards (shape);

-- Of a chunk that is laid out on a page: its cells, each with its wrapped lines joined.
ALTER TABLE chunks ADD COLUMN unwrapped TEXT;
CREATE INDEX chunks_laid_out ON chunks (version_id, position) WHERE unwrapped IS NOT NULL;

-- JSON: further sentences of the message, each with the path that a reader must be allowed to see.
ALTER TABLE alerts ADD COLUMN notes TEXT NOT NULL DEFAULT '[]';
