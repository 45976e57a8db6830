"""dropdex beside its baselines. `python -m benchmarks --help` lists the rows."""
