-- The version that answers by keywords while the file has no live one. At most one of the two is set.
ALTER TABLE files ADD COLUMN provisional INTEGER;
-- The version that search, read and query see, or NULL if the file has none.
ALTER TABLE files ADD COLUMN answering INTEGER GENERATED ALWAYS AS (coalesce(live, provisional)) VIRTUAL;
CREATE INDEX files_provisional ON files (provisional) WHERE provisional IS NOT NULL;
CREATE INDEX files_awaiting_keywords ON files (index_id, rank)
    WHERE stage = 'write' AND live IS NULL AND provisional IS NOT wanted AND NOT is_fact;

-- Set when the record is put in the keyword table ahead of its upsert.
ALTER TABLE records ADD COLUMN has_keywords INTEGER NOT NULL DEFAULT 0;
CREATE INDEX records_awaiting_keywords ON records (file_id)
    WHERE state IN ('unembedded', 'ready') AND NOT has_keywords;

-- All that search may return. One update of a file's row swaps its whole version.
DROP VIEW live_chunks;
CREATE VIEW live_chunks AS
SELECT r.id, f.index_id, f.id AS file_id, f.path, f.is_fact, f.answering IS NOT f.wanted AS stale,
       c.version_id, c.position, c.text_id, c.heading, c.page, c.sheet, c.first_row, c.last_row,
       f.live IS NULL AS provisional
FROM records r
JOIN files f ON f.id = r.file_id
JOIN chunks c ON c.text_id = r.text_id AND c.version_id = f.answering
             AND c.heading = r.heading AND c.occurrence = r.occurrence
WHERE r.state != 'retired';
