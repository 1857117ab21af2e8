"""Thirty nightly runs in time order: the lists that stable publishing keeps, against those of a full fit each night.

It runs the job's own models and rule on arrays, with a DataFrame instead of the RECOMMENDED edges.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

import trustgraph as tg
from benchmarks.harness import load_benchmark_data
from benchmarks.protocol import compute_metrics
from trustgraph.client.list_stability import RANKING_DEPTH_FACTOR
from trustgraph.client.publish import Publication
from trustgraph.data.ids import IdMap
from trustgraph.evaluation.config import EvaluationConfig, Split, Task
from trustgraph.evaluation.splits import build_time_fold
from trustgraph.settings import DEFAULT_LIST_LENGTH
from trustgraph.store.derived_edges import StoredLists
from trustgraph.store.list_digests import ListBlock, ListDigests
from trustgraph.store.nodes import Nodes

DATA_NAMES = ("movietweetings", "ciao")
NIGHT_COUNT = 30
FIRST_FRACTION, NIGHTLY_FRACTION = 0.67, 0.01  # of all the ratings
NIGHTS_PER_TEST = 3  # each test has the ratings up to the next one
MAX_RANKED_USERS = 2000


class PrecomputedModel:
    """Ranks once a night, so that checking a list and rewriting it share the work."""

    def __init__(self, model: Any) -> None:
        self.rankings = model.recommend(n=RANKING_DEPTH_FACTOR * DEFAULT_LIST_LENGTH)

    def recommend_in_blocks(self, users: np.ndarray, n: int, among: None = None) -> list[pd.DataFrame]:
        return [self.rankings[self.rankings["user"].isin(users) & (self.rankings["rank"] <= n)]]


class PublishedLists:
    """The RECOMMENDED edges of a graph, and the input digests that a job stores beside them."""

    def __init__(self, lists: pd.DataFrame) -> None:
        self._lists = lists[["user", "item", "rank"]]
        self._inputs = pd.Series(dtype=float)

    def recommend(self, users: np.ndarray, n: int) -> pd.DataFrame:
        return self._lists[self._lists["user"].isin(users)]

    def record_inputs(self, model: Any) -> None:
        input_digests = _build_publication(model).get_input_digests("RECOMMENDED")
        self._inputs = pd.Series(ListDigests.empty(0).copy(input_digests).inputs, model.data.user_ids.ids)

    def publish(self, model: Any) -> float:
        """Rewrite the lists that `model` no longer accepts, and return their fraction."""
        publication, user_ids = _build_publication(model), model.data.user_ids
        edges = pd.DataFrame(
            {
                "source_index": user_ids.get_indices(self._lists["user"].to_numpy()),
                "target_index": model.data.item_ids.get_indices(self._lists["item"].to_numpy()),
                "rank": self._lists["rank"].to_numpy(),
            }
        ).sort_values("source_index")
        recorded = ListDigests.empty(len(user_ids))
        recorded.inputs[:] = self._inputs.reindex(user_ids.ids, fill_value=0)
        precomputed = PrecomputedModel(model)
        outdated = publication.find_outdated_users(
            publication.writers[0], precomputed, StoredLists(len(edges), recorded, recorded.digests),
            lambda users: iter([ListBlock(users, edges[edges["source_index"].isin(users)])]),
        )  # fmt: skip
        rewritten = precomputed.recommend_in_blocks(user_ids.ids[outdated], DEFAULT_LIST_LENGTH)[0][self._lists.columns]
        self._lists = pd.concat([self._lists[~self._lists["user"].isin(rewritten["user"])], rewritten])
        self.record_inputs(model)
        return len(outdated) / len(user_ids)


def _build_publication(model: Any) -> Publication:
    def to_nodes(ids: IdMap) -> Nodes:
        return Nodes(ids, ids.ids)

    data = model.data
    return Publication(data, to_nodes(data.user_ids), to_nodes(data.item_ids), [model], DEFAULT_LIST_LENGTH)


def iter_nights(data_name: str) -> Iterator[dict[str, float]]:
    """Yield each night's fraction of rewritten lists and, every NIGHTS_PER_TEST nights, both NDCGs."""
    data = load_benchmark_data(data_name)
    config = EvaluationConfig(Task.items, Split.time, max_users=MAX_RANKED_USERS)
    for night in range(NIGHT_COUNT + 1):
        fractions = FIRST_FRACTION + NIGHTLY_FRACTION * np.array([night, night + NIGHTS_PER_TEST])
        bounds = np.quantile(data.rated.times, np.minimum(fractions, 1))
        fold = build_time_fold(data, config, night, *np.nextafter(bounds, np.inf))
        if not night:
            model = tg.RatingBlend().fit(fold.train)
            published = PublishedLists(model.recommend())
            published.record_inputs(model)
            continue
        model = model.refreshed(fold.train)
        row = {"lists rewritten per night": published.publish(model)}
        if night % NIGHTS_PER_TEST == 0:
            test_users = np.intersect1d(fold.users, fold.train.user_ids.ids)
            refitted = PublishedLists(tg.RatingBlend().fit(fold.train).recommend(test_users))
            for name, lists in (("NDCG@10, nightly", published), ("NDCG@10, full refit", refitted)):
                row[name] = compute_metrics(lists, fold)["ndcg"]
        yield row


def generate_tables() -> Iterator[tuple[str, pd.DataFrame]]:
    table = pd.DataFrame({name: pd.DataFrame(iter_nights(name)).mean() for name in DATA_NAMES}).T
    table["ratio"] = table["NDCG@10, nightly"] / table["NDCG@10, full refit"]
    yield f"Means over {NIGHT_COUNT} nights", table.reset_index(names="data")
