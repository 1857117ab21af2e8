"""Id maps and CSR adjacency."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from trustgraph.data.edges import Edges
from trustgraph.data.ids import MAX_BINARY_SEARCH_COUNT, UNKNOWN, IdMap

EXTREMES = [-(2**63), 2**63 - 1]
integers = st.integers(-20, 20) | st.sampled_from(EXTREMES)


@given(st.sets(integers, min_size=1), st.lists(integers, min_size=1))
def test_direct_address_lookup_matches_binary_search(known_ids, requested):
    ids = IdMap.from_ids(known_ids)
    expected = [sorted(known_ids).index(key) if key in known_ids else UNKNOWN for key in requested]
    for repeat_count in (1, MAX_BINARY_SEARCH_COUNT + 1):
        assert ids.get_indices(np.tile(requested, repeat_count)).tolist() == expected * repeat_count


@given(st.dictionaries(st.tuples(st.integers(0, 5), st.integers(0, 8)), st.sampled_from([0.0, -1.0, 2.5])))
def test_adjacency_keeps_zero_valued_edges_and_sorts_them(values):
    source, target = np.array(list(values), np.int32).reshape(-1, 2).T
    adjacency = Edges(source, target, np.array(list(values.values()))).to_adjacency(6)
    transposed = adjacency.transpose(9)
    assert [*zip(adjacency.sources, adjacency.indices, adjacency.values, strict=True)] == sorted(
        (*pair, value) for pair, value in values.items()
    )
    assert [*zip(transposed.sources, transposed.indices, transposed.values, strict=True)] == sorted(
        (*pair[::-1], value) for pair, value in values.items()
    )
    assert [array.dtype for array in (*adjacency, *transposed)] == [np.int64, np.int32, np.float64] * 2
