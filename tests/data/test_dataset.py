"""The rows that become edges, the report on the other rows, and the synthetic datasets."""

from collections.abc import Mapping
from typing import Any, get_type_hints

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import trustgraph as tg
from trustgraph.data.io.options import ReadOptions
from trustgraph.data.io.source_options import ReadKeywords
from trustgraph.data.synthetic import generate_demo_dataset, generate_skewed_dataset
from trustgraph.data.validation import build_unmatched_trust_warning


def test_last_row_of_repeated_pair_is_kept_and_repeat_is_counted(read_dataset):
    data = read_dataset("u,x,4\nu,x,1.5\n")
    assert data.ratings[["user", "item", "rating", "count"]].to_numpy().tolist() == [["u", "x", 1.5, 2]]
    assert data.reports["ratings"].repeated == 1


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 3), st.none() | st.integers(1, 3)), min_size=1))
def test_latest_row_of_repeated_pair_is_kept_in_input_order(cells):
    frame = pd.DataFrame(cells, columns=["user", "item", "time"]).assign(rating=range(len(cells)))
    by_time = frame.sort_values("time", kind="stable", na_position="first")
    expected = by_time.drop_duplicates(["user", "item"], keep="last").sort_index()
    assert tg.Dataset(frame).rated.value.tolist() == expected.rating.tolist()


def test_report_accounts_for_every_row(read_dataset):
    data = read_dataset("Friends\nfrom,to\na,b\nc,c\n\n,d\na,b\n,\n# later\ne,e\n", "trust")
    report = data.reports["trust"]
    assert report.examples == {
        "above the table": [1],
        "comment": [9],
        "empty cell": [6],
        "self-link": [4, 10],
        "repeated": [3],
    }
    assert report.rows == len(data.stated) + report.repeated + sum(report.skipped.values())
    assert "2 skipped, self-link (lines 4, 10)" in str(report)
    assert report.layout == "comma-separated text: truster from 'from', trustee from 'to'"
    assert data.user_ids.ids.tolist() == ["a", "b"]
    assert not data.weighted


def test_zero_weight_withdraws_link_and_creates_no_user(read_dataset):
    data = read_dataset("a,b,1\na,c,0\na,b,0\na,c,-2\n", "trust")
    assert data.trust.to_numpy().tolist() == [["a", "c", -2]]
    assert data.user_ids.ids.tolist() == ["a", "c"]
    assert data.withdrawn_ids.ids[[*data.withdrawn.source, *data.withdrawn.target]].tolist() == ["a", "b"]
    assert data.weighted


@pytest.mark.parametrize("scale", [(1, 2, 3, 4, 5), (-10, 0, 10), (0, 50, 100), (0.1, 0.2), (5,) * 50 + (1,)])
def test_any_rating_scale_is_accepted_and_outlier_warns(read_dataset, scale):
    content = "".join(f"{user},x,{rating}\n" for user, rating in enumerate(scale * 3))
    data = read_dataset(content)
    assert data.rated.value.tolist() == list(scale * 3)
    assert not data.reports["ratings"].warnings
    (warning,) = read_dataset(content + "ann,x,999\n").reports["ratings"].warnings
    assert f"{min(scale)} to {max(scale)}: see 999 on line {len(scale) * 3 + 1}" in warning


@pytest.mark.parametrize("content", ["user,item\n1,2\n", "1,2\n", "user,item,rating\n1,2,\n"])
def test_likes_require_option_and_have_nan_rating(read_dataset, get_error_message, content):
    assert "--likes" in get_error_message(content)
    data = read_dataset(content, likes=True)
    assert data.likes
    assert np.isnan(data.rated.value).tolist() == [True]


def test_trust_that_matches_no_rater_warns(caplog):
    ratings = pd.DataFrame({"user": ["u1", "u2"], "item": "x", "rating": 3})
    data = tg.Dataset(ratings, pd.DataFrame([[1, 2]]))
    assert caplog.messages == [build_unmatched_trust_warning(data)]
    assert "such as 1, 2, and the ratings have 'u1', 'u2'" in caplog.text
    caplog.clear()
    tg.Dataset(ratings, pd.DataFrame([[1, "u2"]]))
    assert not caplog.messages


@pytest.mark.parametrize("variant", ["Ann", "ann.", "\uff41nn"])
def test_similar_ids_warn(read_dataset, variant):
    (warning,) = read_dataset(f"ann,x,1\n{variant},x,2\n").reports["ratings"].warnings
    assert repr(variant) in warning
    assert "are two users" in warning


def test_source_may_be_empty_but_not_all_rows_invalid(read_dataset, get_error_message):
    assert read_dataset("user,item,rating\n").reports["ratings"].warnings == ["It has no rows."]
    assert len(tg.Dataset(pd.DataFrame(), pd.DataFrame(columns=["truster", "trustee"])).user_ids) == 0
    assert "as in every row" in get_error_message("user,item,rating\n1,,3\n2,,4\n")


def test_edge_arrays_are_contiguous_writable_copies():
    frame = pd.DataFrame({"user": [1, 2], "item": [3, 4], "rating": [4.0, 5.0], "time": [1.0, 2.0]})
    data = tg.Dataset(frame, pd.DataFrame([[1, 2, 0.5]]))
    for edges in (data.rated, data.stated):
        for array, dtype in ((edges.source, np.int32), (edges.target, np.int32), (edges.value, np.float64)):
            assert (array.dtype, array.flags.writeable, array.flags.c_contiguous) == (dtype, True, True)
    assert not np.shares_memory(data.rated.value, frame.rating.to_numpy())


def test_repr_shows_counts():
    trust = pd.DataFrame([[1, 2, 1], [1, 3, 1], [2, 3, -1]])
    data = tg.Dataset(pd.DataFrame({"user": 1, "item": range(1500)}), trust, likes=True)
    assert repr(data) == "<Dataset: 3 users, 1,500 items, 1,500 likes, 2 trust links, 1 distrust links>"
    assert repr(data.with_edges(links=data.stated[:2])).endswith("0 distrust links, rewired>")


def test_read_keywords_match_read_options():
    expected = get_type_hints(ReadOptions)
    del expected["likes"]
    expected |= {name: expected[name] | int for name in expected if name.endswith("_column")}
    expected |= {f"{kind}_options": Mapping[str, Any] | None for kind in ("ratings", "trust", "users", "items")}
    assert get_type_hints(ReadKeywords) == expected
    assert all(f"`{name}`" in tg.Dataset.__doc__ for name in expected)


def test_fingerprint_ignores_only_row_order_and_times():
    data = generate_demo_dataset()
    ratings, trust = data.ratings, data.trust
    assert tg.Dataset(ratings[::-1].assign(time=5), trust[::-1]).fingerprint == data.fingerprint
    others = [
        tg.Dataset(ratings.assign(rating=ratings.rating + 1), trust),
        tg.Dataset(ratings.assign(item=ratings.item + " "), trust),
        data.with_edges(links=data.stated[1:]),
        data.with_edges(stated=data.stated[1:], links=data.stated),
    ]
    assert len({dataset.fingerprint for dataset in [data, *others]}) == 5


def test_demo_trust_correlates_with_rating_residuals():
    data = generate_demo_dataset()
    ratings, trust = data.ratings, data.trust
    assert ["ann", "bob", 1] in trust.to_numpy().tolist()
    assert "Alien" in set(ratings.item) - set(ratings.item[ratings.user == "ann"])
    assert (trust.weight < 0).any()
    assert (data.by_user.degrees == 0).any()

    ratings["residual"] = ratings.rating - ratings.groupby("item").rating.transform("mean")
    co_ratings = trust[trust.weight > 0].merge(ratings, left_on="truster", right_on="user")
    co_ratings = co_ratings.merge(ratings, left_on=["trustee", "item"], right_on=["user", "item"])
    assert co_ratings.residual_x.corr(co_ratings.residual_y) > 0.3


def test_skewed_dataset_has_requested_size_skew_reciprocity_and_triangles():
    data = generate_skewed_dataset(5_000, 10_000, 60_000, 40_000)
    assert (len(data.user_ids), len(data.item_ids)) == (5_000, 10_000)
    assert (len(set(data.rated.pairs)), len(set(data.stated.pairs))) == (60_000, 40_000)
    assert (data.stated.source != data.stated.target).all()
    assert data.by_item.degrees.max() > 50 * np.median(data.by_item.degrees)
    links, _ = data.trust_matrix()
    assert links.multiply(links.T).nnz > 0.25 * links.nnz
    assert links.multiply(links @ links).nnz > 0.25 * links.nnz
    assert generate_skewed_dataset(5_000, 10_000, 60_000, 40_000).fingerprint == data.fingerprint
