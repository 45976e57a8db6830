"""The status page and the HTTP API. Importing this package does not load the web framework."""
