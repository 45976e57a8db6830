-- Times are seconds since the epoch. Columns marked JSON hold what msgspec writes.

-- Small facts about the pipeline, as JSON: the watcher's pulse, the folder's identity, Chroma's address.
CREATE TABLE notes (key TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID;

-- One index is live. A second exists while `reindex` builds it. Each has an FTS5 table, keywords_<id>.
CREATE TABLE indexes (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    state TEXT NOT NULL CHECK (state IN ('live', 'building', 'retired')),
    collection TEXT NOT NULL,
    pin TEXT NOT NULL,  -- JSON
    probes BLOB         -- float32 vectors of the probe texts, from the first worker that embedded them
);

-- What one run of bytes became under one recipe. Files with the same bytes share it.
CREATE TABLE versions (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    digest TEXT NOT NULL,
    recipe TEXT NOT NULL,
    format TEXT,
    state TEXT NOT NULL DEFAULT 'unread' CHECK (state IN ('unread', 'read', 'failed')),
    next_page INTEGER NOT NULL DEFAULT 1,  -- where the next part starts
    chunks INTEGER NOT NULL DEFAULT 0,     -- of the parts that are complete
    attempts INTEGER NOT NULL DEFAULT 0,   -- jobs that started on it and died
    notices TEXT NOT NULL DEFAULT '[]',    -- JSON
    problem TEXT,                          -- JSON
    warnings TEXT NOT NULL DEFAULT '[]',   -- JSON
    details TEXT NOT NULL DEFAULT '{}',    -- JSON: what the reader guessed, such as the encoding
    unused_since REAL
);
CREATE INDEX versions_by_digest ON versions (digest);
CREATE INDEX versions_short_lived ON versions (id) WHERE format = 'fact'
    AND (json_extract(details, '$.expires') IS NOT NULL OR json_extract(details, '$.runs') IS NOT NULL);
CREATE INDEX versions_unused ON versions (unused_since) WHERE unused_since IS NOT NULL;

CREATE TABLE texts (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    digest BLOB NOT NULL UNIQUE,
    text TEXT NOT NULL
);

CREATE TABLE vectors (
    text_id INTEGER NOT NULL,
    index_id INTEGER NOT NULL,
    vector BLOB NOT NULL,  -- little-endian float32, unit length
    UNIQUE (text_id, index_id)
);

-- (text_id, heading, occurrence) identifies a chunk in its version, and is the same after an edit elsewhere.
CREATE TABLE chunks (
    version_id INTEGER NOT NULL,
    position INTEGER NOT NULL,
    text_id INTEGER NOT NULL,
    heading TEXT NOT NULL,
    occurrence INTEGER NOT NULL,
    page INTEGER,
    sheet TEXT,
    first_row INTEGER,
    last_row INTEGER,
    PRIMARY KEY (version_id, position)
) WITHOUT ROWID;
CREATE UNIQUE INDEX chunks_by_text ON chunks (text_id, version_id, heading, occurrence);

CREATE TABLE files (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    index_id INTEGER NOT NULL,
    name BLOB NOT NULL,     -- the path as the file system spells it
    path TEXT NOT NULL,     -- the path as people see it: NFC, with invalid bytes escaped
    is_fact INTEGER NOT NULL,
    stamp TEXT NOT NULL,    -- size, times and inode when it was last looked at
    size INTEGER NOT NULL,
    -- read: waits for its version. write: waits for its records. The rest are the states of the report.
    stage TEXT NOT NULL CHECK (stage IN ('read', 'write', 'indexed', 'failed', 'skipped')),
    wanted INTEGER,         -- the version in the folder; NULL where the bytes were not to be had
    live INTEGER,           -- the version that answers
    problem TEXT,           -- JSON
    rank REAL NOT NULL,     -- the highest goes first
    pending_since REAL,
    changed_at REAL NOT NULL,
    due_at REAL,            -- when a failure that may be a half-copied file is believed, or is tried again
    indexed_at REAL,
    UNIQUE (index_id, name)
);
CREATE INDEX files_by_path ON files (index_id, path);
CREATE INDEX files_by_stage ON files (stage, rank);
CREATE INDEX files_by_wanted ON files (wanted);
CREATE INDEX files_by_live ON files (live);
CREATE INDEX files_due ON files (due_at) WHERE due_at IS NOT NULL;

-- A chunk of one file in Chroma, under this id, and in keywords_<index_id>, under this rowid once stored.
CREATE TABLE records (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    index_id INTEGER NOT NULL,
    file_id INTEGER NOT NULL,
    text_id INTEGER NOT NULL,
    heading TEXT NOT NULL,
    occurrence INTEGER NOT NULL,
    state TEXT NOT NULL CHECK (state IN ('unembedded', 'ready', 'stored', 'retired')),
    rank REAL NOT NULL
);
CREATE UNIQUE INDEX records_by_file ON records (file_id, text_id, heading, occurrence) WHERE state != 'retired';
CREATE INDEX records_waiting ON records (index_id, state, rank DESC) WHERE state != 'stored';
CREATE INDEX records_waiting_by_text ON records (text_id) WHERE state = 'unembedded';
CREATE INDEX records_waiting_by_file ON records (file_id) WHERE state IN ('unembedded', 'ready');

-- All that search may return. Setting files.live swaps a file's whole version at once.
CREATE VIEW live_chunks AS
SELECT r.id, f.index_id, f.id AS file_id, f.path, f.is_fact, f.live IS NOT f.wanted AS stale,
       c.version_id, c.position, c.text_id, c.heading, c.page, c.sheet, c.first_row, c.last_row
FROM records r
JOIN files f ON f.id = r.file_id
JOIN chunks c ON c.text_id = r.text_id AND c.version_id = f.live
             AND c.heading = r.heading AND c.occurrence = r.occurrence
WHERE r.state != 'retired';

-- Files removed in the last minutes, which the guard against mass deletion counts and can put back.
CREATE TABLE removals (
    index_id INTEGER NOT NULL,
    name BLOB NOT NULL,
    size INTEGER NOT NULL,
    version_id INTEGER,
    at REAL NOT NULL,
    PRIMARY KEY (index_id, name)
) WITHOUT ROWID;
CREATE INDEX removals_by_version ON removals (version_id);

CREATE TABLE history (
    id INTEGER PRIMARY KEY,
    path TEXT NOT NULL,
    at REAL NOT NULL,
    event TEXT NOT NULL,
    detail TEXT NOT NULL
);
CREATE INDEX history_by_path ON history (path);

-- Running totals under minute 0, and the last day by the minute.
CREATE TABLE tallies (
    minute INTEGER NOT NULL,
    name TEXT NOT NULL,
    amount REAL NOT NULL,
    PRIMARY KEY (minute, name)
) WITHOUT ROWID;

-- What a command asks of the running watcher.
CREATE TABLE requests (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    body TEXT NOT NULL,  -- JSON
    at REAL NOT NULL,
    answered_at REAL
);

CREATE TABLE alerts (
    id TEXT PRIMARY KEY,
    kind TEXT NOT NULL,
    cause TEXT NOT NULL,    -- tells alerts of one kind apart
    problem TEXT NOT NULL,  -- JSON
    openings INTEGER NOT NULL DEFAULT 1,
    opened_at REAL NOT NULL,
    seen_at REAL NOT NULL,  -- when the fault last showed itself
    acknowledged_at REAL,
    resolved_at REAL
);
CREATE UNIQUE INDEX alerts_open ON alerts (kind, cause) WHERE resolved_at IS NULL;

CREATE TABLE alert_files (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    alert_id TEXT NOT NULL,
    path TEXT NOT NULL,
    version TEXT NOT NULL DEFAULT '',
    problem TEXT,  -- JSON
    added_at REAL NOT NULL,
    acknowledged INTEGER NOT NULL DEFAULT 0,
    ended_at REAL,
    UNIQUE (alert_id, path)
);
CREATE INDEX alert_files_by_path ON alert_files (path) WHERE ended_at IS NULL;
CREATE INDEX alert_files_open ON alert_files (alert_id) WHERE ended_at IS NULL;

-- What each channel last heard of each alert. What it has yet to hear follows from the difference.
CREATE TABLE deliveries (
    alert_id TEXT NOT NULL,
    channel TEXT NOT NULL,  -- a hash of its settings, never the URL
    heard TEXT NOT NULL,    -- JSON
    PRIMARY KEY (alert_id, channel)
) WITHOUT ROWID;
