"""Finds changes in the knowledge folder and records them in the ledger."""
