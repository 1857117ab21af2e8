"""Features for predicting whether a link is trust or distrust."""

import numpy as np

from trustgraph.data.dataset import Dataset
from trustgraph.data.edges import Adjacency
from trustgraph.models.algorithms.als import compute_affinities, fold_in
from trustgraph.models.algorithms.csr import (
    convert_to_signs,
    look_up_values,
    subsample_rows,
    sum_rows,
    weight_and_subsample,
)
from trustgraph.models.algorithms.sparse_product import SparseProduct
from trustgraph.models.base import ArrayDict
from trustgraph.models.link_blend.config import LinkBlendConfig
from trustgraph.models.link_blend.link_features import select_all_users, select_trust
from trustgraph.models.link_blend.recency import LinkRecencyExtractor, LinkRecencyGraph
from trustgraph.models.query import QueryBatch, build_self_edges
from trustgraph.models.rrmc.model import compute_trust_odds
from trustgraph.models.runtime.jit import RELATIVE_TOLERANCE


def get_sign_group_widths(rrmc_rank: int) -> dict[str, int]:
    """Return the number of columns of each feature group, given the rank of the RRMC sign factors."""
    return {
        "reverse link": 1,
        "sign statistics": 16,
        "triads": 8,
        "agreement": 4,
        "factors": 1,
        "RRMC": 2 * rrmc_rank + 1,
    }


def _drop_signs(links: Adjacency) -> Adjacency:
    return links._replace(values=np.abs(links.values))


class SignFeatureGraph:
    """The training data as the right-hand matrices of signed sparse products."""

    def __init__(
        self, data: Dataset, factors: ArrayDict, config: LinkBlendConfig, recency: LinkRecencyGraph | None
    ) -> None:
        self.recency = recency
        self.user_count, self.factors, self.config = len(data.user_ids), factors, config
        self.trust_odds = compute_trust_odds(data)
        users = select_all_users(data)
        outgoing, incoming = convert_to_signs(users.trusts), convert_to_signs(users.trusted_by)
        # For outgoing and then for incoming links: the signed and the unsigned matrix.
        self.link_matrices = [(links, _drop_signs(links)) for links in map(subsample_rows, (outgoing, incoming))]
        exponent = config.degree_exponent
        self.weighted_trusters = weight_and_subsample(
            incoming, (outgoing.degrees + config.degree_smoothing) ** exponent
        )
        self.trustee_weights = (incoming.degrees + 1) ** exponent
        self.neighbor_weights = (outgoing.degrees + incoming.degrees + 1) ** exponent
        self.incoming_log_odds = self._compute_trust_log_odds(incoming)
        self.sign_statistics = self._compute_sign_statistics(users)

    def compute_fallback_log_odds(self, queries: QueryBatch, pairs: Adjacency) -> np.ndarray:
        """Predict signs without trees, from both users' trust odds and the sign of the reverse link."""
        user_terms = self._compute_trust_log_odds(queries.trusts)[pairs.sources] + self.incoming_log_odds[pairs.indices]
        reverse_signs = look_up_values(convert_to_signs(queries.trusted_by), pairs)
        return np.log(self.trust_odds) + user_terms + self.config.fallback_reverse_sign_weight * reverse_signs

    def compute_features(self, queries: QueryBatch, pairs: Adjacency) -> ArrayDict:
        """Return groups of feature columns, with a row per edge of `pairs`."""
        config, query_indices, self_edges = self.config, pairs.sources, build_self_edges(queries)
        outgoing, incoming = convert_to_signs(queries.trusts), convert_to_signs(queries.trusted_by)

        def compute_mean_sign(intermediates: Adjacency, signed: Adjacency, unsigned: Adjacency) -> np.ndarray:
            weights = SparseProduct(_drop_signs(intermediates), unsigned, self.user_count).compute_entries(pairs)
            sign_sums = SparseProduct(intermediates, signed, self.user_count).compute_entries(pairs)
            return np.column_stack([sign_sums / (weights + config.mean_sign_shrinkage), weights])

        def find_agreeing_users(sign: int) -> Adjacency:
            links = weight_and_subsample(outgoing._replace(values=sign * outgoing.values), self.trustee_weights)
            agreement = SparseProduct(links, self.weighted_trusters, self.user_count)
            return agreement.select_top_k(config.agreeing_user_count, self_edges)

        neighbors = [weight_and_subsample(links, self.neighbor_weights) for links in (outgoing, incoming)]
        triads = [compute_mean_sign(links, *matrices) for links in neighbors for matrices in self.link_matrices]
        agreement = [compute_mean_sign(find_agreeing_users(sign), *self.link_matrices[0]) for sign in (1, -1)]
        trust_factors, sign_factors = self.factors["trust_factors"], self.factors["sign_factors"]
        query_factors = fold_in(select_trust(queries.trusts), trust_factors, config.als)
        left = np.column_stack([self._fold_in_sign_factor(outgoing, factor) for factor in sign_factors.T])[
            query_indices
        ]
        right = sign_factors[pairs.indices]
        statistics = self._compute_sign_statistics(queries)[query_indices], self.sign_statistics[pairs.indices]
        features = {
            "reverse link": look_up_values(queries.trusted_by, pairs),
            "sign statistics": np.hstack(statistics),
            "triads": np.hstack(triads),
            "agreement": np.hstack(agreement),
            "factors": compute_affinities(query_factors, trust_factors, pairs.indptr, pairs.indices),
            "RRMC": np.column_stack([left, right, (left * right).sum(axis=1)]),
        }
        if self.recency:
            features |= LinkRecencyExtractor(self.recency, queries, self_edges).compute_features(pairs)
        return features

    def _fold_in_sign_factor(self, signs: Adjacency, trustee_factor: np.ndarray) -> np.ndarray:
        """Return each row's least-squares slope of its signs on `trustee_factor`."""
        squared_norms = sum_rows(weight_and_subsample(_drop_signs(signs), trustee_factor**2))
        products = sum_rows(weight_and_subsample(signs, trustee_factor))
        return products / (squared_norms + self.config.sign_factor_regularization)

    def _compute_trust_log_odds(self, links: Adjacency) -> np.ndarray:
        """Return each row's smoothed log-odds of trust, minus the global log-odds."""
        distrust_counts, prior_count = links.filter_edges(links.values < 0).degrees, self.config.sign_prior_count
        prior_distrust_count = prior_count / (1 + self.trust_odds)
        trust_counts = links.degrees - distrust_counts + prior_count - prior_distrust_count
        return np.log(trust_counts / (distrust_counts + prior_distrust_count) / self.trust_odds)

    def _compute_sign_statistics(self, users: QueryBatch) -> np.ndarray:
        """Return log-odds, trust count, distrust count and mean weight, of outgoing and then of incoming links."""
        columns = []
        for links in (users.trusts, users.trusted_by):
            distrust_counts, weight_sums = links.filter_edges(links.values < 0).degrees, sum_rows(links)
            weight_sums[np.abs(weight_sums) < RELATIVE_TOLERANCE * sum_rows(_drop_signs(links))] = 0  # they cancel
            columns += [
                self._compute_trust_log_odds(links),
                links.degrees - distrust_counts,
                distrust_counts,
                weight_sums / (links.degrees + 1),
            ]
        return np.array(columns, np.float32).T
