"""The cutoffs of a split by time. A pair is dated by its first event, and an undated one counts as the oldest."""

from typing import Any

import numpy as np
import pandas as pd

from trustgraph.data.arguments import format_argument
from trustgraph.data.dataset import seconds_to_datetimes
from trustgraph.data.edges import Edges
from trustgraph.data.io.options import ReadOptions
from trustgraph.data.io.parsers.timestamps import read_times
from trustgraph.data.io.table import Table
from trustgraph.errors import InputError
from trustgraph.evaluation.config import EvaluationConfig


def find_cutoff_times(edges: Edges, config: EvaluationConfig) -> np.ndarray:
    """Return the start of each window, followed by infinity. The windows have about equal numbers of `edges`."""
    noun, times = config.task.row_noun, _sort_first_times(edges)
    if times[-1] == -np.inf:
        raise InputError(f"A split by time needs a time column, and the {noun} have none.")
    if times[0] == times[-1]:
        raise InputError(f"A split by time needs different times, and all the {noun} have the same one.")
    start_time = _find_quantile_time(times, config.test_share) if config.cutoff is None else parse_cutoff(config.cutoff)
    if not times[0] < start_time <= times[-1]:
        raise InputError(
            f"cutoff must have {noun} on both sides, got {format_time(start_time)}. "
            f"They date from {format_time(times[np.isfinite(times)][0])} to {format_time(times[-1])}."
        )
    test_times = times[times >= start_time]
    window_count = min(config.windows, len(test_times))
    window_starts = np.unique(test_times[np.arange(window_count) * len(test_times) // window_count])
    if len(window_starts) < config.windows:
        raise InputError(
            f"windows={config.windows} is too many: the {len(test_times):,} {noun} from {format_time(start_time)} on "
            "have too few distinct times. Lower it, or hold out more rows."
        )
    return np.array([start_time, *window_starts[1:], np.inf])


def supports_time_split(edges: Edges, test_share: float) -> bool:
    """Return whether a cutoff holds out roughly `test_share` of `edges`, despite equal and missing times."""
    times = _sort_first_times(edges)
    if not len(times) or times[0] == times[-1]:
        return False
    test_fraction = float(np.mean(times >= _find_quantile_time(times, test_share)))
    return test_share / 2 <= test_fraction <= (1 + test_share) / 2


def _sort_first_times(edges: Edges) -> np.ndarray:
    return np.sort(np.nan_to_num(edges.first_times, nan=-np.inf))


def _find_quantile_time(times: np.ndarray, test_share: float) -> float:
    """Return the time at which the latest `test_share` of the sorted `times` starts, leaving an earlier one."""
    return max(times[-max(round(len(times) * test_share), 1)], times[times > times[0]][0])


def parse_cutoff(cutoff: Any) -> float:
    """Return `cutoff` in seconds, parsed as a cell of a time column."""
    try:
        (seconds,) = read_times(Table("cutoff", "", None, pd.DataFrame({0: [cutoff]})), 0, ReadOptions())
    except InputError:
        seconds = np.nan
    if np.isnan(seconds):
        raise InputError(f"cutoff must be an unambiguous date such as '2024-01-31', got {format_argument(cutoff)}.")
    return float(seconds)


def format_time(seconds: float) -> str:
    """Format a Unix time in UTC, without the time of day at midnight."""
    return f"{seconds_to_datetimes(np.array([seconds]))[0]:%Y-%m-%d %H:%M:%S}".removesuffix(" 00:00:00")
