"""The daemons: watcher, workers and their supervisor. Not a public interface."""
