"""Writes to Chroma, and keeps it running and equal to the ledger."""
