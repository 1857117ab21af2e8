"""How UpTrust scales with threads, with Dask workers, and on worst-case shapes."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

import trustgraph as tg
from benchmarks.harness import (
    get_peak_mb,
    load_benchmark_data,
    measure_seconds,
    run_isolated,
    run_with_variable,
    select_test_rows,
)
from benchmarks.shapes import BASE_SHAPE, LARGE_SHAPE, SHAPES
from trustgraph.data.synthetic import generate_skewed_dataset


def warm_up_model(model_name: str = "UpTrust") -> None:
    rank_for_users(getattr(tg, model_name)().fit(generate_skewed_dataset(2000, 500, 9000, 9000)))


def rank_for_users(model: Any, users: np.ndarray | None = None) -> None:
    for _ in model.recommend_in_blocks(users) if hasattr(model, "recommend") else model.suggest_trust_in_blocks(users):
        pass


def _measure_steps(shape: str) -> dict[str, float]:
    warm_up_model()
    data, model = load_benchmark_data(shape), tg.UpTrust()
    pairs = data.ratings[::5]
    return {
        "fit, s": measure_seconds(lambda: model.fit(data)),
        "predict a fifth, s": measure_seconds(lambda: model.predict(pairs["user"], pairs["item"])),
        "top 10 for everyone, s": measure_seconds(lambda: rank_for_users(model)),
        "peak MB": get_peak_mb(),
    }


def _measure_parallel_steps() -> dict[str, float]:
    from trustgraph.models.algorithms.similarity import compute_similar_edges

    data = load_benchmark_data("epinions")
    model, test = tg.UpTrust().fit(data), data.ratings[select_test_rows(len(data.rated))]
    steps = {
        "similarity": lambda: compute_similar_edges(data, 50),
        "predict": lambda: model.predict(test["user"], test["item"]),
        "top 10": lambda: rank_for_users(model, data.user_ids.ids[::3]),
    }
    return {step_name: measure_seconds(step, repeats=3) for step_name, step in steps.items()}


def _measure_dask_workers() -> list[float]:
    from distributed import Client, LocalCluster

    model, durations = tg.UpTrust().fit(load_benchmark_data(LARGE_SHAPE)), []
    for workers in (1, 2):
        settings = {"threads_per_worker": 1, "memory_limit": 0, "dashboard_address": "127.0.0.1:0"}
        with LocalCluster(n_workers=workers, **settings) as cluster, Client(cluster) as client:
            client.run(warm_up_model)
            with tg.on_cluster(client):
                rank_for_users(
                    model, model.data.user_ids.ids[:8192]
                )  # or the first cluster would pay for untouched memory
                durations.append(measure_seconds(lambda: rank_for_users(model)))
    return durations


def compute_precision(model: Any, relevant: pd.DataFrame) -> float:
    """The fraction of top-10 entries that are in `relevant`, for up to 5,000 of its users."""
    recommendations = model.recommend(relevant["user"].drop_duplicates().sample(frac=1, random_state=0)[:5000])
    return len(recommendations.merge(relevant, on=["user", "item"])) / len(recommendations)


def _measure_precision(neighbor_count: int) -> dict[str, float]:
    tg.UpTrust.config = tg.UpTrust.config._replace(top_n_neighbor_count=neighbor_count)
    precisions = {}
    for data_name, min_relevant_rating in (("filmtrust", 3), ("epinions", 4)):
        data = load_benchmark_data(data_name)
        is_test = select_test_rows(len(data.rated))
        model, test = tg.UpTrust().fit(data.with_edges(rated=data.rated[~is_test])), data.ratings[is_test]
        precisions[data_name] = compute_precision(model, test[test["rating"] >= min_relevant_rating])
    return precisions


def generate_tables() -> Iterator[tuple[str, pd.DataFrame]]:
    shapes = {
        shape: run_isolated(_measure_steps, shape).result for shape in SHAPES if shape not in (BASE_SHAPE, LARGE_SHAPE)
    }
    yield "UpTrust on worst-case shapes, in process", pd.DataFrame(shapes).T.reset_index(names="shape")

    durations = pd.DataFrame(
        {f"{n}, s": run_with_variable("NUMBA_NUM_THREADS", n, _measure_parallel_steps) for n in (1, 2)}
    )
    durations.loc["top 10 at ten times the size, on Dask"] = run_isolated(_measure_dask_workers).result
    durations["times faster"] = durations["1, s"] / durations["2, s"]
    yield "One and two threads on Epinions, and one and two workers", durations.reset_index(names="step")

    neighbor_counts = (tg.UpTrust.config.top_n_neighbor_count, 2000)
    precisions = {f"{count:,} neighbours": run_isolated(_measure_precision, count).result for count in neighbor_counts}
    yield "Precision of UpTrust's top 10, fold 0", pd.DataFrame(precisions).reset_index(names="data")
