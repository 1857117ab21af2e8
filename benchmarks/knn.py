"""A KNN fold beside the peers': fit on four fifths of the ratings, and predict the rest at K = 30."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

import trustgraph as tg
from benchmarks.harness import load_benchmark_data, measure_seconds, run_isolated, select_test_rows
from benchmarks.peers import PEERS, FoldMeasurement, K, measure_peer_fold
from benchmarks.shapes import BASE_SHAPE, SHAPES

PEARSON, UPTRUST = "PearsonKNN", "UpTrust"  # at its default depth of 3


def _measure_model_fold(model: str, data_name: str) -> tuple[float, float]:
    data = load_benchmark_data(data_name)
    is_test = select_test_rows(len(data.rated))
    train, test = data.rated[~is_test], data.ratings[is_test]

    def run_fold() -> pd.DataFrame:
        unsorted = tg.Dataset.from_edges(data.user_ids, data.item_ids, train, data.stated)
        return getattr(tg, model)(k=K).fit(unsorted).predict(test["user"], test["item"])

    errors = run_fold()["rating"] - test["rating"].to_numpy()
    return measure_seconds(run_fold, repeats=5), float(np.abs(errors).mean())


def _measure_all_folds(data_name: str) -> dict[str, FoldMeasurement]:
    runs = {model: run_isolated(_measure_model_fold, model, data_name) for model in (PEARSON, UPTRUST)}
    measurements = {model: FoldMeasurement(seconds, peak_mb, mae) for model, ((seconds, mae), peak_mb) in runs.items()}
    return measurements | {peer: measure_peer_fold(peer, data_name) for peer in PEERS}


def _format_measurement(fold: FoldMeasurement, data_name: str) -> str:
    mae = "" if data_name in SHAPES else f", {fold.mae:.4f}"
    return fold.note or f"{fold.seconds:.3g} s, {fold.peak_mb:,.0f} MB{mae}"


def _build_row(data_name: str) -> dict[str, Any]:
    folds = _measure_all_folds(data_name)
    peer_seconds = pd.Series([folds[peer].seconds for peer in PEERS]).min()
    speedups = {f"{model}, times faster": peer_seconds / folds[model].seconds for model in (PEARSON, UPTRUST)}
    return {"data": data_name} | speedups | {name: _format_measurement(fold, data_name) for name, fold in folds.items()}


def generate_tables() -> Iterator[tuple[str, pd.DataFrame]]:
    data_names = ["filmtrust", "epinions", *(shape for shape in SHAPES if shape != BASE_SHAPE)]
    yield "One KNN fold: time, peak memory, and MAE over all test rows", pd.DataFrame(map(_build_row, data_names))
