"""Functions on plain text: cleaning, keyword terms, redaction and phrases for messages."""
