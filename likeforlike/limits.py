"""What the product refuses, and the bounds that keep a run small. docs/inputs.md states them."""

MAX_COLUMNS = 2_000
MAX_CLASSES = 500
MAX_FIELD_BYTES = 100_000
MAX_SEGMENT_VALUES = 1_000_000

MIN_OUTCOMES = 20  # fewer usable outcomes than this say nothing about a period
MIN_LEVEL_ROWS = 10  # a rarer level could identify a person, so it is pooled
MAX_LEVELS = 1_000  # the commonest levels of a column keep their names
LABEL_LENGTH = 200

RARE = "(rare levels)"
MISSING = "(missing)"
HUGE = 1e30  # anything larger is a placeholder, and is counted with the infinities
