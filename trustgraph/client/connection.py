"""Opens the database: behind the caller's driver, at a URI, or in the local server."""

import os
from pathlib import Path
from urllib.parse import urlsplit

import neo4j
from neo4j.exceptions import ConfigurationError

from trustgraph.errors import InputError, ServerError
from trustgraph.server.local import LocalServer
from trustgraph.store.database import Database

CONNECTION_TIMEOUT_SECONDS = 10
# Aura and load balancers close a connection that is an hour old, or idle.
MAX_CONNECTION_SECONDS, MAX_UNCHECKED_IDLE_SECONDS = 50 * 60, 1

Auth = tuple[str, str] | neo4j.Auth | None


def get_local_server(home: str | Path | None) -> LocalServer | None:
    """Return the local server to use, or None where NEO4J_URI names another. An explicit `home` has precedence."""
    return LocalServer(home) if home is not None or not os.environ.get("NEO4J_URI") else None


def get_environment_auth() -> tuple[str, str] | None:
    password = os.environ.get("NEO4J_PASSWORD")
    return (os.environ.get("NEO4J_USERNAME") or "neo4j", password) if password else None


def open_with_driver(driver: neo4j.Driver, name: str | None) -> Database:
    owner_pid = os.getpid()

    def get_driver() -> neo4j.Driver:
        if os.getpid() != owner_pid:  # two processes on one socket corrupt each other's messages
            raise ServerError(
                f"The driver passed to connect(driver=) belongs to process {owner_pid}, and cannot be used after a "
                "fork. Create a driver and connect in each worker, or use connect(uri=), which survives a fork."
            )
        return driver

    return Database(get_driver, name, "Neo4j")


def open_at_uri(uri: str, auth: Auth, name: str | None) -> Database:
    if "@" in uri:
        raise InputError("Keep the user name and password out of the address: set NEO4J_USERNAME and NEO4J_PASSWORD.")

    def open_driver() -> neo4j.Driver:
        return neo4j.GraphDatabase.driver(
            uri,
            auth=auth,
            connection_timeout=CONNECTION_TIMEOUT_SECONDS,
            telemetry_disabled=True,
            max_connection_lifetime=MAX_CONNECTION_SECONDS,
            liveness_check_timeout=MAX_UNCHECKED_IDLE_SECONDS,
        )

    try:
        if not urlsplit(uri).hostname:
            raise ValueError(uri)
        open_driver().close()
    except (ConfigurationError, ValueError):
        raise InputError(f"{uri!r} is not a Neo4j address. One looks like neo4j://localhost:7687.") from None
    return Database(open_driver, name, f"Neo4j at {uri}")


def open_local(server: LocalServer, name: str | None, create: bool) -> Database:
    if not (create or server.exists):
        raise ServerError(
            f"There is no graph in {server.home}. Load one with `trustgraph load`, "
            "name another directory with --home, or set NEO4J_URI."
        )
    address = server.start()
    database = open_at_uri(address.uri, address.auth, name)
    database.description = f"The local Neo4j in {server.home}"
    return database
