"""Measures the decoded size of a Parquet file, in bounded memory."""

from itertools import islice

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow.parquet import ColumnChunkMetaData, ParquetFile

from trustgraph.data import limits
from trustgraph.data.io.decoding_limits import DecodingBudget, validate_byte_count, validate_shape


def validate_decoded_size(source: str, content: bytes, file: ParquetFile, budget: DecodingBudget) -> None:
    row_groups = [file.metadata.row_group(index) for index in range(file.num_row_groups)]
    validate_byte_count(source, sum(group.total_byte_size for group in row_groups), budget.file_bytes)
    validate_shape(source, file.metadata.num_rows, len(file.schema_arrow))
    # Run-length encoding stores any number of equal values in a few bytes.
    for index in range(len(file.schema)):
        value_count = sum(group.column(index).num_values for group in row_groups)
        budget.consume(value_count * max(file.schema.column(index).length, 4))
    _measure_strings(content, file, budget)


def _measure_strings(content: bytes, file: ParquetFile, budget: DecodingBudget) -> None:
    """Charge `budget` for the strings of dictionary-encoded and prefix-encoded columns, in bounded memory.

    Both encodings store a repeated string once, so the metadata does not give its decoded size.
    """
    for index in range(len(file.schema)):
        column = file.schema.column(index)
        if column.physical_type != "BYTE_ARRAY":
            continue
        dictionary_file = ParquetFile(pa.py_buffer(content), metadata=file.metadata, read_dictionary=[column.path])
        for group_index in range(file.num_row_groups):
            chunk = file.metadata.row_group(group_index).column(index)
            if "DELTA_BYTE_ARRAY" in chunk.encodings or (
                chunk.has_dictionary_page and column.logical_type.type == "JSON"
            ):
                # Arrow cannot read these as a dictionary. No value is larger than its chunk, which bounds a batch.
                batch_size = max(budget.limit // max(chunk.total_uncompressed_size, 1), 1)
                batches = file.iter_batches(batch_size, [group_index], [column.path])
            elif chunk.has_dictionary_page:
                if _is_dictionary_small(dictionary_file, group_index, chunk):
                    continue
                batches = dictionary_file.iter_batches(max(chunk.num_values, 1), [group_index], [column.path])
            else:
                continue
            for batch in batches:
                budget.consume(sum(map(_count_decoded_bytes, batch.columns)))


def _is_dictionary_small(dictionary_file: ParquetFile, group_index: int, chunk: ColumnChunkMetaData) -> bool:
    """Return whether the chunk is within the expansion limit even if every value is its longest dictionary entry.

    This avoids reading a typical column twice: Arrow returns the whole dictionary with the first row.
    """
    for batch in islice(dictionary_file.iter_batches(1, [group_index], [chunk.path_in_schema]), 1):
        if batch.num_columns == 1 and pa.types.is_dictionary(batch[0].type) and len(batch[0].dictionary):
            max_length = pc.max(pc.binary_length(batch[0].dictionary)).as_py()
            return max_length * chunk.num_values <= limits.MAX_EXPANSION_RATIO * chunk.total_compressed_size
    return False


def _count_decoded_bytes(array: pa.Array) -> int:
    if pa.types.is_dictionary(array.type):
        return pc.sum(pc.binary_length(array.dictionary).take(array.indices), min_count=0).as_py()
    if pa.types.is_struct(array.type):
        return sum(map(_count_decoded_bytes, array.flatten()))
    return _count_decoded_bytes(array.values) if pa.types.is_nested(array.type) else array.nbytes
