"""Erasure of deleted data, by copying the live graph into new store files.

Neo4j keeps deleted bytes in its store, index and log files. A dump copies those files verbatim, and Community Edition
has no `neo4j-admin database copy`, so the graph is copied over Bolt.
"""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import islice
from typing import Any

from neo4j import GraphDatabase, Session
from neo4j.exceptions import DriverError, Neo4jError

from trustgraph.errors import GraphError, InputError, ServerError
from trustgraph.progress import track
from trustgraph.server.backup import stage_data_replacement
from trustgraph.server.config import DATABASE
from trustgraph.server.local import LocalServer
from trustgraph.store.query_loader import load_query

BATCH_SIZE = 5_000
READ_ONLY_SETTINGS = {"server.databases.default_to_read_only": "true"}


def compact_store(server: LocalServer) -> None:
    """Rewrite the store of `server` with only its current nodes, relationships, constraints and indexes.

    The old store, the logs and the saved models are deleted once the copy is complete. A failure changes nothing.
    """
    if not server.exists:
        raise InputError(f"There is no local graph in {server.home} to compact.")
    # Read-only, because a client that is still connected could otherwise commit a write that the copy misses.
    read_only_release = replace(server.release, settings=server.release.settings | READ_ONLY_SETTINGS)
    with server.keep_offline() as address:
        with stage_data_replacement(server) as staging_server, staging_server.keep_offline(address.password):
            try:
                with (
                    _open_session(LocalServer(server.home, read_only_release)) as source,
                    _open_session(staging_server) as target,
                ):
                    _copy_graph(source, target)
            except (DriverError, Neo4jError) as error:
                raise ServerError(f"Could not copy the graph, so nothing was changed: {error}") from error
        for directory in (staging_server.home, server.directory / "logs", server.torn_log_directory):
            if directory.exists():
                shutil.rmtree(directory)
        server.java.log_file.unlink()


@contextmanager
def _open_session(server: LocalServer) -> Iterator[Session]:
    with (
        server.run_privately() as address,
        GraphDatabase.driver(address.uri, auth=address.auth, notifications_min_severity="OFF") as driver,
        driver.session(database=DATABASE, fetch_size=BATCH_SIZE) as session,
    ):
        yield session


def _copy_graph(source: Session, target: Session) -> None:
    if len(source.run(load_query("internal/find_foreign_logins")).data()) > 1:
        raise GraphError("The server has other logins than neo4j, which compaction would lose. Drop them first.")
    expected_counts = _count_entities(source)
    new_element_ids: dict[str, str] = {}
    with track("Copying the graph", sum(expected_counts)) as advance:
        for rows in _iter_batches(source, "internal/compact_read_nodes"):
            new_element_ids.update(target.run(load_query("internal/compact_create_nodes"), rows=rows).values())  # type: ignore[arg-type]
            advance(len(rows))
        for rows in _iter_batches(source, "internal/compact_read_relationships"):
            for row in rows:
                row.update(source=new_element_ids[row["source"]], target=new_element_ids[row["target"]])
            target.run(load_query("internal/compact_create_relationships"), rows=rows).consume()
            advance(len(rows))
    with track("Building the indexes"):
        for query_name in ("internal/compact_read_constraints", "internal/compact_read_indexes"):
            for create_statement in source.run(load_query(query_name)).value():
                target.run(create_statement).consume()
        target.run(load_query("internal/compact_await_indexes")).consume()
    if (copied_counts := _count_entities(target)) != expected_counts:
        raise ServerError(
            f"Copied {copied_counts} nodes and relationships instead of {expected_counts}, so nothing was changed."
        )


def _iter_batches(session: Session, query_name: str) -> Iterator[list[dict[str, Any]]]:
    records = iter(session.run(load_query(query_name)))
    while rows := [dict(record) for record in islice(records, BATCH_SIZE)]:
        yield rows


def _count_entities(session: Session) -> tuple[int, ...]:
    return tuple(session.run(load_query("internal/compact_count_entities")).single(strict=True))
