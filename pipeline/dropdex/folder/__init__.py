"""Scans the knowledge folder, compares it with the ledger, and writes files into it."""
