"""The signals that a RatingBlend uses in addition to its statistics, which depend on what the data contains."""

from collections.abc import Callable, Collection, Mapping
from typing import Any, NamedTuple

import numpy as np

from trustgraph.data.edges import Adjacency, Edges
from trustgraph.models.base import ArrayDict
from trustgraph.models.query import QueryBatch
from trustgraph.models.rating_blend.config import RatingBlendConfig
from trustgraph.models.rating_blend.content import ContentSignal
from trustgraph.models.rating_blend.graph_filter import GraphFilterSignal
from trustgraph.models.rating_blend.recency import RecencySignal
from trustgraph.models.rating_blend.signals import SignalQuery, SignalResult
from trustgraph.models.rating_blend.statistics import QueryFeatures, RatingStatistics
from trustgraph.models.serialization import convert_adjacency_to_arrays, read_adjacency
from trustgraph.models.validation import require_valid

_SIGNAL_CLASSES: dict[str, Any] = {
    "recency": RecencySignal,
    "content": ContentSignal,
    "graph_filter": GraphFilterSignal,
}


class Signals(NamedTuple):
    """Each signal, or None if the model does not use it."""

    recency: RecencySignal | None = None
    content: ContentSignal | None = None
    graph_filter: GraphFilterSignal | None = None

    @classmethod
    def fit(
        cls, rated: Edges, statistics: RatingStatistics, attributes: Adjacency, names: Collection[str]
    ) -> "Signals":
        """Fit the signals `names` to the ratings `rated`, of which `statistics` were computed."""
        config, user_count, item_count = statistics.config, len(statistics.is_verified), len(statistics.popular_items)
        is_liked, recency, content, graph_filter = ~(rated.value < statistics.scale.median), None, None, None
        if "recency" in names:
            recency = RecencySignal.fit(rated, is_liked, statistics.is_verified, item_count, config)
        if "content" in names:
            like_shares = np.bincount(rated.target, is_liked, item_count) / max(is_liked.sum(), 1)
            popularity = recency.recent_shares if recency else like_shares
            rating_counts = np.bincount(rated.target, minlength=item_count)
            content = ContentSignal.fit(attributes, popularity, rating_counts, config.content)
        if "graph_filter" in names:
            likes = Edges(rated.source, rated.target, np.ones(len(rated))).to_adjacency(user_count)
            graph_filter = GraphFilterSignal.fit(likes, statistics.user_unit_factors, item_count, config.graph_filter)
        return cls(recency, content, graph_filter)

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray], config: RatingBlendConfig) -> "Signals":
        """Invert `to_arrays`."""

        def read_field(key: str) -> np.ndarray | Adjacency:
            return arrays[key] if key in arrays else read_adjacency(arrays, f"{key}/")

        signals = {}
        for name, signal_class in _SIGNAL_CLASSES.items():
            if any(key.startswith(f"{name}/") for key in arrays):
                fields = (read_field(f"{name}/{field}") for field in signal_class._fields[1:])
                signals[name] = signal_class(getattr(config, name), *fields)
        return cls(**signals)

    def to_arrays(self) -> ArrayDict:
        """Return the arrays under their keys in a model file, which are the names of the fields."""
        arrays: ArrayDict = {}
        for name, signal in self._asdict().items():
            for field, value in list(signal._asdict().items())[1:] if signal else ():
                key = f"{name}/{field}"
                arrays |= (
                    convert_adjacency_to_arrays(value, f"{key}/") if isinstance(value, Adjacency) else {key: value}
                )
        return arrays

    def validate(self, user_count: int, item_count: int, rank: int) -> None:
        """Raise ValueError unless all arrays match these numbers of users and items, and the ALS `rank`."""
        require_valid("audience_factors", not self.graph_filter or self.graph_filter.audience_factors.shape[-1] == rank)
        for signal in self:
            if signal:
                signal.validate(user_count, item_count)

    @property
    def names(self) -> list[str]:
        """The fields that are not None."""
        return [name for name, signal in self._asdict().items() if signal]

    @property
    def group_widths(self) -> dict[str, int]:
        """The number of columns of each of the signals' feature groups."""
        return {name: width for signal in self if signal for name, width in signal.group_widths.items()}

    @property
    def candidate_count(self) -> int:
        """The number of candidates that the signals add to each list."""
        return sum(signal.candidate_count for signal in self if signal)

    def evaluate(
        self, statistics: RatingStatistics, queries: QueryBatch, features: QueryFeatures,
        source_users: tuple[Adjacency, ...], find_similar_raters: Callable[[Adjacency, int], Adjacency],
    ) -> list[SignalResult]:  # fmt: skip
        """Return each signal's result. The arguments are fields of SignalQuery."""
        ages = latest_items = Adjacency.empty(len(queries.user_indices))
        if self.recency:
            ages, latest_items = self.recency.weight_history(queries)
        query = SignalQuery(statistics, queries, features, ages, latest_items, source_users, find_similar_raters)
        return [signal.evaluate(query) for signal in self if signal]
