"""Runs a model query on the graph as it is now: from a current model, from a stale one, or in Cypher."""

import logging
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np
import pandas as pd

from trustgraph.client.base import ClientBase, select_model
from trustgraph.client.edge_comparison import are_edges_unchanged
from trustgraph.client.item_filter import ItemFilterCache
from trustgraph.data.dataset import add_name_column
from trustgraph.data.ids import Id, to_id_array
from trustgraph.data.selection import IdSelection
from trustgraph.errors import InputError
from trustgraph.models.base import Model
from trustgraph.models.explanation import Explanation
from trustgraph.settings import MAX_LIST_LENGTH, Where, validate_where
from trustgraph.store.schema import GraphMetadata, parse_metadata
from trustgraph.store.snapshot import read_user_edges

logger = logging.getLogger(__name__)

Result = TypeVar("Result")
ModelChoice = str | Model | None
State = tuple[GraphMetadata, str]  # with the change token

FULL_REFIT_MAX_EDGE_COUNT = 2000  # up to here, fitting again takes about as long as a query
MAX_CYPHER_USER_COUNT = 20  # past this, reading the graph once is quicker than a Cypher query for each user
CYPHER_SUFFIX_BY_MODEL = {"trust": "", "pearson": "_pearson"}  # of the names of these models' library queries


class Listed(NamedTuple):
    kind: str  # "users" or "items"
    n: int


@dataclass(frozen=True)
class ModelQuery(Generic[Result]):
    choices: Mapping[str, str]  # the models that can compute it
    users: np.ndarray | None  # None where it needs everyone's current data
    # From a fitted model and, if that is stale, the users' current edges. One that lists also takes another length.
    compute: Callable[..., Result]
    compute_in_cypher: Callable[[Any, Id], pd.DataFrame] | None = None  # from an unfitted KNN model, for one user
    names_users: bool = False  # whether the result may contain other users' ids
    listed: Listed | None = None  # if the model chooses the ids in the second column


class QueryExecutor:
    def __init__(self, client: ClientBase) -> None:
        self._client, self._database = client, client.database
        self._filters = ItemFilterCache(client.database)
        self._verified_state: State | None = None  # as of the last query, if a stale model's result held

    def filter_items(
        self, where: Where | None, list_items: Callable[[IdSelection | None, State | None], pd.DataFrame]
    ) -> pd.DataFrame:
        """Call `list_items` with the items that match `where`, again if one that it lists has ceased to match."""
        conditions = validate_where(where)
        if conditions is None:
            return list_items(None, None)
        while True:
            _, change_token = state = self._client.read_state()
            matches = self._filters.get_matches(conditions, change_token)
            frame = list_items(matches.items, state)
            is_current = matches.change_token == change_token
            if is_current or self._filters.verify_matches(conditions, pd.unique(frame.iloc[:, 1].to_numpy())):
                return frame

    def execute(self, model: ModelChoice, query: ModelQuery[Result], state: State | None = None) -> Result:
        """Compute the result from memory while nothing has changed, and otherwise by the quickest valid way."""
        # On a busy graph the model is always stale. The last state is then assumed, and verified with the result.
        assumed_state = state or self._verified_state or (state := self._client.read_state())
        result, self._verified_state = self._compute_if_unaffected(model, query, *assumed_state)
        if result is not None:
            return result
        models, (metadata, change_token) = self._client.models, state or self._client.read_state()
        unfitted = select_model(model, query.choices, metadata.settings)
        cached = models.get_latest(unfitted, metadata)
        if cached and cached.change_token == change_token:
            result = query.compute(cached.model, None)
        elif not unfitted.is_cacheable:
            if metadata.exists or cached:  # a graph that was never validated may contain what Cypher would misread
                result = self._compute_in_cypher(unfitted, query)
        # After a user is forgotten, an older model may still rank items, but must not name users.
        elif cached and (cached.generation == metadata.generation or not query.names_users):
            result = self._compute_from_stale_model(cached.model, query)
        if result is None:
            result = query.compute(models.get_current_models([unfitted])[0], None)
        models.schedule_refresh(unfitted)
        users = query.users
        if (
            users is not None
            and len(users) == 1
            and not (cached and cached.model.data.user_ids.get_indices(users)[0] >= 0)
        ):
            for unknown in self._client.find_unknown_ids("users", users.tolist()):
                logger.info("There is no user %r in the graph, so this is the result for a new user.", unknown)
        return result

    def _compute_if_unaffected(
        self, model: ModelChoice, query: ModelQuery[Any], metadata: GraphMetadata, change_token: str
    ) -> tuple[Any, State | None]:
        """Return a stale model's own result for one user and the graph's state, or two Nones if it may not hold.

        Most writes concern someone else, and one round trip shows that.
        """
        models, users = self._client.models, np.empty(0, int) if query.users is None else pd.unique(query.users)
        unfitted = select_model(model, query.choices, metadata.settings)
        cached = models.get_latest(unfitted, metadata) if len(users) == 1 and unfitted.is_cacheable else None
        if not cached or cached.change_token == change_token or cached.generation != metadata.generation:
            return None, None
        fitted, (user,) = cached.model, users.tolist()
        is_known = fitted.data.user_ids.get_indices(users)[0] >= 0
        if not is_known or user in self._client.last_written_users or _is_quick_to_fit(fitted):
            return None, None
        try:
            result = query.compute(fitted, None)
        except InputError:  # which a model of the current data may not raise
            return None, None
        named_ids = _list_named_ids(result, query)
        ((stored, ratings, links, are_present),), change_token = self._database.read_with_change_token(
            "internal/check_stale_result",
            users=[user],
            **{f"listed_{kind}": named_ids.get(kind, []) for kind in ("users", "items")},
        )
        current = parse_metadata(self._database, stored)
        is_same_state = all(vars(current)[name] == vars(metadata)[name] for name in ("settings", "generation", "epoch"))
        if not (is_same_state and are_present and are_edges_unchanged(fitted, user, ratings, links)):
            return None, None
        models.stale_model_names.add(fitted.name)
        models.schedule_refresh(unfitted)
        return result, (current, change_token)

    def _compute_from_stale_model(self, fitted: Any, query: ModelQuery[Any]) -> Any:
        """Combine a stale model with the users' current edges. Returns None where a refit is needed or as quick."""
        if query.users is None or _is_quick_to_fit(fitted):
            return None
        self._client.models.stale_model_names.add(fitted.name)
        query_data = read_user_edges(self._database, pd.unique(query.users))
        result = query.compute(fitted, query_data)
        if isinstance(result, Explanation):
            return None if self._client.find_unknown_ids("users", _list_named_ids(result, query)["users"]) else result
        if query.listed is None:
            return result
        # Longer lists make up for nodes that have been deleted, unless so many have that the model is of no use.
        kind, n = query.listed
        deleted = self._client.find_unknown_ids(kind, _list_named_ids(result, query)[kind])
        if not deleted:
            return result
        longer = query.compute(fitted, query_data, min(2 * n + len(deleted), MAX_LIST_LENGTH))
        deleted = self._client.find_unknown_ids(kind, _list_named_ids(longer, query)[kind])
        longer = keep_top(longer[~longer.iloc[:, 1].isin(deleted)], n)
        return longer if len(longer) == len(result) else None

    def _compute_in_cypher(self, unfitted: Any, query: ModelQuery[Any]) -> pd.DataFrame | None:
        if query.users is None or query.compute_in_cypher is None or unfitted.name not in CYPHER_SUFFIX_BY_MODEL:
            return None
        users = pd.unique(query.users).tolist()
        if not 0 < len(users) <= MAX_CYPHER_USER_COUNT:
            return None
        frame = concatenate([query.compute_in_cypher(unfitted, user) for user in users], sort_by_index=True)
        if frame.empty or frame["rating"].isna().any():
            return None  # likes, or no ratings at all: the model has the result or the error for those
        return self.add_live_names(frame, "item")

    def add_live_names(self, frame: pd.DataFrame, column: str) -> pd.DataFrame:
        """Return a Cypher result with canonical ids, and with the names of the users or items in `column`."""
        is_item, ids = column == "item", frame[column].drop_duplicates().tolist()
        ((named_ids, names),) = self._database.read(
            "internal/read_names", users=[] if is_item else ids, items=ids if is_item else []
        )
        frame = frame.assign(**{name: to_id_array(frame[name]) for name in frame.columns[:2]})
        name_by_id = dict(zip(to_id_array(named_ids).tolist(), names, strict=True))
        return add_name_column(frame, column, name_by_id, "title" if is_item else "name")


def _is_quick_to_fit(fitted: Model) -> bool:
    return len(fitted.data.rated) + len(fitted.data.links) <= FULL_REFIT_MAX_EDGE_COUNT


def _list_named_ids(result: Any, query: ModelQuery[Any]) -> dict[str, list[Id]]:
    """Return the "users" or the "items" that the model chose for `result`."""
    if isinstance(result, Explanation):
        on_paths = (user for path in result.table["path"] for user in path or ())
        return {"users": list({*result.table["person"].tolist(), *on_paths})}
    return {query.listed.kind: list({*result[result.columns[1]].tolist()})} if query.listed else {}


def keep_top(lists: pd.DataFrame, n: int) -> pd.DataFrame:
    """Rank filtered lists again, and keep the first `n` of each."""
    ranks = lists.groupby(lists.columns[0], sort=False).cumcount() + 1
    return lists.assign(rank=ranks)[ranks <= n].reset_index(drop=True)


def concatenate(frames: list[pd.DataFrame], sort_by_index: bool = False) -> pd.DataFrame:
    frame = pd.concat([frame for frame in frames if len(frame)] or frames)
    return (frame.sort_index(kind="stable") if sort_by_index else frame).reset_index(drop=True)
