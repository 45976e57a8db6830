-- The text "title. headings" of each section of a version. Its vector counts for each of the section's chunks.
CREATE TABLE headings (
    version_id INTEGER NOT NULL,
    heading TEXT NOT NULL,
    text_id INTEGER NOT NULL,
    PRIMARY KEY (version_id, heading)
) WITHOUT ROWID;
CREATE INDEX headings_by_text ON headings (text_id);

CREATE TABLE unembedded_headings (
    text_id INTEGER NOT NULL,
    index_id INTEGER NOT NULL,
    rank REAL NOT NULL,
    PRIMARY KEY (text_id, index_id)
) WITHOUT ROWID;
CREATE INDEX unembedded_headings_by_rank ON unembedded_headings (index_id, rank DESC);
