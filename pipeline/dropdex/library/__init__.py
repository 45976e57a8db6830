"""The indexed documents, served from the ledger. Each call sees one whole version of a file."""
