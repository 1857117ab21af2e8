"""Simple baselines that any model should outperform."""

from itertools import pairwise
from typing import Any

import numpy as np
from propcache import cached_property
from scipy import sparse

from trustgraph.data.dataset import Dataset
from trustgraph.data.edges import Adjacency, Edges, expand_ranges
from trustgraph.evaluation.config import Task
from trustgraph.models.algorithms.csr import build_unit_adjacency
from trustgraph.models.algorithms.similarity import compute_similar_edges, shrink_similarity
from trustgraph.models.algorithms.top_k import select_top_k
from trustgraph.models.base import ArrayDict, LinkModel, RatingModel
from trustgraph.models.query import QueryBatch, build_self_edges
from trustgraph.settings import Settings

SHRINKAGE = 5  # the number of pseudo-observations at the mean that regularize each bias
BIAS_ITERATIONS = 5
TIE_BREAK_FRACTION = 1e-9  # of a row's highest score: the most that popularity adds to a score
MAX_HUB_DEGREE = 5000  # a common neighbour of higher degree is ignored, to avoid quadratic time


def create_baselines(task: Task, data: Dataset) -> dict[str, Any]:
    """Return the unfitted baselines for `task`, by label."""
    if task is Task.items:
        return {"Popularity": PopularItems()}
    if task is Task.attack:
        return {"Biases and popularity": PopularItems()}
    if task is Task.links:
        rating_baselines = {"Similar taste": RatingSimilarity()} if len(data.rated) and not data.likes else {}
        return {
            "Adamic-Adar": AdamicAdar(),
            "Trusting back": Reciprocity(),
            "Popularity": PopularUsers(),
        } | rating_baselines
    if task is Task.signs:
        return {"Biases": PopularUsers(), "Trusting back": Reciprocity(), "Commoner sign": MajoritySign()}
    return {
        "Biases": BiasBaseline(),
        "User mean": BiasBaseline(by_target=False, shrinkage=0),
        "Item mean": BiasBaseline(by_source=False, shrinkage=0),
        "Global mean": BiasBaseline(by_source=False, by_target=False),
    }


def _fit_biases(
    edges: Edges, source_count: int, target_count: int,
    by_source: bool = True, by_target: bool = True, shrinkage: float = SHRINKAGE,
) -> ArrayDict:  # fmt: skip
    """Fit value ~ mean + source bias + target bias. Each bias array ends with a 0, which UNKNOWN indexes."""

    def compute_biases(indices: np.ndarray, count: int, residuals: np.ndarray) -> np.ndarray:
        weights = np.bincount(indices, minlength=count + 1) + shrinkage
        return np.bincount(indices, residuals, minlength=count + 1) / np.maximum(weights, 1)

    mean = edges.value.mean()
    source_biases, target_biases = np.zeros(source_count + 1), np.zeros(target_count + 1)
    for _ in range(BIAS_ITERATIONS):
        target_biases = by_target * compute_biases(
            edges.target, target_count, edges.value - mean - source_biases[edges.source]
        )
        source_biases = by_source * compute_biases(
            edges.source, source_count, edges.value - mean - target_biases[edges.target]
        )
    return {
        "source_means": mean + source_biases,
        "target_biases": target_biases,
        "value_range": np.array([edges.value.min(), edges.value.max()]),
    }


def _predict_from_biases(
    fitted_params: ArrayDict, queries: QueryBatch, starts: np.ndarray, targets: np.ndarray
) -> np.ndarray:
    sources = np.repeat(queries.user_indices, np.diff(starts))
    return np.clip(
        fitted_params["source_means"][sources] + fitted_params["target_biases"][targets], *fitted_params["value_range"]
    )


def _rank_with_popularity_fallback(
    scores: sparse.csr_array, excluded: sparse.csr_array, popularity_order: np.ndarray, n: int
) -> ArrayDict:
    """Select each row's top `n` targets that are not `excluded`. Popularity breaks ties and fills short lists."""
    starts, popularity_ranks = expand_ranges(np.minimum(np.diff(excluded.indptr) + n, len(popularity_order)))
    row_maxima = scores.max(axis=1).toarray().ravel()
    row_scales = np.repeat(np.where(row_maxima > 0, row_maxima, 1), np.diff(starts))
    tie_breaks = TIE_BREAK_FRACTION * row_scales / (1 + popularity_ranks)
    scores = scores + sparse.csr_array((tie_breaks, popularity_order[popularity_ranks], starts), scores.shape)
    scores = scores - scores.multiply(excluded != 0)
    targets, indptr = scores.indices.astype(np.int32), scores.indptr
    top_positions = [
        first + select_top_k(targets[first:last], scores.data[first:last], n) for first, last in pairwise(indptr)
    ]
    query_indices = np.repeat(np.arange(len(top_positions)), [len(positions) for positions in top_positions])
    selected = np.concatenate([query_indices[:0], *top_positions])
    return {"query_index": query_indices, "target": targets[selected], "score": scores.data[selected]}


def _build_binary_matrix(adjacency: Adjacency, column_count: int) -> sparse.csr_array:
    return build_unit_adjacency(adjacency.indptr, adjacency.indices).to_csr(column_count)


class BiasBaseline(RatingModel):
    """Predicts the global mean plus the user's bias, the item's bias, or both."""

    def _fit_params(self) -> ArrayDict:
        return _fit_biases(self.data.rated, len(self.data.user_ids), len(self.data.item_ids), **self.options)

    def _predict(self, queries: QueryBatch, starts: np.ndarray, items: np.ndarray) -> ArrayDict:
        ratings = _predict_from_biases(self.fitted_params, queries, starts, items)
        has_biases = [
            np.append(adjacency.degrees, 0)[indices] > 0
            for option, adjacency, indices in (
                ("by_source", self.data.by_user, np.repeat(queries.user_indices, np.diff(starts))),
                ("by_target", self.data.by_item, items),
            )
            if self.options.get(option, True)
        ]
        # As with a user's own model, NaN marks a pair as uncovered, and it is scored as the training mean.
        return {"rating": np.where(np.any(has_biases, axis=0), ratings, np.nan) if has_biases else ratings}


class PopularItems(BiasBaseline):
    """Recommends the items with the most ratings."""

    def _fit_params(self) -> ArrayDict:
        return super()._fit_params() | {"popularity_order": np.argsort(-self.data.by_item.degrees, kind="stable")}

    def _recommend(self, queries: QueryBatch, n: int, allowed: np.ndarray) -> ArrayDict:
        rated = _build_binary_matrix(queries.excluded_items, len(allowed))
        order = self.fitted_params["popularity_order"]
        return _rank_with_popularity_fallback(sparse.csr_array(rated.shape), rated, order[allowed[order]], n)


class PopularUsers(LinkModel):
    """Suggests the users of highest in-degree, and predicts a sign from the truster's and trustee's biases."""

    def _fit_params(self) -> ArrayDict:
        links, user_count = self.data.stated, len(self.data.user_ids)
        in_degrees = np.bincount(links.target, links.value > 0, minlength=user_count)
        signs = Edges(links.source, links.target, (links.value > 0).astype(float))
        return _fit_biases(signs, user_count, user_count) | {
            "in_degrees": in_degrees,
            "popularity_order": np.argsort(-in_degrees, kind="stable"),
            "trust_fraction": signs.value.mean(),
        }

    def _compute_affinity(self, queries: QueryBatch, self_matrix: sparse.csr_array) -> sparse.csr_array:
        """Return the queries x users scores that outrank popularity. `self_matrix` has a 1 at each query's user."""
        return sparse.csr_array(self_matrix.shape)

    def _suggest(self, queries: QueryBatch, n: int) -> ArrayDict:
        user_count = len(self.data.user_ids)
        stated, self_matrix = (
            _build_binary_matrix(queries.trusts, user_count),
            build_self_edges(queries).to_csr(user_count),
        )
        return _rank_with_popularity_fallback(
            self._compute_affinity(queries, self_matrix),
            stated + self_matrix,
            self.fitted_params["popularity_order"],
            n,
        )

    def _predict_sign(self, queries: QueryBatch, starts: np.ndarray, trustees: np.ndarray) -> ArrayDict:
        return {"score": _predict_from_biases(self.fitted_params, queries, starts, trustees)}


class MajoritySign(PopularUsers):
    """Scores every link with the fraction of training links that are trust."""

    def _predict_sign(self, queries: QueryBatch, starts: np.ndarray, trustees: np.ndarray) -> ArrayDict:
        return {"score": np.full(len(trustees), self.fitted_params["trust_fraction"])}


class Reciprocity(PopularUsers):
    """Suggests the user's trusters by descending in-degree, and predicts the sign of the reverse link."""

    def _compute_affinity(self, queries: QueryBatch, self_matrix: sparse.csr_array) -> sparse.csr_array:
        trusted_by = queries.trusted_by.to_csr(self_matrix.shape[1]) > 0
        return trusted_by @ sparse.diags_array(1.0 + self.fitted_params["in_degrees"])

    def _predict_sign(self, queries: QueryBatch, starts: np.ndarray, trustees: np.ndarray) -> ArrayDict:
        incoming = queries.trusted_by.to_csr(len(self.data.user_ids) + 1)  # the last column is for UNKNOWN
        reverse_weights = incoming[np.repeat(np.arange(len(queries.user_indices)), np.diff(starts)), trustees]
        return {"score": np.where(reverse_weights == 0, self.fitted_params["trust_fraction"], reverse_weights > 0)}


class AdamicAdar(PopularUsers):
    """Scores a pair by sum(1 / log(degree)) over its common neighbours in the undirected trust graph."""

    @cached_property
    def _neighbours(self) -> sparse.csr_array:
        trusts = self.data.trust_matrix()[0] > 0
        return (trusts + trusts.T).astype(float)

    def _compute_affinity(self, queries: QueryBatch, self_matrix: sparse.csr_array) -> sparse.csr_array:
        degrees = np.diff(self._neighbours.indptr)
        weights = (degrees <= MAX_HUB_DEGREE) / np.log(np.maximum(degrees, 2))
        return self_matrix @ self._neighbours @ sparse.diags_array(weights) @ self._neighbours


class RatingSimilarity(PopularUsers):
    """Suggests the users with the most similar ratings, and then the most active raters. It uses no trust."""

    def _fit_params(self) -> ArrayDict:
        user_count, similar = len(self.data.user_ids), compute_similar_edges(self.data, Settings.max_similar)
        edges = Edges(similar.source, similar.target, shrink_similarity(similar.similarity, similar.shared))
        self._similar = edges[similar.best].to_adjacency(user_count).to_csr(user_count)
        return {"popularity_order": np.argsort(-self.data.by_user.degrees, kind="stable")}

    def _compute_affinity(self, queries: QueryBatch, self_matrix: sparse.csr_array) -> sparse.csr_array:
        return self_matrix @ self._similar
