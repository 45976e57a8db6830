-- A compact copy of part of the keyword table. A range is 8,192 record ids.
CREATE TABLE postings (
    index_id INTEGER NOT NULL,
    term TEXT NOT NULL,
    range INTEGER NOT NULL,
    offsets BLOB NOT NULL,  -- of the records that hold the term, from the range's start; little-endian uint16
    UNIQUE (index_id, term, range)
);
CREATE INDEX postings_by_range ON postings (index_id, range, term);
