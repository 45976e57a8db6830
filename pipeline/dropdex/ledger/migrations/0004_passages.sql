-- How a chunk is joined to the one before it in a passage: the white space between them, and how many of
-- its first characters repeat that chunk. The gap is NULL until an older version is read again.
ALTER TABLE chunks ADD COLUMN gap TEXT;
ALTER TABLE chunks ADD COLUMN repeated INTEGER NOT NULL DEFAULT 0;
