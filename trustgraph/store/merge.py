"""The three-way merge of a file's rows with the graph, on arrays.

The base of a pair is the last row that a file gave for it, and a live change is any difference between the graph and
the base. docs/graph.md has the rules as a table.
"""

from dataclasses import dataclass

import numpy as np

from trustgraph.data.edges import Edges, find_key_positions

MAX_CLOCK_SKEW_SECONDS = 86_400  # a time that is further ahead of the clock orders nothing


@dataclass(frozen=True)
class MergeInput:
    """Edges over one set of indices. A value of NaN states that the pair has no edge."""

    rows: Edges
    graph: Edges
    base: Edges
    tombstones: Edges  # one for each pair, with the time of its withdrawal
    forgotten_at: np.ndarray  # by row: when a user of the row was last forgotten, or NaN
    has_values: bool  # False for links without weights, which state only that the weight is positive
    now: float


@dataclass(frozen=True)
class MergeResult:
    # By row:
    graph_value: np.ndarray  # NaN where the graph has no edge
    is_applied: np.ndarray
    is_blocked: np.ndarray  # by the tombstone of a forgotten user
    is_outdated: np.ndarray  # rejected, since the graph has a later time
    is_rejected: np.ndarray  # for any reason but a block
    overwrites_live_change: np.ndarray
    # The graph's edges that are not among the rows:
    unlisted: Edges
    unlisted_is_live: np.ndarray
    unlisted_is_deleted: np.ndarray

    base: Edges  # to store after the rows are written
    dropped_base: Edges
    future_time_count: int


def _look_up(edges: Edges, pairs: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the position, value and time of each pair in `edges`: -1 and NaN where it is missing."""
    positions = find_key_positions(edges.pairs, pairs)
    return positions, np.append(edges.value, np.nan)[positions], np.append(edges.times, np.nan)[positions]


def _are_equal(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    return (left == right) | (np.isnan(left) & np.isnan(right))


def _differs_from_base(
    value: np.ndarray, time: np.ndarray, base_value: np.ndarray, base_time: np.ndarray
) -> np.ndarray:
    """A row without a time leaves an edge's time as it is, so such a base says nothing about it."""
    return ~_are_equal(value, base_value) | (~np.isnan(value) & ~np.isnan(base_time) & (time != base_time))


def _get_unmatched(count: int, positions: np.ndarray) -> np.ndarray:
    is_unmatched = np.ones(count, bool)
    is_unmatched[positions[positions >= 0]] = False
    return is_unmatched


def merge_rows(merge_input: MergeInput, sync: bool, overwrite: bool) -> MergeResult:
    """Decide which rows are applied, which edges `sync` deletes, and what the next base is."""
    rows, graph, base = merge_input.rows, merge_input.graph, merge_input.base
    pairs, row_time, latest_valid_time = rows.pairs, rows.times, merge_input.now + MAX_CLOCK_SKEW_SECONDS
    graph_positions, graph_value, graph_time = _look_up(graph, pairs)
    base_positions, base_value, base_time = _look_up(base, pairs)
    tombstone_positions, _, tombstone_time = _look_up(merge_input.tombstones, pairs)
    has_edge, has_base = graph_positions >= 0, base_positions >= 0

    def drop_future(time: np.ndarray) -> np.ndarray:
        return np.where(time > latest_valid_time, np.nan, time)

    def is_implied_by(value: np.ndarray, time: np.ndarray) -> np.ndarray:
        """An application often records a live write in its own files too, with a slightly earlier time."""
        has_same_value = _are_equal(rows.value, value) if merge_input.has_values else value > 0
        is_same_event = (row_time < drop_future(time)) & (not overwrite)
        return has_same_value & (np.isnan(row_time) | (row_time == time) | is_same_event)

    equals_base = has_base & is_implied_by(base_value, base_time)
    equals_graph = is_implied_by(graph_value, graph_time) | (np.isnan(rows.value) & ~has_edge)
    is_live = np.where(
        has_base,
        _differs_from_base(graph_value, graph_time, base_value, base_time),
        has_edge | (tombstone_positions >= 0),
    )
    # A missing edge has the time of its withdrawal, by a live write or by a row.
    withdrawal_time = np.fmax(tombstone_time, drop_future(np.where(np.isnan(base_value), base_time, np.nan)))
    valid_row_time, valid_graph_time = (
        drop_future(row_time),
        drop_future(np.where(has_edge, graph_time, withdrawal_time)),
    )
    is_earlier, is_later = valid_row_time < valid_graph_time, valid_row_time > valid_graph_time

    is_blocked = ~np.isnan(merge_input.forgotten_at) & ~(valid_row_time > merge_input.forgotten_at)
    is_candidate = ~equals_graph & ~is_blocked
    file_wins = ~equals_base & (is_later | (~is_earlier & (has_base | ~is_live)))
    is_applied = is_candidate & (file_wins | overwrite)

    unlisted = graph[_get_unmatched(len(graph), graph_positions)]
    _, unlisted_base_value, unlisted_base_time = _look_up(base, unlisted.pairs)
    unlisted_is_live = _differs_from_base(unlisted.value, unlisted.times, unlisted_base_value, unlisted_base_time)
    unlisted_is_deleted = (~unlisted_is_live | overwrite) & sync

    # Without this, a later row for a pair that `sync` removed would look like one that a live write deleted.
    remaining_pairs = unlisted[~unlisted_is_deleted].pairs
    is_dropped = _get_unmatched(len(base), base_positions) & sync
    is_dropped[is_dropped] = find_key_positions(remaining_pairs, base[is_dropped].pairs) < 0
    is_recorded = is_applied | (~is_blocked & ~equals_base)
    recorded_value = rows.value
    if not merge_input.has_values:  # the weight stays, unless the row creates the link
        recorded_value = np.where((base_value > 0) & (~is_applied | (graph_value > 0)), base_value, rows.value)
    recorded_time = np.where(equals_graph & has_edge & ~np.isnan(row_time), graph_time, row_time)
    recorded = Edges(rows.source, rows.target, recorded_value, recorded_time)[is_recorded]
    is_retained = _get_unmatched(len(base), base_positions[is_recorded]) & ~is_dropped

    return MergeResult(
        graph_value=graph_value,
        is_applied=is_applied,
        is_blocked=is_blocked,
        is_outdated=is_candidate & ~is_applied & is_earlier,
        is_rejected=is_candidate & ~is_applied,
        overwrites_live_change=is_applied & is_live,
        unlisted=unlisted,
        unlisted_is_live=unlisted_is_live,
        unlisted_is_deleted=unlisted_is_deleted,
        base=Edges.concatenate(base[is_retained], recorded),
        dropped_base=base[is_dropped],
        future_time_count=int(((row_time > latest_valid_time) | (graph_time > latest_valid_time)).sum()),
    )
