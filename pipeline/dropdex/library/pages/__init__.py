"""A page of a PDF or a scan as a picture. `requesting` runs in the caller's process, and the rest in a child."""
