"""Upper limits on sources and settings. Each is far above real use."""

MAX_ID_CHARACTERS = 1_000
MAX_RAW_CELL_CHARACTERS = 4 * MAX_ID_CHARACTERS  # of an id, number or time, before stripping and normalization
MAX_MAGNITUDE = 1e15  # of a rating or weight, so that sums of their squares stay finite
MAX_EVENT_COUNT = 10**9  # of one row, so that the sum over all rows fits in 64 bits
MAX_LINE_BYTES = 131_072  # also the longest cell that Python's csv module reads
MAX_COLUMN_COUNT = 1_000
MAX_ROW_COUNT = 200_000_000
MAX_DECOMPRESSED_BYTES = 4 * 2**30
MAX_EXPANSION_RATIO = 200  # of a compressed or encoded file; real tables compress about fivefold
EXPANSION_ALLOWANCE_BYTES = 2**26  # allowed in addition to MAX_EXPANSION_RATIO times the file's size
MAX_DERIVED_EDGE_COUNT = (
    50_000_000  # of one type, if a setting allows more than DERIVED_EDGE_ALLOWANCE_PER_USER edges per user
)
DERIVED_EDGE_ALLOWANCE_PER_USER = 100
