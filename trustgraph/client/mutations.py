"""The writes that change a few edges. Each call is one transaction, and may run beside a job."""

from typing import Any

import numpy as np
from neo4j import Transaction

from trustgraph.client.base import ClientBase
from trustgraph.data import limits
from trustgraph.data.arguments import Values, format_argument, is_scalar, to_value_array
from trustgraph.data.ids import Ids, broadcast_id_pairs, to_id_array
from trustgraph.errors import InputError
from trustgraph.graph_schema import GraphSchema
from trustgraph.store.changes import MAX_LOG_LENGTH
from trustgraph.store.deletion import UserErasure
from trustgraph.store.load_writer import format_pair
from trustgraph.store.schema import FORMAT_VERSION, parse_schema, read_metadata
from trustgraph.store.tombstones import hash_ids

Row = dict[str, Any]  # one edit, by parameter name: two ids, and then any value


class Mutator:
    def __init__(self, client: ClientBase) -> None:
        self._client, self._database = client, client.database

    def rate(self, user: Ids, item: Ids, rating: Values | None) -> None:
        rows = _build_rows({"user": user, "item": item}, {"rating": rating})
        mismatch_message = (
            "This graph contains ratings, so rating is required."
            if rating is None
            else "This graph contains likes, so rating must be left out."
        )
        self._write_rows("ratings", "rate", rows, mismatch_message, are_likes=rating is None)

    def unrate(self, user: Ids, item: Ids) -> int:
        return self._write_rows("ratings", "unrate", _build_rows({"user": user, "item": item}))

    def trust(self, truster: Ids, trustee: Ids, weight: Values | None) -> None:
        rows = _build_link_rows(truster, trustee, weight)
        if invalid := [row["weight"] for row in rows if row["weight"] is not None and row["weight"] <= 0]:
            raise InputError(f"weight must be above 0, got {invalid[0]:g}. Use distrust, or untrust for no link.")
        self._write_rows("links", "state_trust", rows)

    def distrust(self, truster: Ids, trustee: Ids, weight: Values | None) -> None:
        rows = _build_link_rows(truster, trustee, weight)
        if any(row["weight"] == 0 for row in rows):
            raise InputError("weight cannot be 0. Use untrust for no link.")
        self._write_rows("links", "state_distrust", rows)

    def untrust(self, truster: Ids, trustee: Ids) -> int:
        return self._write_rows("links", "withdraw_trust", _build_rows({"truster": truster, "trustee": trustee}))

    def forget(self, user: Ids) -> int:
        users = to_id_array(user, "user").tolist()
        with self._client.acquire_job_lock("forget") as lock:  # a running job would write from what it has read
            in_models = self._client.models.find_known_users(users, read_metadata(self._database).generation)
            if UserErasure(lock, users, in_models).is_empty:
                return 0
            with self._client.start_job("forget"):
                erasure = UserErasure(lock, users, in_models)  # again, since the first job creates the merge base
                erasure.write()
                self._client.models.clear()
                return erasure.node_count

    def remove_tombstone(self, user: Ids) -> int:
        users = to_id_array(user, "user")
        with self._client.acquire_job_lock("remove_tombstone") as lock:
            hashes = hash_ids(users, read_metadata(self._database).salt)
            return lock.write("internal/delete_user_tombstones", hashes=hashes.tolist())[0]["deleted"]

    def _write_rows(
        self,
        kind: str,
        query: str,
        rows: list[Row],
        empty_message: str = "Nothing was written.",
        are_likes: bool = False,
    ) -> int:
        """Apply all `rows` with one internal `query`, and return its count. An empty result is an InputError."""
        database = self._database

        def write(transaction: Transaction) -> int | None:
            validate_write(database.schema, query, rows)
            records = database.run(transaction, "internal/acquire_write_lock")
            metadata = records[0]["metadata"] if records else {}
            if metadata.get("format") != FORMAT_VERSION or parse_schema(metadata["schema"]) != database.schema:
                return None
            if records[0]["is_loading"]:
                pairs = [format_pair(kind, *list(row.values())[:2]) for row in rows]
                database.run(transaction, "internal/record_live_writes", pairs=pairs)
            if are_likes and not metadata["likes"]:
                database.run(transaction, "internal/write_metadata", settings={"likes": True})
            if not rows:
                return 0
            result = database.run(transaction, f"internal/{query}", rows=[list(row.values()) for row in rows])
            if not result:
                raise InputError(empty_message)
            users = list(dict.fromkeys(next(iter(row.values())) for row in rows))
            self._client.last_written_users = set(users)
            log = {"users": list(map(str, users)), "counts": records[0]["counts"], "max_length": MAX_LOG_LENGTH}
            database.run(transaction, "internal/log_live_writes", **log)
            return int(result[0][0])

        while (count := self._database.execute_write(write)) is None:
            self._client.prepare_write(read_metadata(database), creates_metadata=True)
        return count


def validate_write(schema: GraphSchema, query: str, rows: list[Row]) -> None:
    """Raise InputError if `query` would write a relationship type or property that `schema` lacks."""
    if query == "state_distrust" and not schema.distrust_type:
        raise InputError("distrust cannot be stated, since the schema has no distrust_type.")
    for parameter in ("rating", "weight"):
        if rows and rows[0].get(parameter) is not None and not getattr(schema, f"{parameter}_property"):
            raise InputError(f"{parameter} must be left out, since the schema has no {parameter}_property.")


def _build_rows(ids: dict[str, Ids], values: dict[str, Values | None] | None = None) -> list[Row]:
    """Convert two id arguments and any value arguments, all by parameter name, to one row for each pair."""
    (source_parameter, target_parameter), values = ids, values or {}
    is_ordered = not all(map(is_scalar, values.values()))
    id_arrays = broadcast_id_pairs(*ids.values(), parameters=(source_parameter, target_parameter), ordered=is_ordered)
    columns: dict[str, list[Any]] = {name: array.tolist() for name, array in zip(ids, id_arrays, strict=True)}
    for parameter, column in columns.items():
        if too_long := [each for each in column if len(str(each)) > limits.MAX_ID_CHARACTERS]:
            shown = format_argument(too_long[0])
            raise InputError(f"{parameter}: an id has at most {limits.MAX_ID_CHARACTERS:,} characters, got {shown}.")
    row_count = len(id_arrays[0])
    for parameter, given in values.items():
        columns[parameter] = (
            np.full(row_count, None) if given is None else to_value_array(given, row_count, parameter)
        ).tolist()
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def _build_link_rows(truster: Ids, trustee: Ids, weight: Values | None) -> list[Row]:
    rows = _build_rows({"truster": truster, "trustee": trustee}, {"weight": weight})
    if self_loops := [row["truster"] for row in rows if row["truster"] == row["trustee"]]:
        raise InputError(f"truster and trustee must differ, but both are {self_loops[0]!r}.")
    return rows
