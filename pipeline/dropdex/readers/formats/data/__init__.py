"""Formats that programs export: delimited tables, JSON and XML."""
