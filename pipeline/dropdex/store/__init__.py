"""All requests to Chroma, and the audit of its contents against the ledger."""
