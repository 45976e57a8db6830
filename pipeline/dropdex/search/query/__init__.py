"""Turns a query into keywords, a vector and the documents that it names."""
