"""The worker: a Celery pool that reads files and embeds texts. It opens neither ledger nor Chroma."""
