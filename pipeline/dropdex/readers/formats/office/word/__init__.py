"""Reads the formats of word processors."""
