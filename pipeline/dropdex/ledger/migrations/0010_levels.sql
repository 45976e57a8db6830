-- JSON: the level and text of each heading that begins in the chunk, where a heading labels only its own page.
-- Outlines use it to let a section go on over pages.
ALTER TABLE chunks ADD COLUMN opens TEXT;
