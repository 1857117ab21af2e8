"""The merge on arrays, against the model on dicts. Without a server it covers far more cases than the stateful test."""

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.graph.merge_model import FUTURE_TIME, LIVE_TIME, PAST_TIMES, EdgeModel
from trustgraph.data.edges import Edges
from trustgraph.store.merge import MergeInput, merge_rows

pairs = st.tuples(st.integers(0, 1), st.integers(0, 2))
times = st.sampled_from([None, *PAST_TIMES, LIVE_TIME + 1000, FUTURE_TIME])
graph_edges = st.dictionaries(pairs, st.tuples(st.sampled_from([1, 2]), times))
file_rows = st.dictionaries(pairs, st.tuples(st.sampled_from([None, 1, 2]), times))


def to_edges(rows):
    table = np.array([(*pair, *row) for pair, row in rows.items()], float).reshape(-1, 4)
    return Edges(table[:, 0].astype(np.int32), table[:, 1].astype(np.int32), table[:, 2], table[:, 3])


def to_dict(edges):
    values, times = (np.where(np.isnan(column), None, column) for column in (edges.value, edges.times))
    return dict(zip(zip(edges.source, edges.target, strict=True), zip(values, times, strict=True), strict=True))


@settings(max_examples=500)
@given(file_rows, graph_edges, file_rows, st.sets(pairs), st.booleans(), st.booleans())
def test_merge_rows_equals_the_model(rows, edges, base, tombstones, sync, overwrite):
    file_edges, tombstone_edges = to_edges(rows), to_edges(dict.fromkeys(tombstones, (None, LIVE_TIME)))
    not_forgotten = np.full(len(rows), np.nan)
    merge_input = MergeInput(
        file_edges, to_edges(edges), to_edges(base), tombstone_edges, not_forgotten, True, LIVE_TIME
    )
    result = merge_rows(merge_input, sync, overwrite)
    model = EdgeModel(dict(edges), dict(base), set(tombstones))
    model.load(rows, set(), sync, overwrite)

    merged = edges | to_dict(file_edges[result.is_applied])
    deleted = to_dict(result.unlisted[result.unlisted_is_deleted])
    values = {pair: value for pair, (value, _) in merged.items() if value and pair not in deleted}
    assert values == {pair: value for pair, (value, _) in model.edges.items()}
    assert to_dict(result.base) == model.base
