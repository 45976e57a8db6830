"""Each row takes a `Bench` and yields its figures."""
