"""Repeated events of a pair: merging them into one edge, and recovering the edges as of an earlier time."""

from dataclasses import replace

import numpy as np
import pandas as pd

from trustgraph.data.edges import Edges, find_key_positions, unpack_pair_keys


def merge_repeats(events: Edges) -> tuple[Edges, np.ndarray]:
    """Merge each pair's events into the latest one, by time and then by row. An undated event is the earliest.

    Returns:
        One edge per pair, in input order, and the mask of the `events` that were superseded.
    """
    is_superseded = np.zeros(len(events), bool)
    pairs = events.pairs
    pairs.sort()
    repeated_keys = pairs[1:][pairs[1:] == pairs[:-1]]
    del pairs
    if not len(repeated_keys):
        return events, is_superseded
    # Only the rows of sources with a repeated pair need the slower hash-based pass.
    has_repeat = np.zeros(events.source.max() + 1, bool)
    has_repeat[unpack_pair_keys(repeated_keys)[0]] = True
    row_indices = np.flatnonzero(has_repeat[events.source])
    if events.time is not None:
        row_indices = row_indices[np.argsort(np.nan_to_num(events.time[row_indices], nan=-np.inf), kind="stable")]
    keys = pd.Index(events[row_indices].pairs)
    is_earlier = keys.duplicated(keep="last")
    earlier_rows = row_indices[is_earlier]
    latest_rows = row_indices[~is_earlier][keys[~is_earlier].get_indexer(keys[is_earlier])]

    is_superseded[earlier_rows] = True
    merged, earlier_events = events[~is_superseded], events[earlier_rows]
    latest_rows -= np.searchsorted(np.sort(earlier_rows), latest_rows)  # their positions in `merged`
    counts, first_times = merged.counts, merged.first_times
    first_times = first_times.copy() if first_times is merged.time else first_times
    np.add.at(counts, latest_rows, earlier_events.counts)
    with np.errstate(invalid="ignore"):  # NaN propagates, since an undated event is the earliest
        np.minimum.at(first_times, latest_rows, earlier_events.first_times)
    return replace(merged, count=counts, first_time=first_times), is_superseded


def select_repeated_events(events: Edges, is_superseded: np.ndarray) -> Edges:
    """Return the `events` of the pairs that have a superseded one. Without times they are of no use to a split."""
    if events.time is None or not is_superseded.any():
        return Edges.empty()
    return events[pd.Index(events.pairs).isin(events[is_superseded].pairs)]


def is_first_seen_before(edges: Edges, cutoff_time: float) -> np.ndarray:
    """Return a mask of the `edges` whose first event is undated or earlier than `cutoff_time`."""
    return ~(edges.first_times >= cutoff_time)


def rewind_edges(edges: Edges, cutoff_time: float, events: Edges | None = None) -> Edges:
    """Return `edges` as they were just before `cutoff_time`, with nothing from a later event.

    A pair with events on both sides of the cutoff is merged again from its earlier `events`. If `events` lacks the
    pair, only its first event is known. That event's value was overwritten, so the source's mean replaces it.
    """
    edges = edges[is_first_seen_before(edges, cutoff_time)]
    is_later = edges.times >= cutoff_time
    if not is_later.any():
        return edges
    earlier_edges, spanning_edges = edges[~is_later], edges[is_later]
    if events is not None:
        events = events[find_key_positions(spanning_edges.pairs, events.pairs) >= 0]
        spanning_edges = Edges.concatenate(events, spanning_edges[~np.isin(spanning_edges.pairs, events.pairs)])
    rows = spanning_edges[is_first_seen_before(spanning_edges, cutoff_time)]
    is_later = rows.times >= cutoff_time
    known_edges = Edges.concatenate(earlier_edges, rows[~is_later])
    first_events = rows[is_later]
    first_events = Edges(
        first_events.source,
        first_events.target,
        np.where(np.isnan(first_events.value), np.nan, _compute_source_means(known_edges, first_events.source)),
        first_events.first_times,
    )
    rewound = Edges.concatenate(earlier_edges, merge_repeats(Edges.concatenate(rows[~is_later], first_events))[0])
    return rewound if (rewound.counts > 1).any() else replace(rewound, count=None, first_time=None)


def _compute_source_means(edges: Edges, sources: np.ndarray) -> np.ndarray:
    """Return the mean value of each of `sources` in `edges`, or else the overall mean, or else 1."""
    values = pd.Series(edges.value)
    return values.groupby(edges.source).mean().reindex(sources).fillna(values.mean()).fillna(1).to_numpy()
