"""Thresholds that several modules share. The others are in their own module."""

JUDGED_COLUMNS = 200  # Only so many columns are looked at, so that a very wide sheet takes no longer.
MIN_PATTERN = 3  # In rows or cells. Fewer may be alike by chance.
MAX_HEADER_ROWS = 4  # As for two rows of groups, the names and their units.
MAX_TITLES = 4  # In lines above a table: a company, a statement, its period and its unit.
SAMPLE_ROWS = 100  # So many first rows show a table's header and what its columns hold.
MAX_TITLE = 200  # In characters. Longer text is a note, which is not repeated with every row.
LABEL_LOOKAHEAD = 3  # In rows. A section's label may have two more labels between it and its first row.
MAX_LATER_NAME = 80  # In characters. A row with a longer cell does not begin another table.
