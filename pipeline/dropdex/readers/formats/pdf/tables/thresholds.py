"""Thresholds that several modules share. The others are in their own module. An em is the text's size."""

RULE_SLACK = 2  # In points. Text may reach this far past the rule or the shading that is drawn for it.
BLANK_LINES = 2.5  # In ems. A larger gap parts a caption or a header from the lines that it would belong to.
WRAP_GAP = 0.6  # In ems. The lines of one paragraph or cell are closer than this.
BASELINE_STEP = 4  # In points. Baselines that round to the same step are taken as one line.
COLUMN_OVERLAP = 0.3  # Of a width. Text or a column that overlaps a column by less only grazes it.
TIGHT_GAP = 0.5  # In ems. Lines with no more between them are set as one cell.
LINE_PITCH = 2.2  # In ems. The next line of a paragraph, or row of a table of words, is nearer than this.
EDGE = 1  # In points. A test of what lies inside or beside a box keeps this far from its edge.
SHORT_CELL = 30  # In characters. Shorter text may be a cell. Longer text may be a line of prose.
MIN_PATTERN = 3  # In rows or cells. Fewer may be alike by chance.
