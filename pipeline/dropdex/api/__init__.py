"""`KnowledgeBase`, and its two backends: a local project and a watcher's URL."""
