import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import trustgraph as tg
from trustgraph.evaluation import tune
from trustgraph.evaluation.config import EvaluationConfig
from trustgraph.evaluation.splits import build_fold

GRID = {"alpha": [-1, 0.3], "beta": [0.2, 1], "k": [2, 30], "depth": [1, 2], "rank": [2, 16], "folds": 2}


def test_tuned_settings_outperform_defaults_on_test_rows(demo_data):
    tuning = tg.tune(demo_data, folds=2)
    assert set(tuning.best) == {"alpha", "beta", "k", "depth", "rank"}
    check = tuning.check.set_index("model")
    assert check.loc["UpTrust", "tuned"] < check.loc["UpTrust", "current"]
    assert check.loc["RRMC", "tuned"] >= check.loc["RRMC", "current"]


def test_trials_share_similarities_and_match_independent_fits(demo_data, monkeypatch):
    calls, compute_similar_edges = [], tune.compute_similar_edges
    monkeypatch.setattr(
        tune, "compute_similar_edges", lambda *arguments: calls.append(1) or compute_similar_edges(*arguments)
    )
    tuning = tg.tune(demo_data, **GRID)
    trials = tuning.trials.query("model == 'UpTrust'")
    assert (len(trials), len(calls)) == (12, 2)  # alpha 0.3 cannot go with beta 0.2

    training = build_fold(demo_data, EvaluationConfig(split="holdout")).train
    settings = trials[["alpha", "beta", "k", "depth"]].to_dict("records")
    independent_results = tg.evaluate(
        training, [tg.UpTrust(**candidate) for candidate in settings], folds=2, baselines=False
    )
    assert trials["rmse"].tolist() == pytest.approx(independent_results.query("users == 'all'")["rmse"].tolist())
    assert trials["rmse"].is_monotonic_increasing
    assert tuning.best == settings[0] | {"rank": 16}


def test_held_out_rows_do_not_influence_choice(demo_data):
    ratings = demo_data.ratings
    ratings.loc[np.random.default_rng(0).permutation(len(ratings)) % 5 == 0, "rating"] = 1
    first, second = (tg.tune(data, **GRID) for data in (demo_data, tg.Dataset(ratings, demo_data.trust)))
    assert_frame_equal(first.trials.drop(columns="seconds"), second.trials.drop(columns="seconds"))
    assert not first.check.equals(second.check)


class Constant:
    def __init__(self, rating=0):
        self.rating = rating

    def fit(self, data):
        pass

    def predict(self, users, items):
        return np.full(len(users), self.rating)


@pytest.mark.parametrize("options", [{}, {"windows": 2}, {"cutoff": 80}])
def test_custom_model_is_tuned_on_latest_training_rows(options):
    ratings = pd.DataFrame({"user": range(100), "item": "x", "rating": [1] * 60 + [3] * 20 + [5] * 20})
    tuning = tg.tune(tg.Dataset(ratings.assign(time=range(100))), Constant, {"rating": [1, 3, 5]}, **options)
    assert tuning.best == {"rating": 3}
    assert tuning.trials[["rating", "rmse", "split"]].to_numpy().tolist()[:2] == [[3, 0, "time"], [1, 2, "time"]]
    assert tuning.check.to_numpy().tolist() == [["Constant", "rmse", 5, 2]]


def test_named_model_keeps_settings_outside_grid(demo_data):
    options = {"split": "holdout", "settings": {"depth": 1}}
    tuning = tg.tune(demo_data, "trust", {"k": 7}, **options)
    assert tuning.check["tuned"][0] == tg.evaluate(demo_data, tg.TrustKNN(7, 1), baselines=False, **options)["rmse"][0]


def test_unsuitable_model_is_skipped_with_warning(demo_data, caplog):
    assert tg.tune(tg.Dataset(trust=demo_data.trust), rank=4, folds=2).best == {"rank": 4}
    assert "needs ratings" in caplog.text


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"depth": [1, 4]}, "depth must be an integer from 1 to 3"),
        ({"k": {10: 20}}, "k cannot be a mapping"),
        ({"k": b"ab"}, "k must be"),
        ({"k": []}, "at least one k"),
        ({"alpha": 0.9, "beta": 0.1}, "No alpha to try"),
        ({"split": "time"}, "Nothing can be tuned.*time column"),
        ({"grid": {"k": [1]}}, "grid requires model"),
        ({"model": "trust"}, "grid must be a mapping"),
        ({"model": "trust", "k": 3}, "candidates of k in grid"),
        ({"model": "trust", "grid": {"kk": [1]}}, "unexpected keyword argument 'kk'"),
        ({"model": "trust", "grid": {"k": []}}, "at least one value"),
        ({"model": "trust", "grid": {"k": range(200), "depth": range(200)}}, "40,000 combinations"),
        ({"model": tg.TrustKNN(), "grid": {"k": [1]}}, "got a TrustKNN object"),
        ({"model": Constant, "grid": {"rating": 1}, "task": "links"}, "fit and suggest_trust"),
    ],
)
def test_invalid_input_error_names_cause(demo_data, options, message):
    with pytest.raises(tg.TrustGraphError, match=message):
        tg.tune(demo_data, **options)
