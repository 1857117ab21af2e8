"""The commands for the local server and its backups."""

import os
import sys
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from trustgraph.cli import options
from trustgraph.cli.output import print_message, print_result
from trustgraph.errors import BusyError, InputError, ServerError

if TYPE_CHECKING:
    from trustgraph.server.config import Address
    from trustgraph.server.local import LocalServer

app = typer.Typer()
server_app = typer.Typer(help="Start, stop or inspect the local Neo4j.", no_args_is_help=True)
app.add_typer(server_app, name="server")


def get_local_server(home: Path | None) -> "LocalServer":
    """Return the server of `home`, ignoring NEO4J_URI."""
    from trustgraph.server.local import LocalServer

    return LocalServer(home)


def print_login(server: "LocalServer", address: "Address") -> None:
    """Print the password to a terminal, but only its file's path to a pipe or a file, which may be a log."""
    user, password = address.auth
    print_result(f"User:     {user}")
    print_result(f"Password: {password if sys.stdout.isatty() else f'in {server.address_file}'}")


def _print_server_status(server: "LocalServer", address: "Address") -> None:
    print_result(f"The local Neo4j of {server.home} is running.")
    print_result(f"Bolt:     {address.uri}")
    print_result(f"Browser:  {address.browser_url}")
    print_login(server, address)
    if os.environ.get("NEO4J_URI"):
        print_message("NEO4J_URI is set, so other commands use that server unless you pass --home.")


@server_app.command()
def start(home: options.HomeOption = None) -> None:
    """Start the server, and print its addresses and login."""
    server = get_local_server(home)
    _print_server_status(server, server.start())


@server_app.command()
def stop(home: options.HomeOption = None) -> None:
    """Stop the server. The graph stays on disk."""
    server = get_local_server(home)
    print_result(f"The local Neo4j of {server.home} {'has stopped' if server.stop() else 'is not running'}.")


@server_app.command()
def status(home: options.HomeOption = None) -> None:
    """Print whether the server is running, and its addresses and login."""
    server = get_local_server(home)
    if address := server.get_status():
        _print_server_status(server, address)
    else:
        print_result(f"The local Neo4j of {server.home} is not running.")


def _get_idle_server(home: Path | None) -> "LocalServer":
    """Return the local server, or raise BusyError if a job holds its job lock."""
    from trustgraph.client import connection
    from trustgraph.store.locking import get_lock_holder

    if (server := connection.get_local_server(home)) is None:
        raise InputError(
            "NEO4J_URI names a server of your own, and this command is for the local one. "
            "Use neo4j-admin there, or pass --home."
        )
    if server.get_status():
        with suppress(ServerError):  # an unreachable graph must still be replaceable by a backup
            database = connection.open_local(server, None, create=False)
            with database.driver:
                if job := get_lock_holder(database):
                    raise BusyError(f"The server must pause for this, but {job} holds the job lock. Try again later.")
    return server


@app.command()
def backup(file: Annotated[Path, typer.Argument(help="The new file.")], home: options.HomeOption = None) -> None:
    """Write the local graph to a file. The server pauses meanwhile."""
    from trustgraph.server.backup import save_backup

    server = _get_idle_server(home)
    save_backup(server, file)
    print_message(f"Wrote the graph of {server.home} to {file}. `trustgraph load-backup` restores it.")


@app.command()
def load_backup(
    file: Annotated[Path, typer.Argument(help="A file from `trustgraph backup`.")], home: options.HomeOption = None
) -> None:
    """Replace the local graph with a backup. The previous graph is kept."""
    from trustgraph.server.backup import load_backup

    server = _get_idle_server(home)
    replaced_home = load_backup(server, file)
    print_message(f"Loaded {file} into {server.home}.")
    if replaced_home:
        print_message(f"The previous graph is now in the home {replaced_home}. Use it with --home, or delete it.")


@app.command()
def compact(home: options.HomeOption = None) -> None:
    """Rewrite the local server's files without the bytes of deleted data. The server pauses meanwhile."""
    from trustgraph.server.backup import REPLACED_HOME_PREFIX
    from trustgraph.server.compaction import compact_store

    server = _get_idle_server(home)
    compact_store(server)
    print_message(f"Rewrote the store of {server.home}, and deleted its logs and saved models.")
    for replaced_home in sorted(server.home.glob(f"{REPLACED_HOME_PREFIX}*")):
        print_message(f"{replaced_home} still contains an earlier graph. Delete it to erase that data too.")
