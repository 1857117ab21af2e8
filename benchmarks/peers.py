"""One fold of user KNN with Pearson similarity, fitted and predicted by each peer in a process of its own.

Each library's own data set is built before the timer starts.
"""

import os
import resource
import signal
import time
from collections.abc import Callable
from concurrent.futures.process import BrokenProcessPool
from functools import cache
from typing import NamedTuple

import numpy as np
import pandas as pd
import psutil

from benchmarks.harness import load_benchmark_data, run_isolated, select_test_rows

K = 30
FOLD_TIMEOUT_SECONDS = 60

FoldFunction = Callable[[], np.ndarray]  # fits, and predicts the test rows


class FoldMeasurement(NamedTuple):
    seconds: float
    peak_mb: float
    mae: float
    note: str = ""


def _prepare_cornac(train: pd.DataFrame, test: pd.DataFrame) -> FoldFunction:
    import cornac

    data = cornac.data.Dataset.from_uir(list(train.itertuples(index=False, name=None)))
    users, items = test["user"].map(data.uid_map), test["item"].map(data.iid_map)
    is_known = users.notna() & items.notna()

    def run_fold() -> np.ndarray:
        model = cornac.models.UserKNN(k=K, similarity="pearson", num_threads=os.cpu_count(), verbose=False)
        model.fit(data)
        ratings = np.full(len(test), data.global_mean)
        ratings[is_known] = [
            model.rate(int(user), int(item)) for user, item in zip(users[is_known], items[is_known], strict=True)
        ]
        return ratings

    return run_fold


def _prepare_lenskit(train: pd.DataFrame, test: pd.DataFrame) -> FoldFunction:
    from lenskit.data import ItemList, from_interactions_df
    from lenskit.knn import UserKNNScorer

    data = from_interactions_df(train.rename(columns={"user": "user_id", "item": "item_id"}))
    raters, items = set(train["user"]), test["item"].to_numpy()

    def run_fold() -> np.ndarray:
        model = UserKNNScorer(max_nbrs=K)  # cosine of centred ratings, its nearest to Pearson
        model.train(data)
        ratings = np.full(len(test), np.nan)
        for user, row_indices in test.groupby("user").indices.items():
            if user in raters:
                ratings[row_indices] = model(user, ItemList(item_ids=items[row_indices])).scores()
        return np.nan_to_num(ratings, nan=train["rating"].mean())

    return run_fold


def _prepare_surprise(train: pd.DataFrame, test: pd.DataFrame) -> FoldFunction:
    import surprise

    reader = surprise.Reader(rating_scale=(train["rating"].min(), train["rating"].max()))
    data = surprise.Dataset.load_from_df(train, reader).build_full_trainset()

    def run_fold() -> np.ndarray:
        model = surprise.KNNWithMeans(k=K, sim_options={"name": "pearson"}, verbose=False).fit(data)
        return np.array([prediction.est for prediction in model.test(test.itertuples(index=False, name=None))])

    return run_fold


# Each peer's set-up function, and the bytes that it allocates per pair of users.
PEERS = {"Cornac": (_prepare_cornac, 8), "LensKit": (_prepare_lenskit, 0), "Surprise": (_prepare_surprise, 56)}


def _measure_fold(peer: str, data_name: str) -> tuple[float, float]:
    ratings = load_benchmark_data(data_name).ratings[["user", "item", "rating"]]
    is_test = select_test_rows(len(ratings))
    train, test = ratings[~is_test], ratings[is_test]
    prepare, _ = PEERS[peer]
    prepare(train[:2000], train[:20])()  # a warm-up, as for trustgraph
    run_fold = prepare(train, test)
    resource.setrlimit(resource.RLIMIT_DATA, (psutil.virtual_memory().available,) * 2)
    signal.alarm(FOLD_TIMEOUT_SECONDS)  # which ends the process, also within compiled code
    start_time = time.perf_counter()
    predicted = run_fold()
    signal.alarm(0)
    return time.perf_counter() - start_time, float(np.abs(predicted - test["rating"]).mean())


def _fits_in_memory(peer: str, data_name: str) -> bool:
    rater_count = np.count_nonzero(load_benchmark_data(data_name).by_user.degrees)
    return PEERS[peer][1] * int(rater_count) ** 2 < psutil.virtual_memory().available


@cache
def measure_peer_fold(peer: str, data_name: str) -> FoldMeasurement:
    """Fold 0 of a data set, run once for all sections. NaN, with a note, if the peer exceeds a limit."""
    note = "out of memory"
    try:
        if _fits_in_memory(peer, data_name):
            (seconds, mae), peak_mb = run_isolated(_measure_fold, peer, data_name)
            return FoldMeasurement(seconds, peak_mb, mae)
    except MemoryError:
        pass
    except BrokenProcessPool:
        note = f"over {FOLD_TIMEOUT_SECONDS} s"
    return FoldMeasurement(np.nan, np.nan, np.nan, note)


def measure_cornac_fold(data_name: str) -> FoldMeasurement:
    return measure_peer_fold("Cornac", data_name)
