"""The Celery app, its brokers, and the messages between watcher and workers."""
