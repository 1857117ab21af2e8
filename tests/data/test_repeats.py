"""Repeated events: their counts and first times, rewinding to a cutoff, and the content hash."""

from dataclasses import replace
from datetime import date

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import trustgraph as tg
from trustgraph.data.edges import Edges
from trustgraph.data.repeats import rewind_edges

EVENT_COLUMNS = ["user", "item", "rating", "time"]
event_lists = st.lists(
    st.tuples(st.integers(0, 2), st.integers(0, 1), st.integers(1, 5), st.none() | st.integers(1, 5)), min_size=1
)


def build_dataset(events, **options):
    return tg.Dataset(pd.DataFrame(events, columns=EVENT_COLUMNS, dtype=object), **options)


def get_rows(data, edges):
    """Returns {(user, item): (value, time, count, first time)}, with 0 for a missing time."""
    pairs = zip(data.user_ids.ids[edges.source], data.item_ids.ids[edges.target], strict=True)
    columns = (edges.value, edges.times, edges.counts, edges.first_times)
    return dict(zip(pairs, zip(*map(np.nan_to_num, columns), strict=True), strict=True))


def merge_events(events):
    rows = {}
    for user, item, rating, time in sorted(events, key=lambda event: event[3] or 0):
        _, _, count, first_time = rows.get((user, item), (0, 0, 0, time or 0))
        rows[user, item] = (rating, time or 0, count + 1, first_time)
    return rows


@settings(max_examples=40)
@given(event_lists, st.integers(1, 6))
def test_rewound_edges_equal_merge_of_earlier_events(events, cutoff_time):
    data = build_dataset(events)
    assert get_rows(data, data.rated) == merge_events(events)
    assert (data.rated.count is None) == (data.rated.first_time is None) == (len(data.rated) == len(events))
    expected = merge_events([event for event in events if (event[3] or 0) < cutoff_time])
    assert get_rows(data, rewind_edges(data.rated, cutoff_time, data.rated_events)) == expected


@pytest.mark.parametrize(("likes", "expected_value"), [(False, 3), (True, 0)])
def test_rewinding_without_events_keeps_first_event_and_hides_later_value(likes, expected_value):
    events = [("a", "x", 1, 1), ("a", "x", 5, 8), ("a", "x", 5, 9), ("a", "y", 2, 2), ("a", "z", 4, 3)]
    data = build_dataset(events, likes=likes)
    assert get_rows(data, rewind_edges(data.rated, 5))["a", "x"] == (expected_value, 1, 1, 1)


def test_edges_carry_repeats_through_indexing_and_concatenation():
    repeated = build_dataset([("a", "x", 1, 1), ("a", "x", 2, 4), ("a", "y", 3, 2)]).rated
    single = Edges(repeated.source[:1], repeated.target[:1], np.ones(1), np.array([7.0]))
    edges = replace(Edges.concatenate(single, repeated), value=np.zeros(3))[::-1]
    assert (edges.count.tolist(), edges.first_time.tolist()) == ([1, 2, 1], [2, 1, 7])
    assert Edges.concatenate(single, single).count is None


def test_count_and_first_time_columns_are_read_and_merged(read_dataset):
    data = read_dataset("user,item,time,Count,First Time\na,x,5,3,2\na,x,7,,\na,y,4,,\n", likes=True)
    assert get_rows(data, data.rated) == {("a", "x"): (0, 7, 4, 2), ("a", "y"): (0, 4, 1, 4)}


def test_count_column_without_first_time_is_not_an_event_count(read_dataset):
    assert read_dataset("user,item,count\na,x,30\n", likes=True).rated.count is None
    data = read_dataset("user,item,count,first_time\na,x,30,5\n", rating_column="count")
    assert data.ratings.to_numpy().tolist() == [["a", "x", 30]]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [("0,1", "count '0' is not an integer"), ("1.5,1", "count '1.5' is not"), ("2,9", "first_time '9' is later")],
)
def test_invalid_repeat_cell_is_rejected(get_error_message, cells, expected):
    assert f"line 2: the {expected}" in get_error_message(f"user,item,rating,time,count,first_time\na,x,4,5,{cells}\n")


def test_content_hash_depends_on_content_and_not_on_order():
    ratings = pd.DataFrame([("a", "x", 1, 1), ("a", "x", 2, 4), ("b", 7, 3, 2)], columns=EVENT_COLUMNS)
    sources = {
        "ratings": ratings,
        "trust": pd.DataFrame({"truster": ["a", "b"], "trustee": ["b", "a"], "time": [1, 2]}),
        "users": pd.DataFrame({"id": ["a", "b"], "name": ["Ann", None], "age": [30, 40]}),
        "items": pd.DataFrame({"id": ["x", 7], "tags": [["p", "q"], None], "day": [None, date(2020, 1, 2)]}),
    }
    changes = [
        {"ratings": ratings.assign(time=[1, 4, 3])},
        {"ratings": ratings.assign(time=[2, 4, 2])},
        {"ratings": ratings.iloc[[0, 1, 1, 2]]},
        {"trust": sources["trust"].assign(time=[2, 1])},
        {"users": sources["users"].assign(name=[None, "Ann"])},
        {"items": sources["items"].assign(tags=[["p"], None])},
        {"items": sources["items"].assign(day=[None, date(2020, 1, 3)])},
    ]
    data, *changed = (tg.Dataset(**sources | change) for change in [{}, *changes])
    assert {other.fingerprint for other in changed} == {data.fingerprint}
    assert len({other.content_hash for other in [data, *changed]}) == 1 + len(changes)

    reordered = {kind: frame.iloc[::-1, ::-1] for kind, frame in sources.items()}
    reordered["users"] = reordered["users"].drop(columns="age")
    reordered["items"] = reordered["items"].assign(unused=None)
    assert tg.Dataset(**reordered).content_hash == data.content_hash
