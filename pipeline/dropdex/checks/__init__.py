"""Questions that must stay answered. The watcher imports only `due`, which needs no model."""

FILE_NAME = "checks.jsonl"
