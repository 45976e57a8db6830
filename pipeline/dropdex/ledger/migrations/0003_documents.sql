-- JSON: the title, date and metadata that the document gives itself.
ALTER TABLE versions ADD COLUMN properties TEXT NOT NULL DEFAULT '{}';

-- JSON: the text and address of each link in the chunk, or NULL if it has none.
ALTER TABLE chunks ADD COLUMN links TEXT;
-- The attachment, message or archive member that the chunk comes from.
ALTER TABLE chunks ADD COLUMN part TEXT;

-- The cells of the table rows that begin in a chunk. They are apart from `chunks`, which every search reads.
CREATE TABLE cells (
    version_id INTEGER NOT NULL,
    position INTEGER NOT NULL,
    tables TEXT NOT NULL,  -- JSON: a list of {head, rows}. A null head continues the previous table.
    UNIQUE (version_id, position)
);
