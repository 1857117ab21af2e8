"""RRMC: link prediction by low-rank completion of the trust matrix."""

import math
from typing import ClassVar

import numpy as np
from propcache import cached_property
from scipy import sparse, special

from trustgraph.data.dataset import Dataset
from trustgraph.data.edges import Adjacency, Edges, find_key_positions, pack_pair_keys, unpack_pair_keys
from trustgraph.data.ids import Id, sort_unique
from trustgraph.models.algorithms.csr import convert_to_signs
from trustgraph.models.algorithms.top_k import select_top_k
from trustgraph.models.base import ArrayDict, LinkModel
from trustgraph.models.explanation import Explanation, build_link_explanation, find_trust_paths, validate_single_id
from trustgraph.models.query import QueryBatch
from trustgraph.models.rrmc.config import RRMCConfig
from trustgraph.models.rrmc.solver import complete, compute_cell_values
from trustgraph.models.runtime.fork_safety import limit_to_one_thread
from trustgraph.models.runtime.jit import get_row, kernel
from trustgraph.models.validation import validate_array
from trustgraph.progress import track
from trustgraph.settings import validate_integer, validate_rank


class RRMC(LinkModel):
    """Robust rank-k matrix completion (Huang et al., IJCAI 2013) of the whole trust graph.

    One completion separates links from non-links, and another separates trust from distrust.

    Args:
        rank: The rank of both completions. By default, each is derived from the number of links.
        seed: The random seed.

    Raises:
        InputError: `rank` is not a positive integer, or `seed` is not a non-negative integer.
    """

    name = "rrmc"
    config: ClassVar[RRMCConfig] = RRMCConfig()

    def __init__(self, rank: int | None = None, seed: int = 0) -> None:
        rank = None if rank is None else validate_integer("rank", rank)
        super().__init__(rank=rank, seed=validate_integer("seed", seed, minimum=0))

    def explain(self, user: Id, *, trustee: Id, own: Dataset | None = None) -> Explanation:
        """Describe the score of one link.

        Args:
            user: The truster's id.
            trustee: The trustee's id.
            own: Ignored, since RRMC's scores depend only on the training data.

        Returns:
            An explanation with an empty table, since a completed cell depends on the whole matrix.

        Raises:
            InputError: The model is not fitted, or `user` or `trustee` is not a single id.
        """
        user_ids, trustee_ids = validate_single_id(user, "user"), validate_single_id(trustee, "trustee")
        prediction = self.score(user_ids, trustee_ids)
        score, source = prediction["score"].item(), prediction["source"].item()
        query, rank = self._build_queries(user_ids, None), self.fitted_params["link_left"].shape[1]
        reason = f"a cell of the trust matrix completed at rank {rank}"
        if not len(query.trusts.indices):
            reason += ", for an average truster, since the training data contains no link of theirs"
        table = find_trust_paths(self.data, user, query, np.empty(0, np.int32)).assign(weight=0.0, contribution=0.0)
        summary = f"It is {reason}. It depends on all links together, not on particular people."
        return build_link_explanation(
            self.data, user_ids.item(), trustee_ids.item(), score, score, table, summary, source
        )

    def _fit_params(self) -> ArrayDict:
        rank, seed = self.options["rank"], self.options["seed"]
        validate_rank(rank, len(self.data.user_ids))
        has_links = np.append(self.data.by_truster.degrees > 0, False)
        params: ArrayDict = {}
        with track("Completing the trust matrix"):
            for matrix_name, complete_matrix in (("link", complete_links), ("sign", complete_signs)):
                left, right = complete_matrix(self.data, rank, seed, self.config)
                # A user without outgoing links gets the mean factors of the other users.
                left[~has_links] = left[has_links].sum(axis=0) / max(np.sum(has_links), 1)
                params |= {f"{matrix_name}_left": left, f"{matrix_name}_right": right}
        return params

    def _validate_fitted_params(self) -> None:
        for matrix_name in ("link", "sign"):
            left, right = self._get_factors(matrix_name)
            validate_array(f"{matrix_name}_left", left, np.float64, len(self.data.user_ids) + 1, None)
            validate_array(f"{matrix_name}_right", right, np.float64, *left.shape)

    def _get_factors(self, matrix_name: str) -> tuple[np.ndarray, np.ndarray]:
        return self.fitted_params[f"{matrix_name}_left"], self.fitted_params[f"{matrix_name}_right"]

    def _get_sources(self, queries: QueryBatch, indptr: np.ndarray, trustees: np.ndarray) -> np.ndarray:
        training_queries = QueryBatch.from_dataset(self.data, queries.user_indices)  # scores ignore `own`
        return super()._get_sources(training_queries, indptr, trustees)

    @cached_property
    def _trust_odds(self) -> float:
        return compute_trust_odds(self.data)

    @cached_property
    def _candidates(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The trusted users by descending factor norm, each user's index among them, and their factors as columns."""
        right, links = self.fitted_params["link_right"], self.data.links
        trusted_users = sort_unique(links.target[links.value >= 0])
        candidates = trusted_users[np.argsort(-np.linalg.norm(right[trusted_users], axis=1), kind="stable")]
        candidate_indices = np.full(len(right), len(candidates))
        candidate_indices[candidates] = np.arange(len(candidates))
        return candidates, candidate_indices, np.ascontiguousarray(right[candidates].T)

    def _compute_cells(
        self, matrix_name: str, queries: QueryBatch, indptr: np.ndarray, trustees: np.ndarray
    ) -> np.ndarray:
        trusters = np.repeat(queries.user_indices, np.diff(indptr))
        return compute_cell_values(*self._get_factors(matrix_name), trusters, trustees)

    def _score(self, queries: QueryBatch, indptr: np.ndarray, trustees: np.ndarray) -> ArrayDict:
        cells = self._compute_cells("link", queries, indptr, trustees)
        return {"score": cells, "source": self._get_sources(queries, indptr, trustees)}

    def _predict_sign(self, queries: QueryBatch, indptr: np.ndarray, trustees: np.ndarray) -> ArrayDict:
        cells = self._compute_cells("sign", queries, indptr, trustees)
        scores = special.expit(np.log(self._trust_odds) + self.config.sign_log_odds_scale * cells)
        return {"score": scores, "source": self._get_sources(queries, indptr, trustees)}

    def _suggest(self, queries: QueryBatch, n: int) -> ArrayDict:
        query_factors = self.fitted_params["link_left"][queries.user_indices]
        targets, scores = _select_top_cells(
            query_factors, queries.user_indices, queries.trusts, *self._candidates, self.config.candidate_count, n
        )
        is_filled = np.isfinite(scores)
        return {"query_index": np.nonzero(is_filled)[0], "target": targets[is_filled], "score": scores[is_filled]}


def compute_trust_odds(data: Dataset) -> float:
    """Return the ratio of trust links to distrust links, with add-one smoothing."""
    distrust_count = int(np.sum(data.links.value < 0))
    return (len(data.links) - distrust_count + 1) / (distrust_count + 1)


def complete_links(data: Dataset, rank: int | None, seed: int, config: RRMCConfig) -> tuple[np.ndarray, np.ndarray]:
    """Complete a matrix of all links and as many sampled zeros. With more zeros, the l1 optimum would be 0."""
    links = convert_to_signs(data.by_truster).edges
    sampled_targets = np.random.default_rng(seed).integers(len(data.user_ids), size=len(links))
    zero_keys = sort_unique(pack_pair_keys(links.source, sampled_targets))
    zero_keys = zero_keys[find_key_positions(links.pairs, zero_keys) < 0]
    rows, columns = map(np.append, (links.source, links.target), unpack_pair_keys(zero_keys))
    # Scaling rows and columns preserves the rank, and keeps high-degree users from dominating the factors.
    row_scales, column_scales = (
        np.sqrt(np.append(adjacency.degrees, 0) + config.degree_offset)
        for adjacency in (data.by_truster, data.by_trustee)
    )
    weights = 1 / (row_scales[rows] * column_scales[columns])
    cells = Edges(rows, columns, np.append(links.value, np.zeros(len(zero_keys))) * weights)
    rank = rank or min(_compute_rank_limit(data, config), config.max_link_rank)
    left, right = _complete_cells(data, cells, weights, rank, config.link_mu, config.iterations, seed)
    return left * row_scales[:, None], right * column_scales[:, None]


def complete_signs(data: Dataset, rank: int | None, seed: int, config: RRMCConfig) -> tuple[np.ndarray, np.ndarray]:
    """Complete a matrix of the links' signs, in which trust and distrust have the same total weight."""
    links = convert_to_signs(data.by_truster).edges if np.any(data.links.value < 0) else Edges.empty()
    weights = np.where(links.value < 0, compute_trust_odds(data), 1)
    rank = rank or min(_compute_rank_limit(data, config), config.max_sign_rank)
    return _complete_cells(data, links, weights, rank, config.sign_mu, config.iterations, seed)


def _compute_rank_limit(data: Dataset, config: RRMCConfig) -> int:
    return math.isqrt(len(data.links)) // config.rank_divisor + 1


def _complete_cells(
    data: Dataset, cells: Edges, weights: np.ndarray, rank: int, mu: float, iterations: int, seed: int
) -> tuple[np.ndarray, np.ndarray]:
    """Complete a users x users matrix. Both factors have an extra row of zeros for UNKNOWN."""
    size = len(data.user_ids) + 1
    if not len(cells):
        return np.zeros((size, 1)), np.zeros((size, 1))
    observed = sparse.coo_array((cells.value, (cells.source, cells.target)), shape=(size, size))
    with limit_to_one_thread("blas"):  # for the same rounding on any number of cores
        return complete(observed, rank, weights=weights, mu=mu, rounds=iterations, seed=seed)


@kernel
def _select_top_cells(
    query_factors: np.ndarray, query_users: np.ndarray, links: Adjacency, candidates: np.ndarray,
    candidate_indices: np.ndarray, candidate_factors: np.ndarray, candidate_count: int, n: int,
) -> tuple[np.ndarray, np.ndarray]:  # fmt: skip
    """Return each query's `n` best users among the first `candidate_count + n` unlinked ones, and scores or -inf."""
    top_users, top_scores = np.zeros((len(query_users), n), np.int32), np.full((len(query_users), n), -np.inf)
    for query_index, query_user in enumerate(query_users):
        linked_users, _ = get_row(links, query_index)
        size = min(candidate_count + n + len(linked_users), len(candidates))
        scores = np.zeros(size + 1)
        for factor, weight in enumerate(query_factors[query_index]):
            values = candidate_factors[factor]
            for index in range(size):
                scores[index] += weight * values[index]
        scores[min(candidate_indices[query_user], size)] = -np.inf
        for user in linked_users:
            scores[min(candidate_indices[user], size)] = -np.inf
        for rank, index in enumerate(select_top_k(candidates[:size], scores[:size], n)):
            top_users[query_index, rank], top_scores[query_index, rank] = candidates[index], scores[index]
    return top_users, top_scores
