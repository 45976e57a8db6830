"""Compares dropdex with its baselines. `python -m benchmarks --help` lists the rows."""
