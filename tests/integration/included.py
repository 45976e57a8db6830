"""The `include` setting for each sample file whose manifest expects what is left out by default."""

from dropdex.config.settings import FileRule

INCLUDED = {
    "slides-table-notes.odp": ("notes",),
    "slides-table-notes.ppt": ("notes",),
    "slides-with-notes.pptx": ("notes",),
}


def rules(name):
    return (FileRule("*", include=INCLUDED[name]),) if name in INCLUDED else ()
