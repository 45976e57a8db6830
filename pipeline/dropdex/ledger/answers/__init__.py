"""What searches, reads and reports ask of the ledger."""
