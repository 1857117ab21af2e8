"""A small source that would decode to a huge one is rejected before it is decoded."""

import gzip
import io
import json
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import trustgraph as tg
from trustgraph.data import limits
from trustgraph.errors import InputError

ROW_COUNT = 2_000
LONG_ID = "u" * 30_000  # 60 MB if it is copied for each row
MAX_ALLOCATED_BYTES = 10 * 2**20


@pytest.fixture(autouse=True)
def small_free_allowance(monkeypatch):
    monkeypatch.setattr(limits, "EXPANSION_ALLOWANCE_BYTES", 2**20)


@pytest.fixture(scope="module")
def memory_pools():
    """Keeps each pool alive for as long as a buffer may refer to it."""
    return []


@pytest.fixture
def measure_rejection(memory_pools):
    """Returns the error message for a source, and the peak number of bytes that Arrow allocated."""

    def measure(source):
        default_pool = pa.default_memory_pool()
        memory_pools.append(pool := pa.proxy_memory_pool(default_pool))
        pa.set_memory_pool(pool)
        try:
            with pytest.raises(InputError) as caught:
                tg.Dataset(source)
        finally:
            pa.set_memory_pool(default_pool)
        return str(caught.value), pool.max_memory()

    return measure


def repeat_encoded(value):
    return pa.DictionaryArray.from_arrays(np.zeros(ROW_COUNT, np.int32), [value])


PARQUET_CASES = {
    "dictionary": lambda value: (repeat_encoded(value), {}),
    "dictionary without Arrow schema": lambda value: (repeat_encoded(value), {"store_schema": False}),
    "short first row": lambda value: (pa.array(["1"] + [value] * (ROW_COUNT - 1)), {}),
    "null first row": lambda value: (pa.array([None] + [value] * (ROW_COUNT - 1)), {}),
    "string view": lambda value: (pa.array([value] * ROW_COUNT, pa.string_view()), {}),
    "large string": lambda value: (pa.array([value] * ROW_COUNT, pa.large_string()), {}),
    "row groups": lambda value: (pa.array([value] * ROW_COUNT), {"row_group_size": 500}),
    "list": lambda value: (pa.array([[value]] * ROW_COUNT), {}),
    "struct": lambda value: (pa.array([{"id": value}] * ROW_COUNT), {}),
    "map": lambda value: (pa.array([[("id", value)]] * ROW_COUNT, pa.map_(pa.string(), pa.string())), {}),
    "JSON": lambda value: (pa.array([value] * ROW_COUNT, pa.json_()), {}),
    "fixed length": lambda value: (pa.array([value.encode()] * ROW_COUNT, pa.binary(len(value))), {}),
    "plain": lambda value: (pa.array([value] * ROW_COUNT), {"use_dictionary": False}),
    "prefix": lambda value: (
        pa.array([value] * ROW_COUNT),
        {"use_dictionary": False, "column_encoding": {"note": "DELTA_BYTE_ARRAY"}},
    ),
}


def write_parquet(path, case, value):
    column, options = PARQUET_CASES[case](value)
    table = pa.table({"user": np.arange(ROW_COUNT), "item": ["x"] * ROW_COUNT, "rating": np.ones(ROW_COUNT)})
    pq.write_table(table.append_column("note", column), path, compression="zstd", **options)
    return path


@pytest.mark.parametrize("case", PARQUET_CASES)
def test_parquet_with_repeated_long_value_is_rejected_before_decoding(tmp_path, measure_rejection, case):
    assert len(tg.Dataset(write_parquet(tmp_path / "short.parquet", case, "1")).rated) == ROW_COUNT
    message, peak_bytes = measure_rejection(write_parquet(tmp_path / "long.parquet", case, LONG_ID))
    assert "200 times its size" in message
    assert peak_bytes < MAX_ALLOCATED_BYTES


def test_parquet_with_run_length_encoded_rows_is_rejected_before_decoding(tmp_path, measure_rejection):
    table = pa.table(dict.fromkeys(["user", "item", "rating"], np.ones(10**6, np.int64)))
    pq.write_table(table, tmp_path / "ratings.parquet", compression="zstd")
    message, peak_bytes = measure_rejection(tmp_path / "ratings.parquet")
    assert "200 times its size" in message
    assert peak_bytes < MAX_ALLOCATED_BYTES


@pytest.mark.parametrize("dtype", [object, "category", "string[python]", "dictionary"])
def test_dataframe_with_shared_long_id_is_rejected_before_copying(measure_rejection, dtype):
    if dtype == "dictionary":
        users = pd.arrays.ArrowExtensionArray(repeat_encoded(LONG_ID))
    else:
        users = pd.Series([LONG_ID] * ROW_COUNT, dtype=object).astype(dtype)
    message, peak_bytes = measure_rejection(pd.DataFrame({"user": users, "item": "x", "rating": 1}))
    assert "row 0: the user 'uuu" in message and "1,000 characters" in message
    assert peak_bytes < MAX_ALLOCATED_BYTES


def test_workbook_with_shared_long_string_is_rejected(tmp_path, measure_rejection):
    workbook, buffer = openpyxl.Workbook(), io.BytesIO()
    for item in range(ROW_COUNT):
        workbook.active.append(["PLACEHOLDER", item, 1])
    workbook.save(buffer)
    with zipfile.ZipFile(buffer) as original, zipfile.ZipFile(tmp_path / "r.xlsx", "w", zipfile.ZIP_DEFLATED) as copy:
        for name in original.namelist():
            copy.writestr(name, original.read(name).replace(b"PLACEHOLDER", LONG_ID.encode()))
    message, peak_bytes = measure_rejection(tmp_path / "r.xlsx")
    assert "200 times its size" in message
    assert peak_bytes < MAX_ALLOCATED_BYTES


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("r.csv", "user,item,rating" + "," * 990 + "\n" + "1,2,3\n" * ROW_COUNT),
        ("r.jsonl", json.dumps(dict.fromkeys(range(990))) + "\n" + "{}\n" * ROW_COUNT),
    ],
    ids=["csv", "jsonl"],
)
def test_short_rows_under_wide_header_are_rejected_before_padding(get_error_message, name, content):
    assert "200 times its size" in get_error_message(content, name=name)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("t.csv.gz", "from,to" + "," * 20 + "\n1,2" + "," * 20 + "\n" * 10**5 + "3,4"),
        ("t.csv.gz", "from,to\n1,2\n" + "#\n" * 10**4),
        ("t.csv.gz", "from,to\n" + '"a"b,"c"d\n' * 10**4),
        ("t.json.gz", "[" + "{}," * 10**5 + "{}]"),
        ("t.json.gz", json.dumps({"user": "a", "friends": "b|" * 10**5})),
    ],
    ids=["empty lines", "comments", "literal quotes", "objects", "list of ids"],
)
def test_compressed_file_of_many_tiny_parts_is_rejected(get_error_message, name, content):
    assert "200 times its size" in get_error_message(gzip.compress(content.encode()), "trust", name=name)
