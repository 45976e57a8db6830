"""Sets of HTML tags."""

HEADINGS = frozenset(("h1", "h2", "h3", "h4", "h5", "h6"))
_OTHER_BLOCKS = (
    "address article aside blockquote body caption center dd details div dl dt fieldset figcaption figure "
    "footer form header hr legend li main ol p pre section summary table td th title tr ul"
)
BLOCKS = HEADINGS | frozenset(_OTHER_BLOCKS.split())
TAGS_PER_LEVEL = 20  # Some pages leave hundreds of <font> and <b> tags open, so those count for less.
ROW_GROUPS = ("thead", "tbody", "tfoot")
