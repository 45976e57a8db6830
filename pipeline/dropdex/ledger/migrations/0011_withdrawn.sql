-- No command waits for these any more, and a scan's request has another name now.
DELETE FROM requests;

UPDATE notes SET key = 'watcher_status' WHERE key = 'pulse';
UPDATE notes SET key = 'folder_identity' WHERE key = 'ground';
UPDATE notes SET key = 'files_before_delete' WHERE key = 'held_against';
UPDATE notes SET key = 'changing' WHERE key = 'unsettled';
