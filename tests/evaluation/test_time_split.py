"""The split by time: its default, windows, repeated events, recency baselines and new items."""

import logging
from datetime import date

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import trustgraph as tg
from trustgraph.evaluation.config import EvaluationConfig, Task
from trustgraph.evaluation.inputs import build_config
from trustgraph.evaluation.recency_baselines import SECONDS_PER_DAY, RecentUsers
from trustgraph.evaluation.splits import build_fold


def build_dataset(times):
    return tg.Dataset(pd.DataFrame({"user": 0, "item": range(len(times)), "rating": 3, "time": times}))


@pytest.mark.parametrize(
    ("times", "options", "expected"),
    [
        (range(20), {}, "time"),
        ([None] * 16 + [1, 2, 3, 4], {}, "time"),
        (range(20), {"folds": 3}, "folds"),
        (range(20), {"split": "holdout"}, "holdout"),
        ([None] * 19 + [1], {}, "folds"),
        ([1] * 19 + [2], {}, "folds"),
        ([1] + [2] * 19, {}, "folds"),
        ([1] * 20, {}, "folds"),
    ],
)
def test_default_split_is_time_if_times_can_separate_test_share(times, options, expected):
    assert build_config(build_dataset(times), Task.ratings, options).split == expected


def test_default_split_is_logged_and_returned(caplog):
    with caplog.at_level(logging.INFO, "trustgraph"):
        assert set(tg.evaluate(build_dataset(range(20)), [])["split"]) == {"time"}
    assert "split by time" in caplog.text and "split='folds'" in caplog.text


@settings(max_examples=30)
@given(st.lists(st.integers(0, 12), min_size=4, max_size=30), st.integers(1, 3))
def test_windows_partition_latest_rows_and_keep_equal_times_together(times, windows):
    data, config = build_dataset(times), EvaluationConfig(split="time", windows=windows, test_share=0.5)
    try:
        folds = [build_fold(data, config, index) for index in range(windows)]
    except tg.InputError as error:
        assert len(set(sorted(times)[len(times) // 2 :])) <= 1 or "too many" in str(error)
        return
    seen_items = set(folds[0].train.ratings["item"])
    for fold in folds:
        assert set(fold.train.ratings["item"]) == seen_items
        assert fold.train.rated.time.max() < np.array(times)[fold.targets].min()
        seen_items |= set(fold.targets)
    assert len(seen_items) == len(times)


@pytest.mark.parametrize(
    "cutoff", ["2024-01-03", "Jan 3, 2024", date(2024, 1, 3), pd.Timestamp("2024-01-03 01:00+01:00")]
)
def test_cutoff_holds_out_rows_from_that_time(cutoff):
    data = build_dataset(pd.date_range("2024-01-01", periods=4))
    assert build_fold(data, EvaluationConfig(split="time", cutoff=cutoff)).targets.tolist() == [2, 3]


@pytest.mark.parametrize("cutoff", ["2024-01-01", "2025-01-01"])
def test_cutoff_outside_data_names_its_range(cutoff):
    with pytest.raises(tg.InputError, match=f"got {cutoff}. They date from 2024-01-01 to 2024-01-04"):
        tg.evaluate(build_dataset(pd.date_range("2024-01-01", periods=4)), [], cutoff=cutoff)


def test_more_windows_than_times_are_rejected():
    with pytest.raises(tg.InputError, match="is too many: the 4 ratings"):
        tg.evaluate(build_dataset(range(20)), [], windows=10**12)


def test_pair_repeated_after_cutoff_trains_as_it_was_and_is_not_tested():
    rows = [
        ("a", "x", 1, "2024-01-01"),
        ("a", "x", 2, "2024-02-01"),
        ("a", "x", 5, "2024-06-01"),
        ("a", "y", 4, "2024-06-02"),
    ]
    ratings = pd.DataFrame(rows, columns=["user", "item", "rating", "time"])
    trust = pd.DataFrame({"truster": "a", "trustee": "b", "weight": [1, -1], "time": ["2024-01-01", "2024-06-01"]})
    fold = build_fold(tg.Dataset(ratings, trust), EvaluationConfig(split="time", cutoff="2024-03-01"))
    assert fold.targets.tolist() == ["y"]
    assert fold.train.content_hash == tg.Dataset(ratings[:2], trust[:1]).content_hash


@pytest.mark.parametrize("seconds_per_step", [1, SECONDS_PER_DAY])
def test_recent_popularity_finds_trending_item_at_any_time_scale(seconds_per_step):
    likes = pd.DataFrame({"user": range(100), "item": ["old"] * 60 + ["trending"] * 40})
    data = tg.Dataset(likes.assign(time=1e9 + seconds_per_step * np.arange(100)), likes=True)
    table = tg.evaluate(data, [], n=1).query("users == 'all'")
    assert table["model"].str.partition(" (")[0].tolist() == ["Popularity", "Recent popularity"]
    assert table["ndcg"].tolist() == [0, 1] and table["gain"].tolist() == [-1, 0]


def test_recent_distrust_follows_its_formula():
    trust = pd.DataFrame({"truster": ["a", "c"], "trustee": "b", "weight": [-1, 1], "time": [1e9, 1e9 + 10]})
    scores = RecentUsers(half_life=10).fit(tg.Dataset(trust=trust)).predict_sign(["a", "unknown"], ["b", "unknown"])
    assert scores["score"].tolist() == pytest.approx([1 - (0.6 / 1.5 + 0.6 / 2.5) / 2, 0.9])


class CatalogueOrder:
    def fit(self, data):
        self.items = data.items["id"]

    def recommend(self, users, n):
        return pd.DataFrame({"user": users}).merge(self.items.rename("item"), how="cross")


def test_new_items_group_counts_only_items_without_training_rating():
    likes = pd.DataFrame({"user": [*"abbc"], "item": ["old", "old", "new", "old"], "time": [1, 2, 2, 2]})
    data = tg.Dataset(likes, items=pd.DataFrame({"id": ["old", "new"], "genre": "drama"}), likes=True)
    table = tg.evaluate(data, CatalogueOrder, cutoff=2, baselines=False).set_index("users")
    assert table.loc["all", ["tested", "ndcg"]].tolist() == [2, 1]
    assert table.loc["new items", ["tested", "mrr", "catalogue"]].tolist() == [1, 0.5, 1]


def test_attack_ignores_items_without_ratings(demo_data):
    data = tg.Dataset(demo_data.ratings, items=pd.DataFrame({"id": ["~unrated"], "genre": "drama"}))
    assert tg.evaluate(data, [], task="attack", split="holdout", attack="mimic")["shift"][0] > 0
