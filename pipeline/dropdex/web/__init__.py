"""The status page and the API. Importing this package, or its client, loads no server code."""
