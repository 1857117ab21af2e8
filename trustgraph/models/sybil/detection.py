"""Divides the users whom the trusted core does not admit into groups that trust each other."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components

from trustgraph.data.dataset import Dataset
from trustgraph.data.edges import Edges
from trustgraph.models.sybil.admission import (
    compute_demands,
    derive_seeds,
    expand_seeds,
    find_admitted_users,
    find_trusted_core,
)
from trustgraph.models.sybil.config import SybilConfig

NO_GROUP = -1


class SybilPartition(NamedTuple):
    """Each user is admitted, in a group, or neither, like a user whom nobody trusts."""

    is_admitted: np.ndarray
    groups: np.ndarray  # each user's group, as a number below the user count, or NO_GROUP


def partition_users(data: Dataset, config: SybilConfig, is_seed: np.ndarray | None = None) -> SybilPartition:
    """Partition the users by their stated links. Without `is_seed`, the seeds are derived from those links."""
    user_count, trust_links = len(data.user_ids), data.stated[data.stated.value > 0]
    if not len(trust_links):
        return SybilPartition(np.ones(user_count, bool), np.full(user_count, NO_GROUP))
    trust = _build_matrix(trust_links, user_count)
    seeds = derive_seeds(trust, config) if is_seed is None else expand_seeds(trust, is_seed, config)
    is_core = find_trusted_core(trust, seeds, config)
    if is_seed is not None:
        is_core |= is_seed
    is_clustered = False
    for _ in range(1 + config.community_round_count):
        is_admitted = find_admitted_users(trust, is_core, config)
        groups = _find_groups(data.stated, trust_links, _select_suspects(trust, is_admitted, is_core, config), config)
        is_admitted &= groups == NO_GROUP
        is_clustered = is_clustered or _is_clustered(trust_links, groups, config)
        is_community = _find_communities(trust_links, groups, is_admitted, is_clustered, config)
        if is_seed is None:
            is_community |= _find_peer_groups(trust_links, groups, is_admitted, config)
        if not is_community.any():
            break
        # A large community may have a ring on its cycles, so only its own core is trusted.
        is_large = count_members(groups) >= config.min_split_size
        is_core |= (is_community & ~is_large)[groups]
        for members, inside in _iter_groups(trust, groups, is_community & is_large):
            is_core[members] = find_trusted_core(inside, derive_seeds(inside, config), config)

    is_supported = _find_supported_groups(trust_links, groups, is_admitted, compute_demands(trust, config), config)
    is_cleared = (is_supported | is_community)[groups] & (groups != NO_GROUP)
    is_admitted[is_cleared], groups[is_cleared] = True, NO_GROUP
    # The cut also removes the users whose flow a ring absorbs, although admitted users trust them.
    is_admitted[trust_links.target[is_admitted[trust_links.source]]] = True
    return SybilPartition(is_admitted & (groups == NO_GROUP), groups)


def count_by_group(labels: np.ndarray, user_count: int, weights: np.ndarray | None = None) -> np.ndarray:
    """Count or sum by group. The result has a last element of 0, which NO_GROUP indexes."""
    is_grouped = labels != NO_GROUP
    return np.bincount(labels[is_grouped], None if weights is None else weights[is_grouped], user_count + 1)


def count_members(groups: np.ndarray) -> np.ndarray:
    """Return the size of each group."""
    return count_by_group(groups, len(groups))


def find_inside_links(links: Edges, groups: np.ndarray) -> np.ndarray:
    """Return a mask of the links between two members of one group."""
    return (groups[links.source] == groups[links.target]) & (groups[links.source] != NO_GROUP)


def _build_matrix(links: Edges, user_count: int) -> csr_array:
    return csr_array((np.ones(len(links), np.int8), (links.source, links.target)), (user_count, user_count))


def _label_components(links: Edges, is_included: np.ndarray, connection: str) -> np.ndarray:
    matrix = _build_matrix(links[is_included[links.source] & is_included[links.target]], len(is_included))
    return np.where(is_included, connected_components(matrix, connection=connection)[1], NO_GROUP)


def _select_suspects(trust: csr_array, is_admitted: np.ndarray, is_core: np.ndarray, config: SybilConfig) -> np.ndarray:
    """Return a mask of the users who are not admitted, and of those outside the core who mostly link with them.

    The cut admits a ring's entry, and the members just after it, if it has more links in than links onward.
    """
    is_suspect, out_degrees, in_degrees = ~is_admitted, trust.sum(axis=1), trust.sum(axis=0)
    for _ in range(1 + config.link_capacity):
        outgoing_counts, incoming_counts = trust @ is_suspect.astype(np.int32), is_suspect.astype(np.int32) @ trust
        is_majority = (2 * outgoing_counts > out_degrees) | (2 * incoming_counts > in_degrees)
        is_suspect = is_suspect | (is_majority & (outgoing_counts > 0) & ~is_core)
    return is_suspect


def _find_groups(links: Edges, trust_links: Edges, is_suspect: np.ndarray, config: SybilConfig) -> np.ndarray:
    """Label the strongly connected components of the suspects, with the suspects who are attached to each."""
    trust_links = trust_links[is_suspect[trust_links.source] & is_suspect[trust_links.target]]
    is_detached = _find_detached_members(trust_links, _label_components(trust_links, is_suspect, "strong"), config)
    trust_links = trust_links[is_detached[trust_links.source] == is_detached[trust_links.target]]
    groups = _label_components(trust_links, is_suspect, "strong")
    groups[count_members(groups)[groups] < 2] = NO_GROUP
    links = links[is_suspect[links.source] | is_suspect[links.target]]
    for _ in range(config.attachment_round_count):
        groups = _attach_members(links, groups, is_suspect)
    groups = _remove_victims(links, groups)
    return np.where(count_members(groups)[groups] >= config.min_group_size, groups, NO_GROUP)


def _iter_groups(
    trust: csr_array, groups: np.ndarray, is_selected: np.ndarray
) -> Iterator[tuple[np.ndarray, csr_array]]:
    """Yield the members of each selected group, and the matrix of the links between them."""
    members = np.flatnonzero(is_selected[groups])
    members = members[np.argsort(groups[members], kind="stable")]
    blocks = trust[members][:, members]
    for start, stop in pairwise(np.flatnonzero(np.diff(groups[members], prepend=NO_GROUP, append=NO_GROUP))):
        if (inside := blocks[start:stop, start:stop]).nnz:
            yield members[start:stop], inside


def _find_detached_members(trust_links: Edges, groups: np.ndarray, config: SybilConfig) -> np.ndarray:
    """Return a mask of the members who give the rest of their component almost no trust.

    One attack link and one camouflage link put a real community on a ring's cycles. Admission over the reversed links
    separates them. A plain cycle would break into paths, so it stays whole.
    """
    config = config._replace(core_trust_fraction=config.split_core_trust_fraction)
    is_detached, is_large = np.zeros(len(groups), bool), count_members(groups) >= config.min_split_size
    for members, inside in _iter_groups(_build_matrix(trust_links, len(groups)).T.tocsr(), groups, is_large):
        is_kept = find_admitted_users(inside, find_trusted_core(inside, derive_seeds(inside, config), config), config)
        _, labels = connected_components(inside[is_kept][:, is_kept], connection="strong")
        if 2 * np.bincount(labels).max() > len(labels):
            is_detached[members] = ~is_kept
    parts = _label_components(trust_links, is_detached, "weak")
    crossing = trust_links[find_inside_links(trust_links, groups) & ~is_detached[trust_links.target]]
    return is_detached & (count_by_group(parts[crossing.source], len(parts))[parts] <= config.max_split_link_count)


def _attach_members(links: Edges, groups: np.ndarray, is_eligible: np.ndarray) -> np.ndarray:
    """Add the users who are on no cycle of a group, but trust several members or have links with few others.

    A user about whom an outsider stated anything joins only by trusting members, so a ring cannot frame them.
    """
    user_count, is_free, is_grouped = len(groups), is_eligible & (groups == NO_GROUP), groups != NO_GROUP
    outgoing = links[(links.value > 0) & is_free[links.source] & is_grouped[links.target]]
    incoming = links[(links.value > 0) & is_free[links.target] & is_grouped[links.source]]
    users = np.concatenate([outgoing.source, incoming.target]).astype(np.int64)
    keys = users * user_count + groups[np.concatenate([outgoing.target, incoming.source])]
    keys, key_indices, link_counts = np.unique(keys, return_inverse=True, return_counts=True)
    users, labels = np.divmod(keys, user_count)
    outgoing_counts = np.bincount(key_indices[: len(outgoing)], minlength=len(keys))
    out_degrees, in_degrees = (np.bincount(ends, minlength=user_count)[users] for ends in (links.source, links.target))
    is_exclusive = (in_degrees == link_counts - outgoing_counts) & (2 * link_counts > in_degrees + out_degrees)
    joins = np.flatnonzero((outgoing_counts >= 2) | is_exclusive)
    joins = joins[np.argsort(-link_counts[joins], kind="stable")]
    joins = joins[np.unique(users[joins], return_index=True)[1]]
    groups = groups.copy()
    groups[users[joins]] = labels[joins]
    return groups


def _remove_victims(links: Edges, groups: np.ndarray) -> np.ndarray:
    """Remove the users who trust one member, where most trust several, and who have incoming links from outside.

    A ring that trusts its victims back puts them on its cycles. The user whom most members trust stays.
    """
    is_inside, is_member = find_inside_links(links, groups), groups != NO_GROUP
    inside_counts = np.bincount(links.source[is_inside & (links.value > 0)], minlength=len(groups))
    outside_counts = np.bincount(links.target[~is_inside], minlength=len(groups))
    medians = np.zeros(len(groups))
    medians[is_member] = pd.Series(inside_counts[is_member]).groupby(groups[is_member]).transform("median")
    truster_counts = np.bincount(links.target[is_inside & (links.value > 0)], minlength=len(groups))
    is_promoted = 2 * truster_counts > count_members(groups)[groups]
    return np.where((inside_counts <= 1) & (medians >= 2) & (outside_counts > 0) & ~is_promoted, NO_GROUP, groups)


def _find_supported_groups(
    trust_links: Edges, groups: np.ndarray, is_admitted: np.ndarray, demands: np.ndarray, config: SybilConfig
) -> np.ndarray:
    """Return a mask of the groups whose links from admitted users cover their own demand."""
    link_counts = count_by_group(groups[trust_links.target[is_admitted[trust_links.source]]], len(groups))
    return config.link_capacity * link_counts >= count_by_group(groups, len(groups), demands)


def _is_clustered(trust_links: Edges, groups: np.ndarray, config: SybilConfig) -> bool:
    """Return whether many users are in groups that have more than one link in for every `link_capacity` members."""
    sizes, entering = count_members(groups), trust_links[~find_inside_links(trust_links, groups)]
    sizes = sizes[config.link_capacity * count_by_group(groups[entering.target], len(groups)) > sizes]
    return len(sizes) >= config.clustered_group_count and sizes.sum() >= config.clustered_user_fraction * len(groups)


def _find_communities(
    trust_links: Edges, groups: np.ndarray, is_admitted: np.ndarray, is_clustered: bool, config: SybilConfig
) -> np.ndarray:
    """Return a mask of the groups that too many admitted users trust for them to be a ring."""
    entering = trust_links[is_admitted[trust_links.source] & (groups[trust_links.target] != NO_GROUP)]
    keys = np.unique(entering.source.astype(np.int64) * len(groups) + groups[entering.target])
    truster_counts = count_by_group(keys % len(groups), len(groups))
    min_count = np.clip(config.community_truster_fraction * is_admitted.sum(), *config.community_truster_range)
    sizes = count_members(groups)
    is_community = truster_counts >= np.maximum(min_count, sizes / config.community_members_per_truster)
    return is_community | (is_clustered & (config.link_capacity * truster_counts > sizes))


def _find_peer_groups(
    trust_links: Edges, groups: np.ndarray, is_admitted: np.ndarray, config: SybilConfig
) -> np.ndarray:
    """Return a mask of the groups that links cannot tell from the main community: as large, and without camouflage."""
    main_size = count_members(_label_components(trust_links, is_admitted, "weak")).max()
    crossing = trust_links[~find_inside_links(trust_links, groups)]
    links_out, links_in = (count_by_group(groups[ends], len(groups)) for ends in (crossing.source, crossing.target))
    sizes = count_members(groups)
    return (sizes >= config.peer_size_fraction * main_size) & (links_out - links_in < sizes / 2)
