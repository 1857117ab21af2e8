"""EigenTrust (Kamvar, Schlosser and Garcia-Molina, 2003), discounted by distrust and defended against sybils."""

from enum import StrEnum

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from trustgraph.data.dataset import Dataset
from trustgraph.data.edges import Edges
from trustgraph.data.ids import UNKNOWN, Ids, to_id_array
from trustgraph.errors import InputError
from trustgraph.models.sybil.config import SybilConfig
from trustgraph.models.sybil.detection import NO_GROUP, SybilPartition, partition_users
from trustgraph.models.sybil.evidence import tabulate_groups
from trustgraph.settings import is_number

DAMPING = 0.85
ITERATIONS = 170  # the error is at most 2 * DAMPING ** ITERATIONS, about 2e-12
UNADMITTED_TELEPORT = 0.01  # the total for all users who are not admitted, relative to that of one admitted user
SYBIL_CONFIG = SybilConfig()


class ReputationMethod(StrEnum):
    """Where PageRank teleports to when there are no seeds."""

    resistant = "resistant"  # to admitted users
    pagerank = "pagerank"  # to all users


def compute_reputation(data: Dataset, seeds: Ids | None = None, method: str = "resistant") -> pd.DataFrame:
    """Rank all users by stated trust.

        t = d C't + (1 - sum(d C't)) p        score = t - d D't

    p is uniform over the seeds. Row u of C contains u's trust weights divided by their sum, so t is PageRank with
    damping d. Row u of D contains u's distrust weights divided by the sum of all u's absolute weights. Distrust is
    therefore weighted by its author's PageRank, and propagates one step only.

    Args:
        data: The trust graph.
        seeds: The users who are trusted a priori.
        method: Without `seeds`, "resistant" derives them as in `rank_partitioned_users`, and "pagerank" uses all users.

    Returns:
        The columns `user`, `rank` and `score`, by descending score.

    Raises:
        InputError: `seeds` is empty or contains an unknown user, or `method` is unknown.
    """
    if not isinstance(method, str) or method not in list(ReputationMethod):
        raise InputError(f"method must be one of {', '.join(ReputationMethod)}, got {method!r}.")
    if seeds is None and method == ReputationMethod.resistant:
        return rank_partitioned_users(data, partition_users(data, SYBIL_CONFIG))
    teleport = np.ones(len(data.user_ids)) if seeds is None else _select_seeds(data, seeds)
    trust_fractions, distrust_fractions = _compute_link_fractions(data)
    pagerank = _compute_pagerank(data.stated, trust_fractions, teleport)
    return _rank_users(data, pagerank - _sum_incoming(data, distrust_fractions * pagerank[data.stated.source]))


def rank_partitioned_users(data: Dataset, partition: SybilPartition) -> pd.DataFrame:
    """Compute the reputation with the admitted users as seeds, and without any trust passing through a group.

    A link into a group gives its trustee at most what the median link carries. Users who are not admitted share
    UNADMITTED_TELEPORT, which orders them and is all that their number can gain.
    """
    links, is_admitted, is_member = data.stated, partition.is_admitted, partition.groups != NO_GROUP
    trust_fractions, distrust_fractions = _compute_link_fractions(data)
    is_entering = is_member[links.target] & ~is_member[links.source]
    is_leaving = is_member[links.source] & ~is_member[links.target]
    teleport = np.where(is_admitted, 1, UNADMITTED_TELEPORT / max(int(np.sum(~is_admitted)), 1))
    pagerank = _compute_pagerank(links, trust_fractions * ~(is_entering | is_leaving), teleport)
    trust_flows = trust_fractions * pagerank[links.source]
    distrust_flows = distrust_fractions * pagerank[links.source] * ~is_leaving
    if len(admitted_flows := trust_flows[is_admitted[links.source] & (links.value > 0)]):
        pagerank += _sum_incoming(data, np.minimum(trust_flows, np.median(admitted_flows)) * is_entering)
    return _rank_users(data, (pagerank - _sum_incoming(data, distrust_flows)) / pagerank.sum())


def find_sybil_groups(data: Dataset, seeds: Ids | None = None, min_score: float | None = None) -> pd.DataFrame:
    """Find the groups of users who trust each other and get almost no trust from the rest.

    Args:
        data: The trust graph.
        seeds: Users who are known to be real. By default they are derived from the majority of accounts.
        min_score: The lowest score to report, from 0 to 1. By default that of SybilConfig.

    Returns:
        A row for each member: `group` (from 1, by descending score), `user`, `score` and the group's evidence.

    Raises:
        InputError: `seeds` contains an unknown user or no truster, or `min_score` is out of range.
    """
    min_score = SYBIL_CONFIG.min_score if min_score is None else min_score
    if not (is_number(min_score) and 0 <= min_score <= 1):
        raise InputError(f"min_score must be a number from 0 to 1, got {min_score!r}.")
    is_seed = None if seeds is None else _select_seeds(data, seeds)
    if is_seed is not None and not is_seed[data.stated.source[data.stated.value > 0]].any():
        raise InputError("No user in seeds trusts anyone, so every community would be reported. Pass other seeds.")
    partition = partition_users(data, SYBIL_CONFIG, is_seed)
    return tabulate_groups(data, partition.groups, min_score, SYBIL_CONFIG)


def compute_reputation_with_groups(data: Dataset) -> pd.DataFrame:
    """Return the default reputation with each user's `sybil_group` and `sybil_score`, or NaN."""
    partition = partition_users(data, SYBIL_CONFIG)
    table = rank_partitioned_users(data, partition)
    members = tabulate_groups(data, partition.groups, SYBIL_CONFIG.min_score, SYBIL_CONFIG)
    members = members.set_index("user").reindex(table["user"])
    return table.assign(sybil_group=members["group"].to_numpy(float), sybil_score=members["score"].to_numpy(float))


def _compute_link_fractions(data: Dataset) -> tuple[np.ndarray, np.ndarray]:
    """Return each stated link's entry of d C and of d D."""
    links = data.stated

    def normalize(weights: np.ndarray, normalizing_weights: np.ndarray) -> np.ndarray:
        row_sums = np.bincount(links.source, normalizing_weights, len(data.user_ids))[links.source]
        return DAMPING * weights / np.where(row_sums > 0, row_sums, 1)

    trust_weights = np.maximum(links.value, 0)
    return normalize(trust_weights, trust_weights), normalize(trust_weights - links.value, abs(links.value))


def _compute_pagerank(links: Edges, fractions: np.ndarray, teleport: np.ndarray) -> np.ndarray:
    transition = csr_array((fractions, (links.target, links.source)), shape=(len(teleport), len(teleport)))
    transition.eliminate_zeros()
    pagerank = teleport = teleport / teleport.sum()
    for _ in range(ITERATIONS):
        received = transition @ pagerank
        pagerank = received + (1 - received.sum()) * teleport
    return pagerank


def _sum_incoming(data: Dataset, link_values: np.ndarray) -> np.ndarray:
    return np.bincount(data.stated.target, link_values, len(data.user_ids))


def _rank_users(data: Dataset, scores: np.ndarray) -> pd.DataFrame:
    # In single precision, scores that differ only by rounding error are equal, so the id breaks the tie.
    order = np.argsort(-scores.astype(np.float32), kind="stable")
    ranks = np.arange(1, len(scores) + 1)
    return pd.DataFrame({"user": data.user_ids.ids[order], "rank": ranks, "score": scores[order]})


def _select_seeds(data: Dataset, seeds: Ids) -> np.ndarray:
    seed_ids = to_id_array(seeds, "seeds")
    seed_indices = data.user_ids.get_indices(seed_ids)
    if not len(seed_ids):
        raise InputError("seeds is empty. Pass at least one user, or omit it to derive the seeds from the graph.")
    if unknown_ids := seed_ids[seed_indices == UNKNOWN].tolist():
        raise InputError(f"There is no user {unknown_ids[0]!r} to use as a seed.")
    is_seed = np.zeros(len(data.user_ids), bool)
    is_seed[seed_indices] = True
    return is_seed
