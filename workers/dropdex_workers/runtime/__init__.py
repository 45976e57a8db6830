"""What the parts of a daemon share: the clock, the context, child processes and the disk check."""
