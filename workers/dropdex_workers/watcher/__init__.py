"""Starts the watcher, wires its parts together and runs their threads."""
