import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import trustgraph as tg
from trustgraph.evaluation.config import EvaluationConfig
from trustgraph.evaluation.splits import build_fold

START_TIME = 1_700_000_000


def make_ratings(row_count, **columns):
    return pd.DataFrame({"user": np.arange(row_count) % 7, "item": range(row_count), "rating": 3} | columns)


@given(st.integers(6, 60), st.integers(2, 6), st.integers(0, 99))
def test_folds_follow_the_seeded_permutation(row_count, folds, seed):
    data, config = tg.Dataset(make_ratings(row_count)), EvaluationConfig(folds=folds, seed=seed)
    for index in range(folds):
        fold = build_fold(data, config, index)
        is_held_out = np.random.default_rng(seed).permutation(row_count) % folds == index
        assert fold.targets.tolist() == np.flatnonzero(is_held_out).tolist()
        assert fold.train.ratings["item"].tolist() == np.flatnonzero(~is_held_out).tolist()
        assert fold.train.item_ids.ids.tolist() == np.flatnonzero(~is_held_out).tolist()


def test_holdout_equals_first_fold_and_honors_test_share():
    data = tg.Dataset(make_ratings(100))
    assert (
        build_fold(data, EvaluationConfig(split="holdout")).targets.tolist()
        == build_fold(data, EvaluationConfig()).targets.tolist()
    )
    assert len(build_fold(data, EvaluationConfig(split="holdout", test_share=0.35)).targets) == 35


def test_time_split_also_removes_later_trust():
    trust = pd.DataFrame({"truster": [0, 1], "trustee": [1, 2], "time": [START_TIME + 3, START_TIME + 8]})
    fold = build_fold(
        tg.Dataset(make_ratings(10, time=START_TIME + np.arange(10)[::-1]), trust), EvaluationConfig(split="time")
    )
    assert fold.targets.tolist() == [0, 1]
    assert fold.train.trust["truster"].tolist() == [0]


@pytest.mark.parametrize(
    ("times", "expected_test_count"),
    [
        (START_TIME + np.arange(4), 4),
        ([START_TIME] * 4, 4),
        (START_TIME + np.arange(2), 2),
        (START_TIME + np.arange(10), 4),
    ],
)
def test_time_split_counts_undated_rows_as_oldest(times, expected_test_count):
    data = tg.Dataset(make_ratings(20, time=[None] * (20 - len(times)) + list(times)))
    assert build_fold(data, EvaluationConfig(split="time")).targets.tolist() == list(
        range(20 - expected_test_count, 20)
    )


def test_time_split_keeps_equal_times_together():
    fold = build_fold(
        tg.Dataset(make_ratings(10, time=[START_TIME] * 9 + [START_TIME + 1])), EvaluationConfig(split="time")
    )
    assert fold.targets.tolist() == [9]


def test_newcomers_split_holds_out_ratings_and_keeps_trust(demo_data):
    fold = build_fold(demo_data, EvaluationConfig(split="newcomers"))
    assert not set(fold.users) & set(fold.train.ratings["user"])
    assert set(fold.users) <= set(fold.train.trust["truster"])
    assert len(fold.users) and fold.test_group_masks["new"].all()


def test_cold_means_fewer_than_five_training_ratings():
    ratings = pd.DataFrame({"user": ["four"] * 4 + ["five"] * 5 + ["x"], "item": range(10), "rating": 3})
    fold = build_fold(
        tg.Dataset(ratings.assign(time=START_TIME + np.arange(10))), EvaluationConfig(split="time", test_share=0.1)
    )
    groups = fold.get_group_masks(np.array(["five", "four", "x"], object))
    assert {name: mask.tolist() for name, mask in groups.items()} == {
        "all": [True, True, True],
        "cold": [False, True, True],
        "new": [False, False, True],
    }
