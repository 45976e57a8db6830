"""The settings, the state folder and the log."""
