"""The users of a batch of queries, with their edges."""

from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from trustgraph.data.dataset import Dataset
from trustgraph.data.edges import Adjacency, pack_pair_keys
from trustgraph.data.ids import IdMap
from trustgraph.models.algorithms.csr import build_unit_adjacency, look_up_values


class EdgeTimes(NamedTuple):
    """The time of each edge of the three adjacencies of a QueryBatch, or NaN. A field that is not needed is empty."""

    ratings: np.ndarray
    trusts: np.ndarray
    trusted_by: np.ndarray


_NO_TIMES = EdgeTimes(np.empty(0), np.empty(0), np.empty(0))
RATING_TIMES, LINK_TIMES = ("ratings",), ("trusts", "trusted_by")  # fields of EdgeTimes

_time_adjacencies: WeakKeyDictionary[Dataset, dict[str, Adjacency]] = WeakKeyDictionary()


def _get_time_adjacency(data: Dataset, field: str) -> Adjacency:
    """Return the adjacency for a `field` of EdgeTimes, with times as values. It is cached for the life of `data`."""
    cache = _time_adjacencies.setdefault(data, {})
    if field not in cache:
        if field == "ratings":
            adjacency, edges, keys = data.by_user, data.rated, data.rated.pairs
        elif field == "trusts":
            adjacency, edges, keys = data.by_truster, data.links, data.links.pairs
        else:
            adjacency, edges, keys = data.by_trustee, data.links, pack_pair_keys(data.links.target, data.links.source)
        cache[field] = adjacency._replace(values=edges.times[np.argsort(keys)])
    return cache[field]


def _reindex_columns(rows: Adjacency, query_ids: IdMap, training_ids: IdMap) -> Adjacency:
    columns = training_ids.reindex(rows.indices, query_ids)  # still sorted: all maps order ids the same way
    return rows._replace(indices=columns).filter_edges(columns >= 0)


class QueryBatch(NamedTuple):
    """Row q of each adjacency contains the edges of query q's user. Columns are indices of the training data.

    A model that reads the edges from here can serve a new or changed user without a refit.
    """

    user_indices: np.ndarray  # of each query's user in the training data, or UNKNOWN
    ratings: Adjacency
    trusts: Adjacency  # outgoing links, with signed weights
    trusted_by: Adjacency  # incoming links, with signed weights
    times: EdgeTimes = _NO_TIMES  # set by `with_times`
    include_rated: bool = False  # whether a list may contain items of `ratings`

    @classmethod
    def from_dataset(cls, data: Dataset, user_indices: np.ndarray) -> "QueryBatch":
        """Select these users' edges in `data`."""
        adjacencies = data.by_user, data.by_truster, data.by_trustee
        ratings, trusts, trusted_by = (adjacency.take_rows(user_indices) for adjacency in adjacencies)
        return cls(user_indices, ratings, trusts, trusted_by)

    @classmethod
    def from_outgoing_edges(cls, data: Dataset, user_indices: np.ndarray) -> "QueryBatch":
        """Do the same as `from_dataset` but leave `trusted_by` empty, which avoids transposing all links."""
        ratings, trusts = data.by_user.take_rows(user_indices), data.by_truster.take_rows(user_indices)
        return cls(user_indices, ratings, trusts, Adjacency.empty(len(user_indices)))

    @classmethod
    def from_query_data(cls, data: Dataset, user_ids: np.ndarray, query_data: Dataset) -> "QueryBatch":
        """Select these users' edges in `query_data`, except those to a user or item that `data` lacks."""
        query_rows = query_data.user_ids.get_indices(user_ids)
        return cls(
            data.user_ids.get_indices(user_ids),
            _reindex_columns(query_data.by_user.take_rows(query_rows), query_data.item_ids, data.item_ids),
            _reindex_columns(query_data.by_truster.take_rows(query_rows), query_data.user_ids, data.user_ids),
            _reindex_columns(query_data.by_trustee.take_rows(query_rows), query_data.user_ids, data.user_ids),
        )

    def with_times(self, fields: tuple[str, ...], data: Dataset) -> "QueryBatch":
        """Add these `fields` of EdgeTimes to the result of `from_dataset`."""
        times = {field: _get_time_adjacency(data, field).take_rows(self.user_indices).values for field in fields}
        return self._replace(times=self.times._replace(**times)) if fields else self

    def with_query_times(
        self, fields: tuple[str, ...], data: Dataset, user_ids: np.ndarray, query_data: Dataset
    ) -> "QueryBatch":
        """Add these `fields` of EdgeTimes to the result of `from_query_data`.

        An edge without a time in `query_data` has its time in `data`, and if it is not in `data` it is the latest.
        """
        times = {}
        for field in fields:
            id_maps = (
                (query_data.item_ids, data.item_ids) if field == "ratings" else (query_data.user_ids, data.user_ids)
            )
            rows = _get_time_adjacency(query_data, field).take_rows(query_data.user_ids.get_indices(user_ids))
            times[field] = (
                rows.values
                if len(rows.values) == len(getattr(self, field).values)
                else _reindex_columns(rows, *id_maps).values
            )
            if (is_missing := np.isnan(times[field])).any():
                training_rows = _get_time_adjacency(data, field).take_rows(self.user_indices)
                training_times = look_up_values(training_rows, getattr(self, field), default=np.inf)
                times[field] = np.where(is_missing, training_times, times[field])
        return self._replace(times=self.times._replace(**times)) if fields else self

    @property
    def excluded_items(self) -> Adjacency:
        """The items that each query's list must not contain."""
        return Adjacency.empty(len(self.user_indices)) if self.include_rated else self.ratings

    @property
    def has_edges(self) -> np.ndarray:
        """Whether each query's user has any rating or link."""
        return self.ratings.degrees + self.trusts.degrees + self.trusted_by.degrees > 0


def build_self_edges(queries: QueryBatch) -> Adjacency:
    """Return an edge from each query to its own user, if that user is in the training data."""
    users = queries.user_indices
    return build_unit_adjacency(np.arange(len(users) + 1), users).filter_edges(users >= 0)
