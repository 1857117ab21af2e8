"""Edge times as ages, and the cutoffs at which a model trains on the past to predict the future.

An age is the fraction of the training edges that are later. It has no unit, and neither the clock, a gap in the data
nor a few absurd dates affect it. An edge without a time is older than all others.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from trustgraph.data.dataset import Dataset
from trustgraph.data.edges import Adjacency, Edges, pack_pair_keys
from trustgraph.data.ids import sort_unique
from trustgraph.data.repeats import rewind_edges


class WindowConfig(NamedTuple):
    """The label windows of temporal training."""

    fraction: float = 0.05  # of the edges, per window
    min_past_fraction: float = 0.4  # of the edges, before a window
    min_node_count: int = 10  # per window: distinct sources, and distinct targets, that also have earlier edges
    min_edge_count: int = 1500  # in all windows; with fewer, training ignores times


class Ages(NamedTuple):
    """The range of ages of each edge. Edges with equal times share one range."""

    lower: np.ndarray
    upper: np.ndarray

    @property
    def mean(self) -> np.ndarray:
        """The middle of each range."""
        return (self.lower + self.upper) / 2

    def compute_decay(self, half_life: float) -> np.ndarray:
        """Return the mean of 0.5 ** (age / half_life) over each range, so that ties do not change the sum."""
        rate = np.log(2) / half_life
        width = rate * (self.upper - self.lower) + 1e-12
        return np.exp(-rate * self.lower) * -np.expm1(-width) / width


def fill_missing_times(times: np.ndarray) -> np.ndarray:
    """Replace NaN with -inf."""
    return np.where(np.isnan(times), -np.inf, times)


def sort_times(times: np.ndarray) -> np.ndarray:
    """Return the timeline of `times`, for `compute_ages`."""
    return np.sort(fill_missing_times(times))


def compute_ages(timeline: np.ndarray, times: np.ndarray) -> Ages:
    """Return the ages of `times` among the sorted times `timeline`."""
    times, count = fill_missing_times(times), max(len(timeline), 1)
    return Ages(1 - timeline.searchsorted(times, "right") / count, 1 - timeline.searchsorted(times, "left") / count)


def rank_within_rows(ages: Adjacency) -> np.ndarray:
    """Return each edge's rank by age within its row: the number of later edges."""
    sources = ages.sources
    keys = pack_pair_keys(sources, (ages.values * (2**31 - 1)).astype(np.int64))
    return np.sort(keys).searchsorted(keys) - ages.indptr[sources]


def get_age_ranges(rows: np.ndarray, ages: np.ndarray, row_count: int) -> tuple[np.ndarray, np.ndarray]:
    """Return each row's lowest and highest age. A row without edges has the ages 2 and -1."""
    lowest, highest = np.full(row_count, 2.0), np.full(row_count, -1.0)
    np.minimum.at(lowest, rows, ages)
    np.maximum.at(highest, rows, ages)
    return lowest, highest


class Window(NamedTuple):
    """The times after `cutoff`, up to and including `end`."""

    cutoff: float
    end: float

    def select_labels(self, edges: Edges) -> Edges:
        """Return the edges whose first event is in this window."""
        return edges[(self.cutoff < edges.first_times) & (edges.first_times <= self.end)]

    def select_past(self, data: Dataset) -> Dataset:
        """Return the ratings and stated links up to the cutoff, and those without a time."""
        rated, stated = (rewind_edges(edges, np.nextafter(self.cutoff, np.inf)) for edges in (data.rated, data.stated))
        return data.with_edges(rated=rated, stated=stated)


def find_windows(edges: Edges, max_count: int, config: WindowConfig) -> list[Window]:
    """Return up to `max_count` consecutive windows, latest first, or none if `edges` have too little history.

    A bulk import that is stamped in the order of its users or items has no history: almost none of them has edges on
    both sides of a cutoff.
    """
    if edges.time is None or not len(edges):
        return []
    times = fill_missing_times(edges.first_times)
    timeline = np.sort(times)
    quantiles = np.arange(1, config.min_past_fraction, -config.fraction)
    boundaries = sort_unique(timeline[(quantiles * (len(times) - 1)).astype(int)])[::-1]
    windows, edge_count = [], 0
    for end, cutoff in pairwise(boundaries):
        is_past = times <= cutoff
        is_label = ~is_past & (times <= end)
        node_counts = [
            np.count_nonzero(np.bincount(nodes, is_past) * np.bincount(nodes, is_label))
            for nodes in (edges.source, edges.target)
        ]
        if min(node_counts) >= config.min_node_count:
            windows.append(Window(float(cutoff), float(end)))
            edge_count += is_label.sum()
        if len(windows) == max_count:
            break
    return windows if edge_count >= config.min_edge_count else []
