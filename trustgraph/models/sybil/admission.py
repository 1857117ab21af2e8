"""Derives a trusted core from the majority of accounts, and admits users by a maximum flow from it."""

import zlib

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import breadth_first_order, maximum_flow

from trustgraph.models.sybil.config import SybilConfig


def derive_seeds(trust: csr_array, config: SybilConfig) -> np.ndarray:
    """Return a mask of the users at whom random walks from the most accounts arrive.

    With h[u] the probability that a lazy walk from u ends at v, v's effective number of supporters is
    sum(h) ** 2 / sum(h ** 2). PageRank is sum(h), which a ring can concentrate on one member. This ratio stays near
    the ring's size, whatever its links are. Centered random projections estimate the variance of h for all v at once.
    """
    out_degrees = np.diff(trust.indptr)
    trusters = np.flatnonzero(out_degrees)
    # A seed that depends on every link keeps an attacker from choosing ids whose projections cancel.
    random = np.random.default_rng(zlib.crc32(trust.indices.astype(np.int32).tobytes()))
    projections = random.standard_normal((len(trusters), config.projection_count), np.float32)
    walks = np.zeros((len(out_degrees), 1 + config.projection_count), np.float32)
    walks[trusters, 0], walks[trusters, 1:] = 1, projections - projections.mean(axis=0)
    probabilities = np.repeat(1 / np.maximum(out_degrees, 1), out_degrees).astype(np.float32)
    transition = csr_array((probabilities, trust.indices, trust.indptr), trust.shape).T.tocsr()
    walks = transition @ walks
    for _ in range(config.walk_length):
        walks += transition @ walks
    squares = np.square(walks, dtype=float)
    squared_norms = squares[:, 0] / len(trusters) + squares[:, 1:].mean(axis=1)
    supporter_counts = squares[:, 0] / np.where(squared_norms > 0, squared_norms, 1)
    is_candidate = supporter_counts >= config.min_supporter_fraction * supporter_counts.max()
    # Walks leave a ring by its camouflage links. The few that remain have many origins, but little mass for each link.
    link_masses = walks[:, 0] / np.maximum(np.diff(transition.indptr), 1)
    is_candidate &= link_masses >= config.min_link_mass_fraction * np.median(link_masses[is_candidate])
    return is_candidate & (supporter_counts >= np.median(supporter_counts[is_candidate]))


def expand_seeds(trust: csr_array, is_seed: np.ndarray, config: SybilConfig) -> np.ndarray:
    """Add the users whom the seeds trust most, repeatedly: a few seeds have too few links to admit everyone."""
    config = config._replace(core_trust_fraction=config.expansion_trust_fraction)
    for _ in range(config.expansion_round_count):
        is_seed = is_seed | find_trusted_core(trust, is_seed, config)
    return is_seed


def find_trusted_core(trust: csr_array, is_seed: np.ndarray, config: SybilConfig) -> np.ndarray:
    """Return a mask of the users who hold most of the trust that propagates from the seeds.

    A seed starts with one unit for each seed that trusts it, and no link carries more than one unit. So a few links
    cannot bring a ring into the core.
    """
    out_degrees, incoming = np.diff(trust.indptr), trust.T.tocsr().astype(float)
    teleport = is_seed * np.maximum(incoming @ is_seed, 1)
    received = teleport
    for _ in range(config.walk_length):
        link_flows = np.minimum(received / np.maximum(out_degrees, 1), 1)
        received = (1 - config.damping) * teleport + config.damping * (incoming @ link_flows)
    descending = np.sort(received)[::-1]
    return received >= descending[np.searchsorted(descending.cumsum(), config.core_trust_fraction * received.sum())]


def compute_demands(trust: csr_array, config: SybilConfig) -> np.ndarray:
    """Return the flow that each user needs to be admitted."""
    return np.bincount(trust.indices, minlength=trust.shape[0]).clip(1, config.max_demand)


def find_admitted_users(trust: csr_array, is_core: np.ndarray, config: SybilConfig) -> np.ndarray:
    """Return a mask of the users on the core's side of a minimum cut, as in Advogato's trust metric.

    The other side is the smallest set S that maximizes demand(S) - link_capacity * (links into S).
    """
    user_count, links = trust.shape[0], trust.tocoo()
    source, sink, others = user_count, user_count + 1, np.flatnonzero(~is_core)
    trusters, trustees = (ends[~is_core[links.col]] for ends in (links.row, links.col))
    tails = np.concatenate([np.where(is_core[trusters], source, trusters), others]).astype(np.int32)
    heads = np.concatenate([trustees, np.full(len(others), sink)]).astype(np.int32)
    capacities = np.concatenate([np.full(len(trusters), config.link_capacity), compute_demands(trust, config)[others]])
    network = csr_array((capacities.astype(np.int32), (tails, heads)), (sink + 1, sink + 1))
    residual = (network - maximum_flow(network, source, sink).flow) > 0
    is_admitted = np.ones(sink + 1, bool)
    is_admitted[breadth_first_order(residual.T, sink, return_predecessors=False)] = False
    return is_admitted[:user_count]
