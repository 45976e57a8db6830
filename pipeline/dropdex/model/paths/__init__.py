"""Which files are meant: scopes, filters, globs and ignore rules."""
