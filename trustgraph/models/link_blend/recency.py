"""Candidates and features from the times of links: who is active now, and paths over recent links."""

import numpy as np

from trustgraph.data.dataset import Dataset
from trustgraph.data.edges import Adjacency, expand_ranges
from trustgraph.models.algorithms.csr import build_unit_adjacency, look_up_values, subsample_rows, sum_rows
from trustgraph.models.algorithms.sparse_product import SparseProduct
from trustgraph.models.base import ArrayDict
from trustgraph.models.link_blend.config import LinkRecencyConfig
from trustgraph.models.query import LINK_TIMES, QueryBatch
from trustgraph.models.timeline import compute_ages, get_age_ranges, sort_times

# The first two appear in an explanation's `reason` column.
RECENT_RECIPROCITY = "trusted back recently"
RECENT_NEIGHBORS = "recent neighbours"
TRUSTEE_ACTIVITY = "trustee activity"
RECENCY_GROUP_WIDTHS = {RECENT_RECIPROCITY: 1, RECENT_NEIGHBORS: 4, "truster activity": 26, TRUSTEE_ACTIVITY: 26}


class LinkActivity:
    """The ages of the outgoing and incoming links of a batch of users."""

    def __init__(self, users: QueryBatch, timeline: np.ndarray, config: LinkRecencyConfig) -> None:
        self.config, self.link_count = config, max(len(timeline), 1)
        self.links = users.trusts, users.trusted_by
        self.ages = compute_ages(timeline, users.times.trusts), compute_ages(timeline, users.times.trusted_by)

    def compute_features(self) -> np.ndarray:
        """Return a row per user. For each direction: the latest and earliest age, and decayed counts and ratios."""
        config, columns = self.config, list[np.ndarray]()
        for links, ages in zip(self.links, self.ages, strict=True):
            sources, user_count, is_distrust = links.sources, len(links.degrees), links.values < 0
            mean_ages = ages.mean
            columns += get_age_ranges(sources, mean_ages, user_count)
            columns.append(get_age_ranges(sources[is_distrust], mean_ages[is_distrust], user_count)[0])
            for half_life in config.half_lives:
                weights = ages.compute_decay(half_life)
                counts, distrust_counts = (
                    np.bincount(sources, w, user_count) for w in (weights, weights * is_distrust)
                )
                columns += [
                    (counts - distrust_counts) / (half_life * self.link_count),
                    distrust_counts / (half_life * self.link_count),
                    (distrust_counts + config.prior_distrust_fraction) / (counts + 1),
                ]
            columns.append(sum_rows(links._replace(values=links.values * weights)) / (counts + 1))
        return np.array(columns, np.float32).T

    def decay_links(self, direction: int, half_life: float) -> Adjacency:
        """Return the outgoing (`direction` 0) or incoming (1) links, with their decayed signs as values."""
        links = self.links[direction]
        return links._replace(values=np.where(links.values < 0, -1, 1) * self.ages[direction].compute_decay(half_life))

    def decay_neighbors(self, half_life: float) -> Adjacency:
        """Return the recent trust links in both directions. A mutual link appears twice, and rows are unsorted."""
        parts = [self.decay_links(direction, half_life) for direction in (0, 1)]
        order = np.argsort(np.concatenate([part.sources for part in parts]), kind="stable")
        indptr, indices, values = zip(*parts, strict=True)
        links = Adjacency(indptr[0] + indptr[1], np.concatenate(indices)[order], np.concatenate(values)[order])
        return subsample_rows(links.filter_edges(links.values > self.config.min_weight))


class LinkRecencyGraph:
    """The statistics of the training links that depend on their times."""

    def __init__(self, data: Dataset, all_users: QueryBatch, config: LinkRecencyConfig) -> None:
        self.config, self.user_count, self.timeline = config, len(data.user_ids), sort_times(data.links.times)
        activity = LinkActivity(all_users.with_times(LINK_TIMES, data), self.timeline, config)
        self.user_features = activity.compute_features()
        self.recent_neighbors = [activity.decay_neighbors(half_life) for half_life in config.path_half_lives]
        self.neighbor_weights = (all_users.trusts.degrees + all_users.trusted_by.degrees + 1) ** -0.5
        trends = sum_rows(self.recent_neighbors[-1])
        self.trending_users = np.argsort(-trends, kind="stable")[: np.count_nonzero(trends)].astype(np.int32)

    def is_trending(self, user: int) -> bool:
        """Return whether recent trust links make `user` a candidate for everyone."""
        return user in self.trending_users[: self.config.trending_candidates]


class LinkRecencyExtractor:
    """Candidates and features for one batch of queries with times."""

    def __init__(self, graph: LinkRecencyGraph, queries: QueryBatch, excluded_intermediates: Adjacency) -> None:
        self.graph, self.activity = graph, LinkActivity(queries, graph.timeline, graph.config)
        self.products = []
        for half_life in graph.config.path_half_lives:
            neighbors = self.activity.decay_neighbors(half_life)
            neighbors = neighbors._replace(values=neighbors.values * graph.neighbor_weights[neighbors.indices])
            neighbors = neighbors.filter_edges(look_up_values(excluded_intermediates, neighbors) == 0)
            self.products += [SparseProduct(neighbors, links, graph.user_count) for links in graph.recent_neighbors]

    def generate_candidates(self, excluded: Adjacency) -> list[Adjacency]:
        """Return the users with the most recent trust links, and the best by recent common neighbors."""
        config, trending_users = self.graph.config, self.graph.trending_users
        indptr, ranks = expand_ranges(
            np.full(len(excluded.degrees), min(config.trending_candidates, len(trending_users)))
        )
        return [
            build_unit_adjacency(indptr, trending_users[ranks]),
            self.products[1].select_top_k(config.path_candidates, excluded),
        ]

    def compute_features(self, pairs: Adjacency) -> ArrayDict:
        """Return the groups of RECENCY_GROUP_WIDTHS, with a row per edge of `pairs`."""
        return {
            RECENT_RECIPROCITY: look_up_values(self.activity.decay_links(1, self.graph.config.half_lives[-1]), pairs),
            RECENT_NEIGHBORS: np.column_stack([product.compute_entries(pairs) for product in self.products]),
            "truster activity": self.activity.compute_features()[pairs.sources],
            TRUSTEE_ACTIVITY: self.graph.user_features[pairs.indices],
        }

    def get_contributors(self, pair: Adjacency) -> dict[str, tuple[np.ndarray, np.ndarray]]:
        """Return the users who contribute to the groups of a single pair, and their weights."""
        product = self.products[0]  # the longest half-lives, whose paths include those of the other products
        users, user_indices = np.unique(product.left.indices, return_inverse=True)
        return {
            RECENT_NEIGHBORS: (users, np.bincount(user_indices, product.compute_terms(pair.indices[0]), len(users))),
            RECENT_RECIPROCITY: (pair.indices, np.abs(self.compute_features(pair)[RECENT_RECIPROCITY])),
        }
