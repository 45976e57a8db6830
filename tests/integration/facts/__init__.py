"""The facts API with a running watcher. A package, so that its tests share one watcher."""
