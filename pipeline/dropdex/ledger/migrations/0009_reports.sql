-- For a move: on the old path's removal the new path, and on the new path's arrival the old one.
-- It may be in another scope, so it is never shown without a check.
ALTER TABLE history ADD COLUMN other_path TEXT;

-- Set when an alert opens again, since opened_at then starts anew.
ALTER TABLE alerts ADD COLUMN first_opened_at REAL;
ALTER TABLE alerts ADD COLUMN earlier_seconds REAL NOT NULL DEFAULT 0;
