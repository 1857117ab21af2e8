import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from trustgraph.models.algorithms.top_k import select_top_k, select_top_k_per_query


@given(st.lists(st.floats(allow_nan=False) | st.integers(0, 3), max_size=60), st.integers(0, 70), st.randoms())
def test_select_top_k_equals_sorting(scores, n, random):
    rows = np.array(random.sample(range(len(scores)), len(scores)), np.int32)
    scores = np.array(scores, float)
    assert select_top_k(rows, scores, n).tolist() == np.lexsort((rows, -scores))[:n].tolist()


@pytest.mark.parametrize("k", [1, 7, 70, 5000])
@pytest.mark.parametrize("distinct_count", [1, 20, 10**6])
def test_select_top_k_per_query_equals_sorting_long_rows(k, distinct_count):
    random = np.random.default_rng(k)
    columns = {
        "query_index": random.choice([0, 2, 3], 9000, p=[0.002, 0.2, 0.798]),
        "target": random.permutation(9000),
        "score": random.integers(distinct_count, size=9000) - 10.0,
    }
    expected = pd.DataFrame(columns).sort_values(["query_index", "score", "target"], ascending=[True, False, True])
    selected = select_top_k_per_query(columns, k)
    assert selected["target"].tolist() == expected.groupby("query_index").head(k)["target"].tolist()
