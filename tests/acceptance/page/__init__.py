"""The status page in headless Chromium. It is a package, so that its modules share a watcher and a browser."""
