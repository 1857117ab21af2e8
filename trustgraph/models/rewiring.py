"""Rewiring (RTMA): drop stated trust between dissimilar users, and add trust between similar users."""

import numpy as np

from trustgraph.data.dataset import Dataset, validate_dataset_type
from trustgraph.data.edges import Edges
from trustgraph.models.algorithms.similarity import SimilarEdges, compute_similar_edges
from trustgraph.models.runtime.jit import binary_search, kernel
from trustgraph.models.runtime.prefetch import prefetch_rows
from trustgraph.settings import Settings

_PREFETCH_BATCH_SIZE = 64


def rewire(
    data: Dataset,
    alpha: float = Settings.alpha,
    beta: float = Settings.beta,
    min_shared: int = Settings.min_shared,
    max_similar: int | None = Settings.max_similar,
) -> Dataset:
    """Rewire the stated trust by rating similarity. Any earlier rewiring is ignored.

    Args:
        data: The ratings and trust.
        alpha: Stated trust with a similarity below this is dropped.
        beta: A link with a similarity above this is added.
        min_shared: The minimum number of items that both users rated, for a link to be dropped.
        max_similar: The maximum number of links added per user, or None for no limit.

    Returns:
        A new Dataset whose `trust` is rewired. Its `as_stated()` has the original links.

    Raises:
        InputError: `data` is not a Dataset, a setting is out of range, or there would be too many similar pairs.
    """
    validate_dataset_type(data, "rewire")
    settings = Settings(alpha=alpha, beta=beta, min_shared=min_shared, max_similar=max_similar)
    return rewire_from_similar_edges(data, compute_similar_edges(data, settings.max_similar), settings)


def rewire_from_similar_edges(data: Dataset, similar: SimilarEdges, settings: Settings) -> Dataset:
    """Do the same as `rewire` with precomputed similarities, which many thresholds can share."""
    return data.with_edges(links=compute_rewired_links(data.stated, similar, settings))


def compute_rewired_links(stated: Edges, similar: SimilarEdges, settings: Settings) -> Edges:
    """Return the stated links that are kept, followed by the added ones, which have the weight 1.

    Trust is dropped if similarity < alpha on at least `min_shared` items. Distrust is always kept.
    A link to one of a user's most similar users is added if similarity > beta and the pair has no stated link.
    """
    should_add = similar.best & (similar.similarity > settings.beta)
    should_drop = (similar.similarity < settings.alpha) & (similar.shared >= settings.min_shared)
    indptr = np.searchsorted(similar.source, np.arange(stated.source.max(initial=0) + 2, dtype=np.int32))
    is_kept = _match_stated_links(stated.source, stated.target, indptr, similar.target, should_drop, should_add)
    added = Edges(similar.source[should_add], similar.target[should_add], np.ones(should_add.sum()))
    return Edges.concatenate(stated[is_kept | (stated.value < 0)], added)


@kernel
def _match_stated_links(
    sources: np.ndarray, targets: np.ndarray, similar_indptr: np.ndarray, similar_targets: np.ndarray,
    should_drop: np.ndarray, should_add: np.ndarray,
) -> np.ndarray:  # fmt: skip
    """Return which stated links are not marked in `should_drop`, and clear `should_add` for every stated pair."""
    is_kept = np.ones(len(sources), np.bool_)
    for link, source in enumerate(sources):
        if link % _PREFETCH_BATCH_SIZE == 0:
            prefetch_rows(similar_indptr, similar_targets, sources[link : link + _PREFETCH_BATCH_SIZE])
        start = similar_indptr[source]
        offset = binary_search(targets[link], similar_targets[start : similar_indptr[source + 1]])
        if offset >= 0:
            is_kept[link], should_add[start + offset] = not should_drop[start + offset], False
    return is_kept


def is_added(data: Dataset, links: Edges) -> np.ndarray:
    """Return for each of `links` whether rewiring added it, that is, whether it is absent from `data.stated`."""
    stated_by_same_users = data.stated[np.isin(data.stated.source, links.source)]
    return ~np.isin(links.pairs, stated_by_same_users.pairs)
