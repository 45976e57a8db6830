"""PDF, on PDFium. This file imports nothing, since drawing a page needs only a few of the modules."""
