"""The queries, whose results follow the graph as it is now, whoever wrote to it last."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd
from neo4j.graph import Node

from trustgraph.client.base import ClientBase, select_model
from trustgraph.client.mutations import validate_write
from trustgraph.client.query_executor import (
    CYPHER_SUFFIX_BY_MODEL,
    Listed,
    ModelChoice,
    ModelQuery,
    QueryExecutor,
    State,
    concatenate,
    keep_top,
)
from trustgraph.client.risk_queries import RiskQueryRunner
from trustgraph.data.arguments import is_scalar
from trustgraph.data.dataset import Dataset, add_name_column
from trustgraph.data.ids import Id, IdMap, Ids, broadcast_id_pairs, canonicalize_id, to_id_array
from trustgraph.data.selection import IdSelection
from trustgraph.errors import InputError
from trustgraph.graph_schema import GraphSchema
from trustgraph.models.explanation import Explanation
from trustgraph.models.registry import ASSESSMENT_MODELS, LINK_MODELS, RATING_MODELS
from trustgraph.settings import MAX_LIST_LENGTH, Where, validate_list_length
from trustgraph.store.query_library import USER_PARAMETERS, get_library_query
from trustgraph.store.schema import read_metadata

if TYPE_CHECKING:
    from trustgraph.pictures import Picture

MAX_CYPHER_ITEM_COUNT = 1000  # of `among`, which Cypher searches once for each candidate
SIMILAR_ITEMS_PER_BATCH = 100


class _TrustPath(NamedTuple):
    weight: float
    distance: int | None
    path: list[Id]
    links: list[str]


class Trust(_TrustPath):
    """How much one user trusts another. It is a tuple of the first four attributes.

    Attributes:
        weight: 1 / distance, or 0 if the trustee is out of reach.
        distance: The number of hops, or None.
        path: The ids along a shortest path.
        links: "stated" or "added", for each hop.
        stated: The truster's own weight, which is negative for distrust, or None.
        support_for: How many users whom the truster trusts have stated trust in the trustee.
        support_against: How many have stated distrust.
        opposed_by: The ids of the latter, by descending weight.
    """

    stated: float | None = None
    support_for: int = 0
    support_against: int = 0
    opposed_by: Sequence[Id] = ()

    def __repr__(self) -> str:
        return f"Trust({', '.join(f'{name}={getattr(self, name)!r}' for name in TRUST_COLUMNS)})"


TRUST_COLUMNS = [*Trust._fields, "stated", "support_for", "support_against", "opposed_by"]


class QueryRunner:
    def __init__(self, client: ClientBase) -> None:
        self._client, self._database = client, client.database
        self._executor = QueryExecutor(client)
        self.risk = RiskQueryRunner(client, self._executor)

    def predict(self, users: Ids, items: Ids, model: ModelChoice) -> pd.DataFrame:
        user_ids, item_ids = broadcast_id_pairs(users, items, parameters=("users", "items"))

        def compute(fitted: Any, query_data: Dataset | None) -> pd.DataFrame:
            return _add_titles(fitted.predict(user_ids, item_ids, own=query_data), fitted)

        def compute_in_cypher(unfitted: Any, user: Id) -> pd.DataFrame:
            positions, query = (
                np.flatnonzero(user_ids == user),
                f"internal/exact_predict_rating{CYPHER_SUFFIX_BY_MODEL[unfitted.name]}",
            )
            parameters = {"user": user, "items": item_ids[positions].tolist(), "newcomer": 1, **unfitted.options}
            return self._database.read_dataframe(query, **parameters).set_axis(positions)

        return self._executor.execute(model, ModelQuery(RATING_MODELS, user_ids, compute, compute_in_cypher))

    def recommend(
        self, users: Ids | None, n: int, *, among: Ids | None, exclude: Ids | None, where: Where | None,
        include_rated: bool, model: ModelChoice,
    ) -> pd.DataFrame:  # fmt: skip
        user_ids, n = _to_optional_ids(users, "users"), validate_list_length(n)
        among_ids, excluded_ids = _to_optional_ids(among, "among"), _to_optional_ids(exclude, "exclude")

        def recommend_among(matches: IdSelection | None, state: State | None) -> pd.DataFrame:
            allowed: Any = among_ids
            if matches is not None:
                allowed = matches if among_ids is None else among_ids[matches.id_map.get_indices(among_ids) >= 0]

            def compute(fitted: Any, query_data: Dataset | None, length: int = n) -> pd.DataFrame:
                frame = fitted.recommend(
                    user_ids, length, among=allowed, exclude=excluded_ids, own=query_data, include_rated=include_rated
                )
                return _add_titles(frame, fitted)

            def compute_in_cypher(unfitted: Any, user: Id) -> pd.DataFrame:
                filters = {"among": allowed, "exclude": excluded_ids}
                lists = {name: None if ids is None else to_id_array(ids).tolist() for name, ids in filters.items()}
                query = f"internal/exact_recommend{CYPHER_SUFFIX_BY_MODEL[unfitted.name]}"
                frame = self._database.read_dataframe(query, user=user, n=n, **lists, newcomer=1, **unfitted.options)
                return frame.set_axis([0] * len(frame))

            suits_cypher = include_rated is False and (allowed is None or len(allowed) <= MAX_CYPHER_ITEM_COUNT)
            in_cypher = compute_in_cypher if suits_cypher else None
            # The filter's own check of the listed items also finds deleted ones.
            listed = Listed("items", n) if matches is None else None
            return self._executor.execute(
                model, ModelQuery(RATING_MODELS, user_ids, compute, in_cypher, listed=listed), state
            )

        return self._executor.filter_items(where, recommend_among)

    def suggest_trust(self, users: Ids | None, n: int, model: ModelChoice) -> pd.DataFrame:
        user_ids, n = _to_optional_ids(users, "users"), validate_list_length(n)

        def compute(fitted: Any, query_data: Dataset | None, length: int = n) -> pd.DataFrame:
            return _add_trustee_names(fitted.suggest_trust(user_ids, length, own=query_data), fitted)

        query = ModelQuery(LINK_MODELS, user_ids, compute, names_users=True, listed=Listed("users", n))
        return self._executor.execute(model, query)

    def score_links(self, trusters: Ids, trustees: Ids, model: ModelChoice, by_sign: bool) -> pd.DataFrame:
        truster_ids, trustee_ids = broadcast_id_pairs(trusters, trustees, parameters=("trusters", "trustees"))

        def compute(fitted: Any, query_data: Dataset | None) -> pd.DataFrame:
            method = fitted.predict_sign if by_sign else fitted.score
            return _add_trustee_names(method(truster_ids, trustee_ids, own=query_data), fitted)

        return self._executor.execute(model, ModelQuery(LINK_MODELS, truster_ids, compute, names_users=True))

    def explain(self, user: Id, item: Id | None, trustee: Id | None, model: ModelChoice) -> Explanation:
        if (item is None) == (trustee is None):
            raise InputError("Pass explain either an item or a trustee.")
        choices, target = (RATING_MODELS, {"item": item}) if trustee is None else (LINK_MODELS, {"trustee": trustee})

        def compute(fitted: Any, query_data: Dataset | None) -> Explanation:
            return fitted.explain(user, **target, own=query_data)

        return self._executor.execute(model, ModelQuery(choices, to_id_array(user, "user"), compute, names_users=True))

    def find_similar_users(self, users: Ids | None, n: int) -> pd.DataFrame:
        user_ids = _to_optional_ids(users, "users")
        self._client.require_users([] if user_ids is None else user_ids.tolist())

        def compute(fitted: Any, _: Dataset | None) -> pd.DataFrame:
            return add_name_column(fitted.similar_users(user_ids, n), "similar", fitted.data.names[0])

        return self._executor.execute("pearson", ModelQuery(RATING_MODELS, None, compute))

    def find_similar_items(self, items: Ids | None, n: int, where: Where | None) -> pd.DataFrame:
        item_ids, n = _to_optional_ids(items, "items"), validate_list_length(n)

        def find_among(matches: IdSelection | None, state: State | None) -> pd.DataFrame:
            def compute(fitted: Any, _: Dataset | None) -> pd.DataFrame:
                if matches is None:
                    frame = fitted.similar_items(item_ids, n)
                else:
                    frame = _find_similar_matches(fitted, item_ids, n, matches.id_map)
                return add_name_column(frame, "similar", fitted.data.names[1], "title")

            return self._executor.execute("pearson", ModelQuery(RATING_MODELS, None, compute), state)

        return self._executor.filter_items(where, find_among)

    def find_trusted(self, user: Ids, depth: int | None) -> pd.DataFrame:
        depth, users = self._resolve_depth(depth), pd.unique(to_id_array(user, "user")).tolist()
        self._client.require_users(users)
        results = [self._read_trusted(each, depth) for each in users or [None]]
        return self._executor.add_live_names(concatenate(results), "trustee")

    def _read_trusted(self, user: Id | None, depth: int) -> pd.DataFrame:
        (columns,) = self._database.read("internal/trusted_in_lists", user=user, depth=depth)
        return pd.DataFrame(dict(columns))

    def find_trust_between(self, truster: Ids, trustee: Ids, depth: int | None) -> Trust | pd.DataFrame:
        depth = self._resolve_depth(depth)
        trusters, trustees = (
            ids.tolist() for ids in broadcast_id_pairs(truster, trustee, parameters=("truster", "trustee"))
        )
        self._client.require_users(trusters + trustees)
        results = []
        for source, target in zip(trusters, trustees, strict=True):
            (record,) = self._database.read("trust_between", truster=source, trustee=target, depth=depth)
            id_lists = {name: to_id_array(record[name]).tolist() for name in ("path", "opposed_by")}
            results.append({name: record[name] for name in TRUST_COLUMNS} | id_lists)
        if is_scalar(truster) and is_scalar(trustee):
            trust = Trust(*(results[0].pop(name) for name in Trust._fields))
            vars(trust).update(results[0])
            return trust
        pairs = pd.DataFrame({"truster": trusters, "trustee": trustees})
        return pairs.join(pd.DataFrame(results, columns=TRUST_COLUMNS).astype({"stated": float}))

    def draw_neighbourhood(self, user: Id) -> "Picture":
        from trustgraph.pictures import Picture  # other queries do not wait for this import

        user = canonicalize_id(user, "user")
        self._client.read_state()  # adopts the stored schema
        self._client.require_users([user])
        schema = self._database.schema
        edges, names = [], (dict[Id, str](), dict[Id, str]())
        records = self._database.read("neighbourhood", user=user)
        for kind, path, _ in records:
            for edge in path.relationships:
                edges.append(
                    (*(get_node_id(node, schema) for node in edge.nodes), kind, edge.get(schema.rating_property))
                )
            for node in path.nodes:
                if name := node.get("name") or node.get("title"):
                    names[schema.item_label in node.labels][get_node_id(node, schema)] = name
        table = pd.DataFrame(edges, columns=["source", "target", "kind", "label"], dtype=object)
        return Picture(table, names, user, {kind: total for kind, _, total in records})

    def run_library_query(self, name: str, parameters: dict[str, Any]) -> pd.DataFrame:
        query, metadata = get_library_query(name), read_metadata(self._database)
        values = query.bind_parameters(parameters)
        changes = {key: values[key] for key in values.keys() & vars(metadata.settings) if values[key] is not None}
        values |= {
            key: value for key, value in vars(metadata.settings.with_changes(**changes)).items() if key in values
        }
        if query.writes:
            validate_write(self._database.schema, query.name, [values])
            self._client.prepare_write(metadata, creates_metadata=False)
            return self._database.write_in_batches(query.name, **values)
        is_trusted = query.name == "trusted"
        frame = self._read_trusted(**values) if is_trusted else self._database.read_dataframe(query.name, **values)
        if not (values.get("newcomer") or (query.has_rows_only_for_known_user and len(frame))):  # saves a round trip
            self._client.require_users([values[key] for key in values if key in USER_PARAMETERS])
        return frame

    def refresh_model(self, model: ModelChoice) -> None:
        metadata = read_metadata(self._database)
        unfitted = select_model(model, RATING_MODELS | LINK_MODELS | ASSESSMENT_MODELS, metadata.settings)
        with self._client.cache.acquire_refresh_lock(unfitted.name, metadata.generation) as is_acquired:
            if is_acquired:
                self._client.models.get_current_models([unfitted])

    def _resolve_depth(self, depth: int | None) -> int:
        settings = self._client.read_settings()
        return (settings if depth is None else settings.with_changes(depth=depth)).depth


def get_node_id(node: Node, schema: GraphSchema) -> Id:
    return canonicalize_id(node[schema.item_id if schema.item_label in node.labels else schema.user_id])


def _find_similar_matches(fitted: Any, item_ids: np.ndarray | None, n: int, matches: IdMap) -> pd.DataFrame:
    """Filter whole lists of similar items, a few at a time so that memory stays bounded."""
    item_ids = fitted.data.item_ids.ids if item_ids is None else pd.unique(item_ids)
    frames = []
    for batch in np.array_split(item_ids, len(item_ids) // SIMILAR_ITEMS_PER_BATCH + 1):
        lists = fitted.similar_items(batch, MAX_LIST_LENGTH)
        frames.append(keep_top(lists[matches.get_indices(lists["similar"].to_numpy()) >= 0], n))
    return concatenate(frames)


def _add_titles(frame: pd.DataFrame, fitted: Any) -> pd.DataFrame:
    return add_name_column(frame, "item", fitted.data.names[1], "title")


def _add_trustee_names(frame: pd.DataFrame, fitted: Any) -> pd.DataFrame:
    return add_name_column(frame, "trustee", fitted.data.names[0])


def _to_optional_ids(ids: Ids | None, parameter: str) -> np.ndarray | None:
    return None if ids is None else to_id_array(ids, parameter)
