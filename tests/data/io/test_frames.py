"""Arrow streams, sparse matrices and NetworkX graphs."""

import itertools
from datetime import date
from decimal import Decimal
from uuid import UUID

import duckdb
import networkx as nx
import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pytest
import scipy.sparse

import trustgraph as tg
from trustgraph.data import limits

COLUMNS = {"user": ["ann", "bob", None], "item": [1, 2, 3], "rating": [4.5, 3.0, 1.0]}
KEY = UUID(int=1)


def list_rows(frame):
    return frame.astype(object).to_numpy().tolist()


def test_polars_duckdb_and_arrow_give_the_same_rows():
    table, frame = pa.table(COLUMNS), pl.DataFrame(COLUMNS)
    categorical_frame = frame.with_columns(pl.col("user").cast(pl.Categorical))
    for source in (table, table.to_reader(1), frame, categorical_frame, duckdb.from_arrow(table)):
        assert list_rows(tg.Dataset(source).ratings) == [["ann", 1, 4.5], ["bob", 2, 3]]
    with pytest.raises(tg.InputError, match=r"collect\(\)"):
        tg.Dataset(frame.lazy())
    with pytest.raises(tg.InputError, match="cannot be read as a table"):
        tg.Dataset(frame["item"])


@pytest.mark.parametrize(
    ("ids", "expected"),
    [
        (pa.array(["a"], pa.string_view()), "a"),
        (pa.array([b"a"], pa.binary_view()), "a"),
        (pa.array([b"\xff\x01"]), "ff01"),
        (pa.array([KEY.bytes], pa.uuid()), str(KEY)),
        (pa.array([KEY.bytes], pa.binary(16)), str(KEY)),
        (pa.array([Decimal("7.00")]), 7),
        (pa.array([7], pa.uint8()).dictionary_encode(), 7),
        (pa.array(np.array([7], np.float16)), 7),
        (pc.run_end_encode(pa.array(["b", "b", "a"]))[2:], "a"),
        (pa.array([["a"]], pa.large_list(pa.string_view())), "a"),
        (pa.array([["a"]], pa.list_view(pa.string())), "a"),
    ],
    ids=lambda value: str(getattr(value, "type", "")),
)
def test_id_of_any_logical_type_is_read(ids, expected):
    assert list_rows(tg.Dataset(trust=pa.table({"from": [1], "to": ids})).trust) == [[1, expected, 1]]


@pytest.mark.parametrize("users", [[3, 0, 3, 1], [3, -1, 3, 10**12], ["c", "a", "c", "a name of over twelve bytes"]])
def test_chunked_polars_frame_is_read_without_joining_its_chunks(users):
    rows = [[user, item, item / 2] for item, user in enumerate(users)]
    parts = [pl.DataFrame(part, list(COLUMNS), orient="row") for part in (rows[:1], rows[1:3], rows[3:])]
    frame = pl.concat(parts, rechunk=False)
    assert list_rows(tg.Dataset(frame).ratings) == rows
    assert frame.n_chunks("all") == [3, 3, 3]


def test_polars_frame_with_no_rows_is_empty():
    frame = pl.DataFrame(COLUMNS).clear()
    assert tg.Dataset(frame).reports["ratings"].warnings == ["It has no rows."]


def test_polars_128_bit_integers_are_read():
    frame = pl.DataFrame({"from": [1], "to": [2**100], "weight": [-2]}).cast(pl.Int128)
    assert list_rows(tg.Dataset(trust=frame).trust) == [[1, str(2**100), -2]]


def test_values_and_attributes_of_any_logical_type_are_read():
    others = {
        "day": pa.array([date(2024, 1, 31)]),
        "price": pa.array([Decimal("1.50")]),
        "tags": pa.array([["p"]], pa.list_(pa.string_view(), 1)),
        "size": pa.array([{"width": 2}]),
        "pairs": pa.array([[("a", 1)]], pa.map_(pa.string(), pa.int8())),
        "empty": pa.nulls(1),
        "text": pa.array(["{}"], pa.json_()),
        "either": pa.UnionArray.from_sparse(pa.array([0], pa.int8()), [pa.array([5])]),
    }
    table = pa.table({"user": [1], "item": [2], "rating": [Decimal("4.5")], "date": others["day"]} | others)
    data = tg.Dataset(table, table.rename_columns({"item": "friend"}), items=table.select(["item", *others]))
    assert (data.rated.value.tolist(), data.stated.time.tolist()) == ([4.5], [1706659200])
    assert list_rows(data.items) == [[2, date(2024, 1, 31), 1.5, ["p"], '{"width": 2}', '[["a", 1]]', None, "{}", 5]]


def test_endless_stream_is_rejected(monkeypatch):
    monkeypatch.setattr(limits, "MAX_ROW_COUNT", 100)
    batch = pa.record_batch(COLUMNS)
    with pytest.raises(tg.InputError, match="limit is 100"):
        tg.Dataset(pa.RecordBatchReader.from_batches(batch.schema, itertools.repeat(batch)))


@pytest.mark.parametrize("layout", ["csr_array", "csc_matrix", "dok_array", "coo_array"])
def test_sparse_matrix_ids_are_its_indices(layout):
    matrix = getattr(scipy.sparse, layout)(np.array([[0, 4.5], [-1, 0]]))
    data = tg.Dataset(matrix, matrix)
    assert list_rows(data.ratings) == list_rows(data.trust) == [[0, 1, 4.5], [1, 0, -1]]
    assert tg.Dataset(matrix.astype(bool), likes=True).likes


def test_networkx_graphs_give_links_ratings_and_attributes():
    links = nx.DiGraph([("a", "b", {"weight": -2}), ("a", "c")])
    links.nodes["a"]["name"] = "Ann"
    data = tg.Dataset(trust=links, users=links)
    assert (list_rows(data.trust), data.names[0]) == ([["a", "b", -2], ["a", "c", 1]], {"a": "Ann"})
    assert list_rows(tg.Dataset(trust=nx.Graph([(1, 2)])).trust) == [[1, 2, 1], [2, 1, 1]]

    ratings = nx.Graph([("x", "a", {"rating": 4})])
    with pytest.raises(tg.InputError, match="undirected"):
        tg.Dataset(ratings)
    nx.set_node_attributes(ratings, {"a": 0, "x": 1}, "bipartite")
    assert list_rows(tg.Dataset(ratings).ratings) == [["a", "x", 4]]
