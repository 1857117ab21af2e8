"""A large first load or run on an empty local server, which bypasses Bolt."""

import shutil
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import neo4j

from trustgraph.client.base import ClientBase
from trustgraph.data.dataset import Dataset
from trustgraph.graph_schema import DEFAULT_SCHEMA
from trustgraph.server.importer import OfflineImport, stage_import
from trustgraph.server.local import LocalServer
from trustgraph.store.database import Database
from trustgraph.store.job_runs import create_run_record
from trustgraph.store.schema import GraphMetadata, read_metadata, to_properties

# The ratings and links below which restarting the server costs more than the importer saves. A run writes about
# three derived edges for each of them.
MIN_EDGE_COUNT_BY_JOB = {"load": 2_000_000, "run": 300_000}

AddEdges = Callable[[OfflineImport, GraphMetadata], object]


def import_if_faster(client: ClientBase, job: str, data: Dataset, add_edges: AddEdges) -> GraphMetadata | None:
    """Write the nodes of `data` and what `add_edges` adds with the offline importer, if that is faster and possible.

    Returns the metadata from before, or None if nothing was written. The server restarts, which releases any job
    lock, and the graph is left with `job` unfinished.
    """
    if not (client.home and is_worthwhile(client.database, job, data)):
        return None
    with ExitStack() as stack:
        with client.start_job(job):
            if not is_worthwhile(client.database, job, data):  # the job that held the lock may have written
                return None
            metadata = read_metadata(client.database)
            offline_import = stack.enter_context(stage_import(LocalServer(client.home)))
            data_directory = _run_import(offline_import, job, data, metadata, add_edges).data_directory
        return metadata if replace_server_data(client.database, client.home, data_directory) else None


def import_into_new_home(server: LocalServer, job: str, data: Dataset, add_edges: AddEdges) -> GraphMetadata | None:
    """Do the same as `import_if_faster` for a server that does not exist yet, and leave it stopped."""
    if server.exists or not _is_large(job, data):
        return None
    metadata = GraphMetadata()
    with stage_import(server) as offline_import:
        return metadata if server.create_from(_run_import(offline_import, job, data, metadata, add_edges)) else None


def _run_import(
    offline_import: OfflineImport, job: str, data: Dataset, metadata: GraphMetadata, add_edges: AddEdges
) -> LocalServer:
    records = {"TrustGraph": to_properties(metadata, DEFAULT_SCHEMA), "TrustGraphRun": create_run_record(job)}
    offline_import.add_nodes(data)
    for label, record in records.items():
        offline_import.add_record(label, record)
    add_edges(offline_import, metadata)
    return offline_import.run_importer()


def _is_large(job: str, data: Dataset) -> bool:
    return len(data.rated) + len(data.stated) >= MIN_EDGE_COUNT_BY_JOB[job]


def is_worthwhile(database: Database, job: str, data: Dataset) -> bool:
    is_possible = _is_large(job, data) and database.schema == DEFAULT_SCHEMA
    return is_possible and database.execute_write(partial(_is_empty, database))


def _is_empty(database: Database, transaction: neo4j.Transaction) -> bool:
    """Return whether the server has no node or index but our metadata."""
    return not any(database.run(transaction, f"internal/find_foreign_{kind}") for kind in ("nodes", "indexes"))


def replace_server_data(database: Database, home: Path, data_directory: Path) -> bool:
    """Make `data_directory` the server's data, unless someone has written to the server meanwhile."""
    if len(database.read("internal/find_foreign_logins")) > 1:
        return False
    server = LocalServer(home)
    with database.open_session(neo4j.WRITE_ACCESS) as session:
        transaction = session.begin_transaction()
        database.run(transaction, "internal/acquire_write_lock")  # so no write comes between the check and the stop
        if not _is_empty(database, transaction):
            return False
        with server.keep_offline():
            previous_directory = server.data_directory.rename(data_directory.with_name("empty"))
            data_directory.rename(server.data_directory)
            shutil.rmtree(previous_directory)
    database.get_change_token()  # retries until the connections that the restart broke are replaced
    return True
