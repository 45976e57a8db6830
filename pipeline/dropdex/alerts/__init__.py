"""Alerts: how they read, when a channel is owed a notice, and how it gets one."""
