"""A Neo4j Community server that keeps its graph in one directory, its home."""

import logging
import os
import secrets
import shlex
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from trustgraph.data.io.atomic import atomic_write
from trustgraph.errors import InputError, ServerError
from trustgraph.progress import track
from trustgraph.server import config
from trustgraph.server.config import Address, Release
from trustgraph.server.java import POLL_INTERVAL_SECONDS, JavaRunner
from trustgraph.store.query_loader import load_query

logger = logging.getLogger(__name__)

DEFAULT_HOME = ".trustgraph"
MIN_FREE_MB = 64
PORT_RELEASE_TIMEOUT_SECONDS = 3  # a server that was just killed keeps its ports for a moment


def _resolve_home(home: str | os.PathLike[str]) -> Path:
    try:
        path = Path(home).expanduser().resolve()
        str(path).encode()  # Java reads its arguments and settings as text
    except (RuntimeError, TypeError, ValueError) as error:
        raise InputError(f"home must be a valid directory path, got {home!r}: {error}") from None
    return path


class LocalServer:
    """The server of one home: `home`, else TRUSTGRAPH_HOME, else ./.trustgraph. It outlives this process."""

    def __init__(self, home: str | os.PathLike[str] | None = None, release: Release | None = None) -> None:
        self.home = _resolve_home(home or os.environ.get("TRUSTGRAPH_HOME") or DEFAULT_HOME)
        self.release = release or Release()
        self.directory = self.home / "local-server"
        self.data_directory = self.directory / "data"
        self.torn_log_directory = self.directory / "torn-logs"
        self.java = JavaRunner(self.directory, self.release.main_class)
        self.address_file = self.directory / "address.json"
        self._pid_file = self.directory / "server.pid"  # written only once the database is available

    @property
    def exists(self) -> bool:
        """Whether this home has a server, running or not."""
        return self.address_file.exists()

    def get_status(self) -> Address | None:
        """Return the server's address if it is running, else None."""
        with suppress(OSError, ValueError):
            if self.java.is_server_process(int(self._pid_file.read_text())):
                return self._read_address()
        return None

    def start(self) -> Address:
        """Start the server unless it is running, and wait until it accepts queries."""
        if address := self.get_status():
            return address
        with self._acquire_lock():
            if address := self.get_status():
                return address
            address = self._launch()
        home_option = "" if self.home == LocalServer().home else f" --home {shlex.quote(str(self.home))}"
        logger.info("Started a local Neo4j in %s. Stop it with: trustgraph server stop%s", self.home, home_option)
        return address

    def stop(self) -> bool:
        """Stop the server, even if its home was deleted, and return whether it was running."""
        if not self.directory.exists():
            return self.java.terminate_server()
        with self._acquire_lock():
            return self._terminate_process()

    @contextmanager
    def keep_offline(self, password: str | None = None) -> Iterator[Address]:
        """Keep the server stopped, for work on its files. If it was running, it runs again afterwards.

        A new home is initialized with `password`, or with a random one.
        """
        with self._acquire_lock():
            was_running = self.get_status()
            address = self._prepare_start(password)
            try:
                yield address
            finally:
                if was_running:
                    self._launch()

    def create_from(self, other: "LocalServer") -> bool:
        """Take over the data and the address of the stopped server `other`, unless this one exists by now."""
        with self._acquire_lock():
            if self.exists or self.data_directory.exists():
                return False
            self._write_address(other._read_address().with_free_ports())  # first, since the data needs its password
            other.data_directory.rename(self.data_directory)
            return True

    def _prepare_start(self, password: str | None = None) -> Address:
        """Stop the server, and write everything that its next start needs."""
        from trustgraph.server import browser, jars, recovery

        self._terminate_process()  # there may be a server whose start was interrupted, or whose home was deleted
        if (free_mb := shutil.disk_usage(self.directory).free >> 20) < MIN_FREE_MB:
            raise ServerError(f"The disk of {self.home} is full ({free_mb} MB left). Free some space and try again.")
        recovery.repair_torn_logs(self.data_directory, self.torn_log_directory)
        classpath = browser.add_browser_pages(jars.fetch_jars(self.release.pins_file), self.directory)
        saved_address = self._read_address() if self.exists else Address(password or secrets.token_hex(12))
        deadline = time.monotonic() + PORT_RELEASE_TIMEOUT_SECONDS * self.exists
        while (address := saved_address.with_free_ports()) != saved_address and time.monotonic() < deadline:
            time.sleep(POLL_INTERVAL_SECONDS)
        if address != saved_address:
            if self.exists:
                logger.warning(
                    "A port of this server is in use by another program, so the server moves to a free port."
                )
            self._write_address(address)
        settings = config.build_settings(address) | browser.build_browser_settings(address) | self.release.settings
        self.java.configure(config.build_java_options(), classpath, settings)
        if not (self.data_directory / "dbms" / "auth.ini").exists():
            self.java.run_admin("dbms", "set-initial-password", address.password)
        return address

    @contextmanager
    def run_privately(self) -> Iterator[Address]:
        """Run the server inside a `keep_offline` block. It has no pid file, so other commands wait for the lock."""
        address, _ = self._start_process()
        try:
            yield address
        finally:
            self.java.terminate_server()

    def _launch(self) -> Address:
        """Start the server and publish its pid. The caller holds the lock."""
        address, pid = self._start_process()
        self._pid_file.write_text(str(pid))
        return address

    def _start_process(self) -> tuple[Address, int]:
        """Return the address and pid of a new server process. A failed or interrupted start leaves no process."""
        from trustgraph.server.browser import update_browser_pages

        address = self._prepare_start()
        try:
            with track("Starting Neo4j"):
                pid = self.java.start_server({address.bolt_port, address.http_port})
                self._verify_database_available(address)
                update_browser_pages(self.directory, address)
        except BaseException:
            self.java.terminate_server(timeout=1)
            raise
        return address, pid

    def _verify_database_available(self, address: Address) -> None:
        """Neo4j also listens when it could not open the database."""
        from neo4j import GraphDatabase
        from neo4j.exceptions import AuthError, DriverError, Neo4jError

        try:
            with (
                GraphDatabase.driver(address.uri, auth=address.auth) as driver,
                driver.session(database=config.DATABASE) as session,
            ):
                session.run(load_query("internal/ping")).consume()
        except AuthError:
            raise ServerError(f"The password was changed. Write the new password to {self.address_file}.") from None
        except (DriverError, Neo4jError) as error:
            log_file = self.directory / "logs" / "debug.log"
            raise ServerError(f"Neo4j could not open the graph in {self.home} (see {log_file}).") from error

    def create_home(self) -> None:
        """Create the home, readable only by its owner and ignored by git."""
        if not self.directory.exists():
            is_home_empty = not (self.home.exists() and any(self.home.iterdir()))
            self.directory.mkdir(mode=0o700, parents=True, exist_ok=True)
            ((self.home if is_home_empty else self.directory) / ".gitignore").write_text("*\n")

    @contextmanager
    def _acquire_lock(self) -> Iterator[None]:
        from filelock import FileLock

        with self.translate_file_errors():
            self.create_home()
            with FileLock(self.directory / "server.lock"):
                yield

    @contextmanager
    def translate_file_errors(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise ServerError(f"The local server in {self.home} cannot use its files: {error}") from error

    def _terminate_process(self) -> bool:
        self._pid_file.unlink(missing_ok=True)
        return self.java.terminate_server()

    def _read_address(self) -> Address:
        try:
            return Address.from_json(self.address_file.read_text())
        except (KeyError, TypeError, ValueError):
            raise ServerError(
                f"{self.address_file} must be JSON with the integers bolt_port and http_port, and a password."
            ) from None

    def _write_address(self, address: Address) -> None:
        with atomic_write(self.address_file) as temporary_path:
            temporary_path.touch(mode=0o600)
            temporary_path.write_text(address.to_json())
