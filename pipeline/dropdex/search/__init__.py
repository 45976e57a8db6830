"""Finds passages: candidates from keywords and vectors, ranked by both."""
