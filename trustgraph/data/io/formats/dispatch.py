"""Opens a path or a frame as a Table, choosing the reader by the file's suffix."""

import bz2
import gzip
import io
import json
import lzma
import os
import zipfile
import zlib
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

import pandas as pd
import pyarrow as pa
from pyarrow.parquet import ParquetFile

from trustgraph.data.arguments import to_path
from trustgraph.data.io.decoding_limits import DecodingBudget, validate_byte_count, validate_shape
from trustgraph.data.io.formats import delimited, frames, graph_formats, records
from trustgraph.data.io.formats.parquet_limits import validate_decoded_size
from trustgraph.data.io.inference.column_aliases import SourceSpec
from trustgraph.data.io.table import Table, format_value
from trustgraph.errors import InputError

# The exceptions that the libraries raise for a truncated, encrypted or mislabeled file.
_CORRUPT_FILE_ERRORS = (OSError, EOFError, RuntimeError, zlib.error, lzma.LZMAError, zipfile.BadZipFile)


def _open_single_member(file: BinaryIO) -> Any:
    archive = zipfile.ZipFile(file)
    names = [name for name in archive.namelist() if not name.endswith("/") and "__MACOSX" not in name]
    if len(names) != 1:
        raise InputError(f"{file.name} contains {format_value(names)}. Extract it, and pass the file to read.")
    return archive.open(names[0])


_DECOMPRESSORS: dict[str, Callable[[BinaryIO], Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zst": partial(pa.input_stream, compression="zstd"),
    ".zip": _open_single_member,
}


def open_table(source: Any, spec: SourceSpec) -> Table:
    if isinstance(source, pd.DataFrame):
        return _read_dataframe(f"The {spec.kind} DataFrame", source)
    if not isinstance(source, str | os.PathLike):
        return frames.read_frame(source, spec)
    try:
        return _read_file(os.fspath(source), to_path(source, spec.kind), spec)
    except (*_CORRUPT_FILE_ERRORS, pa.ArrowException) as error:
        reason = getattr(error, "strerror", None) or f"it is corrupt, or its suffix is wrong ({error})"
        raise InputError(f"Cannot read {source}: {reason}.") from None


def _read_dataframe(source: str, frame: pd.DataFrame) -> Table:
    validate_shape(source, *frame.shape)
    has_column_names = any(isinstance(name, str) for name in frame.columns)
    index_levels = [name for name in frame.index.names if name is not None and name not in frame.columns]
    frame = frame.reset_index(index_levels) if index_levels else frame
    cells = frame.set_axis(range(frame.shape[1]), axis=1).reset_index(drop=True)
    return Table(source, "a table", list(map(str, frame)) if has_column_names else None, cells, "row", True)


def _read_file(source: str, path: Path, spec: SourceSpec) -> Table:
    content, suffix = _read_decompressed(source, path)
    budget = DecodingBudget(source, path.stat().st_size or len(content))  # a pipe has no size
    if suffix in (".parquet", ".pq"):
        validate_decoded_size(source, content, file := ParquetFile(pa.py_buffer(content)), budget)
        names = [name for name in file.schema_arrow.names if not name.startswith("__index_level_")]
        table = frames.arrow_to_table(source, "Parquet", file.read(names), first_row=1)
    elif suffix in (".xlsx", ".xlsm"):
        from trustgraph.data.io.formats.excel import read_workbook

        table = read_workbook(source, content, spec, budget)
    else:
        graph_formats.validate_supported_format(source, content, suffix)
        content = _transcode_to_utf8(source, content, spec)
        if suffix in (".jsonl", ".ndjson", ".json"):
            table = records.read_json(source, content, budget)
        else:
            table = (graph_formats.find_reader(content) or delimited.read_delimited)(source, content, spec, budget)
    table.budget = budget
    return table


def _read_decompressed(source: str, path: Path) -> tuple[bytes, str]:
    """Return the decompressed content of the file, and the suffix that identifies its format."""
    validate_byte_count(source, file_bytes := path.stat().st_size, file_bytes)
    content, suffix = io.BytesIO(), path.suffix.lower()
    is_compressed = suffix in _DECOMPRESSORS
    with path.open("rb") as file, _DECOMPRESSORS[suffix](file) if is_compressed else file as stream:
        while content.write(stream.read(2**22)):
            validate_byte_count(source, content.tell(), (file if is_compressed else content).tell())
        name = stream.name if suffix == ".zip" else path.stem if is_compressed else path
    return content.getvalue(), Path(name).suffix.lower()


def _transcode_to_utf8(source: str, content: bytes, spec: SourceSpec) -> bytes:
    encoding = spec.encoding or json.detect_encoding(content)  # honours a byte-order mark
    try:
        is_ascii = encoding == "utf-8" and content.isascii()
        return content if is_ascii else content.decode(encoding).removeprefix("\ufeff").encode()
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(
            f"{source}, line {line}: the bytes {error.object[error.start : error.end]!r} are not {error.encoding} "
            f"text. Save the file as UTF-8, or set its encoding, as in {spec.format_option('encoding', 'cp1252')}."
        ) from None
