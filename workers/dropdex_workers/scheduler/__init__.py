"""Sends jobs to workers, tracks their leases and records their results."""
