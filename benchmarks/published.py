"""RatingBlend and tuned peers on the splits that papers published."""

from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache

import pandas as pd

import trustgraph as tg
from benchmarks.harness import get_data_files
from benchmarks.protocol import (
    Row,
    Selection,
    build_table,
    compute_metrics,
    describe_checkout,
    describe_peer,
    tune_peer,
)
from benchmarks.ranking_peers import PeerModel
from trustgraph.evaluation.baselines import PopularItems
from trustgraph.evaluation.config import EvaluationConfig, Split, Task
from trustgraph.evaluation.splits import Fold, build_fold

TEST_CONFIG = EvaluationConfig(Task.items, Split.holdout, n=20)
VALIDATION_CONFIG = replace(TEST_CONFIG, test_share=0.1, max_users=3000)
MODELS_BY_DATA = {
    "douban-book": ["RatingBlend", "RatingBlend without trust", "Popularity"],
    "yelp": ["RatingBlend", "RatingBlend without trust", "Popularity"],
    "gowalla": ["RatingBlend", "Popularity"],
}
TITLES = {
    "douban-book": "Douban-Book",
    "yelp": "Yelp",
    "gowalla": "Gowalla",
}
GRIDS = {
    "RP3beta": {"beta": [0.15, 0.3, 0.45], "top_k": [200, 1000]},
    "iALS": {"n_components": [128], "train_epochs": [8], "alpha0": [0.03, 0.2], "reg": [0.003, 0.01]},
    "SLIM": {"alpha": [0.003, 0.015], "l1_ratio": [0.003], "n_iter": [10], "max_items": [10000]},
    "EASE": {"reg": [60, 200], "max_items": [10000]},
    "ALS": {"factors": [128], "iterations": [8], "regularization": [30, 100], "alpha": [10]},
    "ItemKNN": {"max_nbrs": [20, 200], "save_nbrs": [500]},
}


@lru_cache(maxsize=1)
def load_test_fold(data_name: str) -> Fold:
    files = get_data_files(data_name)
    test = tg.Dataset(files["ratings"].with_name("test.csv.gz"), likes=True).ratings
    test_columns = (test[column].to_numpy() for column in ("user", "item", "rating"))
    return Fold(TEST_CONFIG, 0, tg.Dataset(**files, likes=True), *test_columns)


def _measure_model(data_name: str, name: str) -> Row:
    fold = load_test_fold(data_name)
    train = fold.train.with_edges(stated=fold.train.stated[:0]) if name.endswith("without trust") else fold.train
    model, description = PopularItems().fit(train), {}
    if name in GRIDS:
        validation_fold = build_fold(train, VALIDATION_CONFIG)
        parameters = tune_peer(name, GRIDS[name], validation_fold, PopularItems().fit(validation_fold.train))
        model = PeerModel(name, model, **parameters).fit(train)
        description = describe_peer(name, GRIDS[name], parameters)
    elif name != "Popularity":
        model, description = tg.RatingBlend().fit(train), describe_checkout()
    metrics = compute_metrics(model, fold)
    return {"Recall@20": metrics["recall"], "NDCG@20": metrics["ndcg"]} | description


def generate_tables(selection: Selection) -> Iterator[tuple[str, pd.DataFrame]]:
    for data_name, model_names in MODELS_BY_DATA.items():
        title = TITLES[data_name]
        yield title, build_table("published", title, [*model_names, *GRIDS], selection, data_name, _measure_model)
