"""Validated ratings and trust in memory."""

import hashlib
import logging
import os
from collections.abc import Mapping
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, Protocol, TypeAlias, Union, Unpack

import numpy as np
import pandas as pd
from propcache import cached_property

from trustgraph.data.edges import Adjacency, Edges
from trustgraph.data.hashing import hash_events, serialize_attributes
from trustgraph.data.ids import Id, IdMap
from trustgraph.data.io.report import ReadReport
from trustgraph.data.io.source_options import ReadKeywords, build_specs
from trustgraph.data.validation import build_similar_ids_warning, build_unmatched_trust_warning
from trustgraph.errors import InputError

if TYPE_CHECKING:
    from networkx import Graph
    from scipy.sparse import csr_array, sparray, spmatrix


class ArrowStream(Protocol):
    """A table with the Arrow stream interface, such as a Polars DataFrame or a DuckDB relation."""

    def __arrow_c_stream__(self, requested_schema: Any = None) -> Any: ...


Source: TypeAlias = Union[str, os.PathLike[str], pd.DataFrame, ArrowStream, "sparray", "spmatrix", "Graph", None]

logger = logging.getLogger(__name__)


class Dataset:
    """Validated, immutable ratings and trust.

    Each source is a path, a pandas DataFrame, a table with the Arrow stream interface, a SciPy sparse matrix or a
    NetworkX graph. docs/files.md lists the formats and the known column names.

    Args:
        ratings: Rows of user, item, rating and optionally time.
        trust: Rows of truster, trustee, and optionally weight and time. A negative weight is distrust.
        users: Rows of user id and attributes, such as `name`.
        items: Rows of item id and attributes, such as `title`.
        likes: Whether each row of `ratings` is a like or purchase, with no rating.
        **reading_options: Overrides for what is otherwise inferred from each source: `user_column`,
            `item_column`, `rating_column`, `time_column`, `truster_column`, `trustee_column`, `weight_column`,
            `trust_time_column`, `type_column` and `event_column` (a name, or a number from 1), `rows`,
            `both_directions`, `header`, `separator`, `decimal`, `day_first`, `time_unit`, `sheet` and `encoding`.
            `ratings_options`, `trust_options`, `users_options` and `items_options` are dicts of the same options,
            for that source alone.

    Attributes:
        users: A DataFrame of `id` and the users' attributes, or None.
        items: The same for items.
        reports: A ReadReport for each source, under "ratings", "trust", "users" or "items".

    Raises:
        InputError: A source is unreadable, ambiguous, invalid or past a limit, or an option is invalid.
    """

    user_ids: IdMap
    item_ids: IdMap
    rated: Edges  # user to item
    stated: Edges  # truster to trustee, as the users stated it
    links: Edges  # effective trust and distrust: `stated` itself, unless rewired
    weighted = False  # whether the trust source has a weight column
    withdrawn = Edges.empty()  # links with a weight of 0, indexed by `withdrawn_ids`
    withdrawn_ids = IdMap.from_ids()  # separate from `user_ids`, so that a withdrawal creates no user
    rated_events = Edges.empty()  # the source's rows for each repeated pair of `rated`, for a split by time
    stated_events = Edges.empty()  # the same for `stated`
    # By "ratings" or "trust": the properties to store on the relationships, indexed by their two ids.
    edge_properties: Mapping[str, pd.DataFrame] = MappingProxyType({})
    users: pd.DataFrame | None = None
    items: pd.DataFrame | None = None
    reports: Mapping[str, ReadReport] = MappingProxyType({})

    def __init__(
        self,
        ratings: Source = None,
        trust: Source = None,
        *,
        users: Source = None,
        items: Source = None,
        likes: bool = False,
        **reading_options: Unpack[ReadKeywords],
    ) -> None:
        """Read and validate each source."""
        # A query on a saved model needs Dataset but not the readers, whose import would slow its start-up.
        from trustgraph.data.io.attributes import read_attributes
        from trustgraph.data.io.reader import read_edges

        sources = {"ratings": ratings, "trust": trust, "users": users, "items": items}
        specs = build_specs(sources, {"likes": likes, **reading_options})
        self.reports = reports = dict[str, ReadReport]()
        rated = read_edges(ratings, specs["ratings"], reports)
        trust_edges = read_edges(trust, specs["trust"], reports)
        is_zero = trust_edges.edges.value == 0
        stated, withdrawn = trust_edges.select(~is_zero), trust_edges.select(is_zero)
        user_ids = rated.source_ids.select_used(rated.edges.source)
        user_ids |= stated.source_ids.select_used(stated.edges.source, stated.edges.target)
        item_ids = rated.target_ids.select_used(rated.edges.target)
        self.users = read_attributes(users, specs["users"], reports, user_ids)
        self.items = read_attributes(items, specs["items"], reports, item_ids)
        self.user_ids, self.item_ids = user_ids | _build_id_map(self.users), item_ids | _build_id_map(self.items)
        self.edge_properties = {
            kind: parsed.properties
            for kind, parsed in (("ratings", rated), ("trust", trust_edges))
            if parsed.properties is not None
        }
        self.rated = rated.reindex(self.user_ids, self.item_ids)
        self.stated = self.links = stated.reindex(self.user_ids, self.user_ids)
        self.rated_events = rated.reindex_events(self.user_ids, self.item_ids)
        self.stated_events = stated.reindex_events(self.user_ids, self.user_ids)
        self.withdrawn_ids = withdrawn.source_ids.select_used(withdrawn.edges.source, withdrawn.edges.target)
        self.withdrawn = withdrawn.reindex(self.withdrawn_ids, self.withdrawn_ids)
        self.weighted = trust_edges.has_values
        self._log_warnings()

    def __repr__(self) -> str:
        """Show the numbers of users, items, ratings and links."""
        counts = {
            "users": len(self.user_ids),
            "items": len(self.item_ids),
            "likes" if self.likes else "ratings": len(self.rated),
            "trust links": np.count_nonzero(self.links.value > 0),
            "distrust links": np.count_nonzero(self.links.value < 0),
        }
        summary = ", ".join(f"{count:,} {noun}" for noun, count in counts.items())
        return f"<Dataset: {summary}{'' if self.links is self.stated else ', rewired'}>"

    def _log_warnings(self) -> None:
        for ids, plural_noun in ((self.user_ids, "users"), (self.item_ids, "items")):
            if warning := build_similar_ids_warning(ids, plural_noun):
                next(iter(self.reports.values())).warnings.append(warning)
        for report in self.reports.values():
            for warning in report.warnings:
                logger.warning("%s: %s", report.source, warning)
        if warning := build_unmatched_trust_warning(self):
            logger.warning(warning)

    @classmethod
    def from_edges(
        cls, user_ids: IdMap, item_ids: IdMap, rated: Edges, stated: Edges, links: Edges | None = None
    ) -> "Dataset":
        """Create a Dataset from id maps and edges, without validating them.

        Args:
            user_ids: The map of user indices.
            item_ids: The map of item indices.
            rated: The ratings.
            stated: The links that users stated.
            links: The effective links, by default `stated`.

        Returns:
            A Dataset that shares these arrays.
        """
        data = cls.__new__(cls)
        data.user_ids, data.item_ids, data.rated, data.stated = user_ids, item_ids, rated, stated
        data.links = stated if links is None else links
        return data

    def with_edges(
        self, *, rated: Edges | None = None, stated: Edges | None = None, links: Edges | None = None
    ) -> "Dataset":
        """Replace some of the edges, without validating them.

        Args:
            rated: The new ratings, by default the current ones.
            stated: The new stated links, by default the current ones.
            links: The new effective links, by default the stated ones.

        Returns:
            A Dataset with the same users, items and attributes.
        """
        rated = self.rated if rated is None else rated
        stated = self.stated if stated is None else stated
        data = self.from_edges(self.user_ids, self.item_ids, rated, stated, links)
        data.users, data.items, data.weighted = self.users, self.items, self.weighted
        data.rated_events = self.rated_events if rated is self.rated else Edges.empty()
        data.stated_events = self.stated_events if stated is self.stated else Edges.empty()
        reusable_properties = ("by_user", "by_item") if rated is self.rated else ()  # so they are not sorted again
        vars(data).update({name: vars(self)[name] for name in reusable_properties if name in vars(self)})
        return data

    def as_stated(self) -> "Dataset":
        """Undo any rewiring.

        Returns:
            A Dataset whose trust is what the users stated.
        """
        return self if self.links is self.stated else self.with_edges()

    @cached_property
    def likes(self) -> bool:
        """Whether the ratings are likes, which have no value."""
        return len(self.rated) > 0 and bool(np.isnan(self.rated.value).all())

    @property
    def has_weights(self) -> bool:
        """Whether the trust source has a weight column, or any stated weight differs from 1."""
        return self.weighted or bool((self.stated.value != 1).any())

    @cached_property
    def names(self) -> tuple[dict[Id, str], dict[Id, str]]:
        """The display names of users and of items, each by id."""
        return _get_display_names(self.users), _get_display_names(self.items)

    @cached_property
    def fingerprint(self) -> str:
        """A hash of the ids, ratings and trust, independent of row order and times."""
        digest = hashlib.sha256()
        for ids in (self.user_ids, self.item_ids):
            digest.update(ascii((len(ids), ids.texts)).encode() + ids.integers.tobytes())
        for edges in (self.by_user, self.as_stated().by_truster, self.by_truster):
            # Adding zero converts -0.0 to 0.0, and NaN is replaced because it has several bit patterns.
            for array in (edges.indptr, edges.indices, np.nan_to_num(edges.values + 0.0, nan=np.inf)):
                digest.update(array.data)
        return digest.hexdigest()

    @cached_property
    def content_hash(self) -> str:
        """A hash of `fingerprint`, times, counts, display names and item attributes, independent of row order."""
        digest = hashlib.sha256(self.fingerprint.encode() + hash_events(self.rated) + hash_events(self.stated))
        user_names = None if self.users is None else self.users.filter(["id", "name", "title"])
        for attributes in (user_names, self.items):
            for column in serialize_attributes(attributes):
                digest.update(column)
            digest.update(b"\n")  # separates the users' columns from the items'
        return digest.hexdigest()

    @property
    def ratings(self) -> pd.DataFrame:
        """A new DataFrame of `user`, `item`, `rating` (NaN for a like), and `time` (UTC) if any row has one.

        If any pair repeats, `count` is each pair's number of events and `first_time` the time of its earliest.
        """
        frame = self._build_frame(self.rated, self.item_ids, "user", "item", "rating")
        if self.rated.count is None:
            return frame
        return frame.assign(count=self.rated.count, first_time=seconds_to_datetimes(self.rated.first_times))

    @property
    def trust(self) -> pd.DataFrame:
        """A new DataFrame of `truster`, `trustee`, `weight`, and `time` (UTC) if any row has one."""
        return self._build_frame(self.links, self.user_ids, "truster", "trustee", "weight")

    def _build_frame(self, edges: Edges, target_ids: IdMap, source: str, target: str, value: str) -> pd.DataFrame:
        columns = {source: self.user_ids.ids[edges.source], target: target_ids.ids[edges.target]}
        times = {} if edges.time is None else {"time": seconds_to_datetimes(edges.time)}
        return pd.DataFrame(columns | {value: edges.value} | times)

    @cached_property
    def by_user(self) -> Adjacency:
        """Each user's items and ratings."""
        return self.rated.to_adjacency(len(self.user_ids))

    @cached_property
    def by_item(self) -> Adjacency:
        """Each item's raters and ratings."""
        return self.by_user.transpose(len(self.item_ids))

    @cached_property
    def by_truster(self) -> Adjacency:
        """Each user's outgoing `links`, with signed weights."""
        return self.links.to_adjacency(len(self.user_ids))

    @cached_property
    def by_trustee(self) -> Adjacency:
        """Each user's incoming `links`, with signed weights."""
        return self.by_truster.transpose(len(self.user_ids))

    def rating_matrix(self) -> tuple["csr_array", np.ndarray, np.ndarray]:
        """Build the sparse rating matrix.

        Returns:
            The users x items CSR matrix, the user id of each row, and the item id of each column.
        """
        return self.by_user.to_csr(len(self.item_ids)).copy(), self.user_ids.ids, self.item_ids.ids

    def trust_matrix(self) -> tuple["csr_array", np.ndarray]:
        """Build the sparse matrix of signed trust weights.

        Returns:
            The trusters x trustees CSR matrix, and the user id of each row and column.
        """
        return self.by_truster.to_csr(len(self.user_ids)).copy(), self.user_ids.ids


def validate_dataset_type(data: object, function_name: str) -> None:
    """Raise InputError unless `data`, an argument of `function_name`, is a Dataset."""
    if not isinstance(data, Dataset):
        raise InputError(f"{function_name} takes a tg.Dataset(ratings=..., trust=...), not a {type(data).__name__}.")


def seconds_to_datetimes(seconds: np.ndarray) -> pd.DatetimeIndex:
    """Convert Unix times in seconds to UTC datetimes with microsecond precision."""
    return pd.DatetimeIndex(np.round(seconds * 1e6).astype("datetime64[us]"), tz="UTC")


def add_name_column(frame: pd.DataFrame, column: str, names: Mapping[Id, Any], label: str = "name") -> pd.DataFrame:
    """Append a column `label` with the names of the ids in `column`, if any of them has a name."""
    if names and any(display_names := [names.get(key) for key in frame[column].tolist()]):
        return frame.assign(**{label: display_names})
    return frame


def _build_id_map(attributes: pd.DataFrame | None) -> IdMap:
    return IdMap.from_ids() if attributes is None else IdMap.from_ids(attributes["id"])


def _get_display_names(attributes: pd.DataFrame | None) -> dict[Id, str]:
    names: dict[Id, str] = {}
    for column in ("title", "name"):
        if attributes is not None and column in attributes:
            named_rows = attributes[attributes[column].notna()]
            names.update(zip(named_rows["id"].tolist(), named_rows[column].tolist(), strict=True))
    return names
