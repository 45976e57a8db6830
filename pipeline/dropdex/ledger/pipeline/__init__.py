"""The work of indexing: what the watcher writes as a file is found, read, embedded and stored."""
