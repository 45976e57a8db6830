"""Drop files into a folder; agents search them, or a person is told why not."""
