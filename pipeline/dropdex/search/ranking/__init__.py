"""Finds candidates by keywords and by vectors, and orders them."""
