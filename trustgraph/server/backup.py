"""Backups of a local server, through Neo4j's own dump and load."""

import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp

from trustgraph.errors import InputError, ServerError
from trustgraph.progress import track
from trustgraph.server.config import DATABASE
from trustgraph.server.local import LocalServer

REPLACED_HOME_PREFIX = "before-"


def save_backup(server: LocalServer, dump_file: Path) -> None:
    """Write the graph atomically to `dump_file`, which must not exist."""
    if not server.exists:
        raise InputError(f"There is no local graph in {server.home} to back up.")
    if dump_file.exists():
        raise InputError(f"{dump_file} exists already. Pass the path of a new file.")
    if not dump_file.parent.is_dir():
        raise InputError(f"There is no directory {dump_file.parent} to write the backup into.")
    with TemporaryDirectory(dir=dump_file.parent.resolve()) as temporary_directory:
        server.start()  # a dump needs a clean shutdown, so a server that crashed must recover first
        with server.keep_offline(), track("Writing the backup"):
            server.java.run_admin("database", "dump", DATABASE, f"--to-path={temporary_directory}")
            temporary_path = Path(temporary_directory, f"{DATABASE}.dump")
            temporary_path.chmod(0o600)
            temporary_path.rename(dump_file)


def load_backup(server: LocalServer, dump_file: Path) -> Path | None:
    """Replace the graph with `dump_file`, and return the home that keeps the previous graph, if there was one."""
    if not dump_file.is_file():
        raise InputError(f"There is no file {dump_file}.")
    with server.keep_offline() as address:
        had_graph = (server.data_directory / "databases").exists()
        with stage_data_replacement(server) as staging_server:
            _load_dump(staging_server, dump_file, address.password)
        if not had_graph:
            shutil.rmtree(staging_server.home)
    return staging_server.home if had_graph else None


@contextmanager
def stage_data_replacement(server: LocalServer) -> Iterator[LocalServer]:
    """Yield a server in a new home. If the block succeeds, swap its data directory with that of the stopped `server`.

    The new home then contains the previous data. If the block fails, the new home is deleted.
    """
    prefix = REPLACED_HOME_PREFIX + time.strftime("%Y-%m-%d-%H%M-")
    staging_server = LocalServer(mkdtemp(prefix=prefix, dir=server.home), server.release)
    try:
        yield staging_server
    except BaseException:
        shutil.rmtree(staging_server.home)
        raise
    new_data_directory = staging_server.data_directory.rename(staging_server.directory / "loaded")
    server.data_directory.rename(staging_server.data_directory)
    new_data_directory.rename(server.data_directory)


def _load_dump(staging_server: LocalServer, dump_file: Path, password: str) -> None:
    try:
        with staging_server.keep_offline(password), dump_file.open("rb") as stream, track("Loading the backup"):
            staging_server.java.run_admin("database", "load", DATABASE, "--from-stdin", stdin=stream)
            with staging_server.run_privately():
                pass  # the start proves that Neo4j can open the loaded store
    except ServerError as error:
        raise InputError(f"{dump_file} did not load as a Neo4j dump, so nothing was changed. {error}") from error
