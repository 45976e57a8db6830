-- The length of the version's text, so that a list of documents reads none of their chunks.
ALTER TABLE versions ADD COLUMN characters INTEGER NOT NULL DEFAULT 0;
UPDATE versions SET characters = (SELECT total(length(text) - repeated)
    FROM chunks CROSS JOIN texts t ON t.id = text_id WHERE version_id = versions.id);
