"""Keeps secrets out of the index: skips key files, and masks the secrets in other files."""
