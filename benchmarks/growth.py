"""Each in-process step on ten times the data, in two shapes, and what the bound on co-raters costs in accuracy."""

import tempfile
import time
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pandas as pd

import trustgraph as tg
from benchmarks.harness import (
    BASE_BY_LARGE_SHAPE,
    get_peak_mb,
    load_benchmark_data,
    run_isolated,
    run_with_variable,
    select_test_rows,
)
from benchmarks.kernels import compute_precision, rank_for_users, warm_up_model
from benchmarks.shapes import COPY_COUNT, add_popular_item, replicate_users
from trustgraph.models.algorithms import similarity
from trustgraph.models.rewiring import rewire_from_similar_edges
from trustgraph.settings import Settings

MODEL_NAMES = ("PearsonKNN", "UpTrust", "RatingBlend", "LinkBlend", "RRMC")
USER_STRIDE = 10  # lists, and predictions outside a KNN fold, are for every tenth user
CONSTANTS_BY_BOUND = {
    "none": {"MAX_RATER_COUNT": 10**9},
    "default": {},
    "a tenth": {"MAX_RATER_COUNT": 250, "CORATERS_PER_RATING": 2, "MIN_CORATER_COUNT": 50, "MAX_CORATER_COUNT": 250},
}
BOUND_BY_DATA = {"Epinions": "a tenth", "with a popular item": "default", "ten copies": "default"}


def _split_fold(data: tg.Dataset) -> tuple[tg.Dataset, pd.DataFrame]:
    is_test = select_test_rows(len(data.rated))
    return tg.Dataset.from_edges(data.user_ids, data.item_ids, data.rated[~is_test], data.stated), data.ratings[is_test]


def _measure_steps(model_name: str, data_name: str) -> dict[str, float]:
    costs = {}

    def run_step(step_name: str, function: Callable[[], Any]) -> Any:
        start_time = time.process_time()
        result = function()
        costs[f"{step_name}, s"] = time.process_time() - start_time
        return result

    warm_up_model(model_name)
    (train, test), model = _split_fold(load_benchmark_data(data_name)), getattr(tg, model_name)()
    users = train.user_ids.ids[::USER_STRIDE]
    if model_name in ("PearsonKNN", "UpTrust"):
        run_step("fold", lambda: model.fit(train).predict(test["user"], test["item"]))
    else:
        run_step("fit", lambda: model.fit(train))
        predict, pairs = (model.predict, test) if hasattr(model, "predict") else (model.score, train.trust[::5])
        pairs = pairs[pairs.iloc[:, 0].isin(users)]
        rank_for_users(model, users[:1])  # builds the model's caches, which a sample of users would overweight
        run_step("predict", lambda: predict(pairs.iloc[:, 0], pairs.iloc[:, 1]))
    run_step("top 10", lambda: rank_for_users(model, users))
    costs["peak MB"] = get_peak_mb()
    if model_name == "UpTrust":
        similar = run_step("similarity", lambda: similarity.compute_similar_edges(train, Settings.max_similar))
        run_step("rewiring", lambda: rewire_from_similar_edges(train, similar, Settings()))
    return costs


def build_growth_table(model_name: str) -> pd.DataFrame:
    columns = {}
    for large_name, base_name in BASE_BY_LARGE_SHAPE.items():
        base, large = (
            pd.Series(run_isolated(_measure_steps, model_name, name).result) for name in (base_name, large_name)
        )
        columns |= {base_name: base, f"growth to {large_name}": large / base}
    return pd.DataFrame(columns)


def _measure_accuracy(data_name: str, bound: str) -> dict[str, float]:
    vars(similarity).update(CONSTANTS_BY_BOUND[bound])  # kernels freeze these constants when they are compiled
    train, test = _split_fold(load_benchmark_data("epinions"))
    if data_name == "with a popular item":
        train = add_popular_item(train)
    elif data_name == "ten copies":  # no copy has the test rows, and each user is tested in one copy
        id_count = train.user_ids.ids.max() + 1
        train, test = replicate_users(train), test.assign(user=test["user"] + id_count * (test["user"] % COPY_COUNT))
    model = tg.UpTrust().fit(train)
    predictions = model.predict(test["user"], test["item"])
    return {
        "MAE": np.abs(predictions["rating"] - test["rating"].to_numpy()).mean(),
        "coverage": (predictions["support"] > 0).mean(),
        "precision of the top 10": compute_precision(model, test[test["rating"] >= 4]),
    }


def build_accuracy_table() -> pd.DataFrame:
    rows = []
    with tempfile.TemporaryDirectory() as cache_directory:
        for data_name, tested_bound in BOUND_BY_DATA.items():
            for bound in ("none", tested_bound):
                metrics = run_with_variable(
                    "NUMBA_CACHE_DIR", f"{cache_directory}/{bound}", _measure_accuracy, data_name, bound
                )
                rows.append({"data": data_name, "bound": bound} | metrics)
    return pd.DataFrame(rows)


def generate_tables() -> Iterator[tuple[str, pd.DataFrame]]:
    table = pd.concat({name: build_growth_table(name) for name in MODEL_NAMES}, names=["model", "step"])
    yield "Ten times the data, in process", table.reset_index()
    yield "What the bound on co-raters costs UpTrust", build_accuracy_table()
