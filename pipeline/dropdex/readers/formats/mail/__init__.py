"""Reads mail. `mime` and `outlook` each parse a `Message`, and `message` turns it into items."""
