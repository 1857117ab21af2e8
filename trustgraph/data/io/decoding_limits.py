"""Checks of a source's size, made before its cells are allocated."""

from trustgraph.data import limits
from trustgraph.errors import InputError


def validate_shape(source: str, row_count: int, column_count: int) -> None:
    if row_count > limits.MAX_ROW_COUNT:
        raise InputError(f"{source} has {row_count:,} rows, and the limit is {limits.MAX_ROW_COUNT:,}.")
    if column_count > limits.MAX_COLUMN_COUNT:
        raise InputError(f"{source} has {column_count:,} columns, and the limit is {limits.MAX_COLUMN_COUNT:,}.")


def validate_byte_count(source: str, byte_count: int, compressed_bytes: int) -> None:
    if byte_count > limits.MAX_DECOMPRESSED_BYTES:
        raise InputError(f"{source} is over the limit of {limits.MAX_DECOMPRESSED_BYTES >> 30} GiB. Split it.")
    if byte_count > limits.EXPANSION_ALLOWANCE_BYTES + limits.MAX_EXPANSION_RATIO * compressed_bytes:
        raise InputError(f"{source} decompresses to over {limits.MAX_EXPANSION_RATIO} times its size, the limit.")


def validate_line_lengths(source: str, text: bytes) -> None:
    start = 0
    while (stop := start + limits.MAX_LINE_BYTES + 1) <= len(text):
        if not (start := text.rfind(b"\n", start, stop) + 1):
            line = text.count(b"\n", 0, stop) + 1
            raise InputError(f"{source}, line {line}: the limit for a line is {limits.MAX_LINE_BYTES:,} bytes.")


class DecodingBudget:
    """Limits the size of a file's decoded cells, in formats that store a repeated or empty cell in a few bytes."""

    def __init__(self, source: str, file_bytes: int) -> None:
        self.source, self.file_bytes = source, file_bytes
        self.limit = self.remaining_bytes = limits.EXPANSION_ALLOWANCE_BYTES + limits.MAX_EXPANSION_RATIO * file_bytes

    def consume(self, byte_count: int) -> None:
        """Account for `byte_count` bytes that are about to be allocated, and raise InputError past the limit."""
        self.remaining_bytes -= byte_count
        if self.remaining_bytes < 0:
            raise InputError(
                f"{self.source} decodes to over {limits.MAX_EXPANSION_RATIO} times its size, which is the limit. "
                "Remove the rows and columns that are empty or repeat a long value."
            )

    def consume_cells(self, row_count: int, column_count: int, cell_bytes: int) -> None:
        validate_shape(self.source, row_count, column_count)
        self.consume(row_count * int(column_count) * cell_bytes)
