"""Functions on plain text: cleaning, the kinds of cells, keyword terms, redaction and phrases for messages."""
