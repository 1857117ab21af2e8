"""Baselines for a split by time, which weight each training row by 0.5 ** (age / half_life)."""

import numpy as np

from trustgraph.data.edges import Edges
from trustgraph.evaluation.baselines import PopularItems, PopularUsers
from trustgraph.evaluation.config import Task
from trustgraph.evaluation.splits import find_relevant_rows
from trustgraph.models.base import ArrayDict, Model
from trustgraph.models.query import QueryBatch

SECONDS_PER_DAY = 86_400
HALF_LIFE_DAYS = (3, 7, 30, 90, 365)
HALF_LIFE_SPAN_FRACTIONS = (0.001, 0.01, 0.1)  # of the data's time span, for data that changes within days
DISTRUST_PRIOR = 0.1  # the distrust rate of a user with no recent links
_SECONDS_BY_UNIT = {"day": SECONDS_PER_DAY, "hour": 3600, "minute": 60, "second": 1}


def create_recency_baselines(task: Task, edges: Edges, relevant: float | None = None) -> dict[str, Model]:
    """Return the task's unfitted recency baseline at each half-life, by label. `edges` are the task's rows."""
    half_lives: list[float] = [days * SECONDS_PER_DAY for days in HALF_LIFE_DAYS]
    time_span = np.ptp(np.nanquantile(edges.times, [0.05, 0.95]))  # quantiles ignore a few absurd dates
    short_half_lives = (fraction * time_span for fraction in HALF_LIFE_SPAN_FRACTIONS)
    half_lives += [half_life for half_life in short_half_lives if 0 < half_life < half_lives[0]]
    if task not in (Task.items, Task.links, Task.signs):
        return {}
    name = "Recent distrust" if task is Task.signs else "Recent popularity"
    return {
        f"{name} ({_format_duration(half_life)})": (
            RecentItems(half_life=half_life, relevant=relevant)
            if task is Task.items
            else RecentUsers(half_life=half_life)
        )
        for half_life in half_lives
    }


def _format_duration(seconds: float) -> str:
    unit = next((unit for unit, unit_seconds in _SECONDS_BY_UNIT.items() if seconds >= unit_seconds), "second")
    amount = f"{seconds / _SECONDS_BY_UNIT[unit]:.3g}"
    return f"{amount} {unit}{'s' * (amount != '1')}"


def _compute_decay_weights(edges: Edges, half_life: float) -> np.ndarray:
    """Return each edge's weight, with ages counted from the latest edge. An undated edge has weight 0."""
    return np.nan_to_num(0.5 ** ((np.fmax.reduce(edges.times) - edges.times) / half_life))


def _sort_by_decayed_count(edges: Edges, is_hit: np.ndarray, half_life: float, target_count: int) -> np.ndarray:
    """Return the targets by descending decayed hit count, and then by plain hit count."""
    weights = _compute_decay_weights(edges, half_life) * is_hit
    return np.lexsort([-np.bincount(edges.target, counts, target_count) for counts in (is_hit, weights)])


class RecentItems(PopularItems):
    """Recommends the items with the highest decayed count of likes, or of ratings of at least `relevant`."""

    def _fit_params(self) -> ArrayDict:
        rated, item_count = self.data.rated, len(self.data.item_ids)
        is_hit = find_relevant_rows(rated.value, self.data, self.options.get("relevant"))
        return {"popularity_order": _sort_by_decayed_count(rated, is_hit, self.options["half_life"], item_count)}


class RecentUsers(PopularUsers):
    """Suggests the users with the highest decayed in-degree, and predicts a sign from decayed distrust rates.

    A rate is (distrust + DISTRUST_PRIOR) / (all + 1). The score is 1 minus the mean of the rates of the truster's
    outgoing links and of the trustee's incoming links.
    """

    def _fit_params(self) -> ArrayDict:
        links, user_count, half_life = self.data.stated, len(self.data.user_ids), self.options["half_life"]
        weights = _compute_decay_weights(links, half_life)

        def compute_distrust_rates(users: np.ndarray) -> np.ndarray:
            distrust = np.bincount(users, weights * (links.value < 0), user_count + 1)  # UNKNOWN indexes the last
            return (distrust + DISTRUST_PRIOR) / (np.bincount(users, weights, user_count + 1) + 1)

        return {
            "popularity_order": _sort_by_decayed_count(links, links.value > 0, half_life, user_count),
            "outgoing_rates": compute_distrust_rates(links.source),
            "incoming_rates": compute_distrust_rates(links.target),
        }

    def _predict_sign(self, queries: QueryBatch, starts: np.ndarray, trustees: np.ndarray) -> ArrayDict:
        trusters, params = np.repeat(queries.user_indices, np.diff(starts)), self.fitted_params
        return {"score": 1 - (params["outgoing_rates"][trusters] + params["incoming_rates"][trustees]) / 2}
