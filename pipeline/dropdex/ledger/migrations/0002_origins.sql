-- The file's inode, link targets and folders when it was last hashed. Empty if they are not known.
ALTER TABLE files ADD COLUMN origin TEXT NOT NULL DEFAULT '';
-- When the path first appeared. The guard against mass deletion uses it.
ALTER TABLE files ADD COLUMN added_at REAL NOT NULL DEFAULT 0;

-- The file that last replaced this version with another. Only a few unused versions are kept for each file.
ALTER TABLE versions ADD COLUMN released_by INTEGER;
CREATE INDEX versions_by_releaser ON versions (released_by) WHERE unused_since IS NOT NULL;
