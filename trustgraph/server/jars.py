"""Neo4j's jars. They are GPL, so they are fetched into the user's cache on first use, never shipped."""

import hashlib
import logging
import os
from concurrent.futures import ThreadPoolExecutor, as_completed
from itertools import takewhile
from pathlib import Path
from threading import Event
from typing import NamedTuple

import requests
from filelock import FileLock
from jgo.constants import MAVEN_CENTRAL_URL
from platformdirs import user_cache_path
from urllib3.exceptions import InvalidHeader
from urllib3.util import Retry

from trustgraph.data.io.atomic import atomic_write
from trustgraph.errors import ServerError
from trustgraph.progress import track

logger = logging.getLogger(__name__)

THREAD_COUNT = 8
CONNECT_TIMEOUT_SECONDS, READ_TIMEOUT_SECONDS = 5, 20
MAX_ATTEMPTS = 3
INITIAL_RETRY_DELAY = 1.0  # seconds, doubled after each attempt
MAX_RETRY_DELAY = 60  # a longer Retry-After is reported instead of awaited


class Jar(NamedTuple):
    repository_path: str  # relative to the root of a Maven repository
    sha256: str
    cache_path: Path


def fetch_jars(pins_file: Path) -> list[Path]:
    """Return the paths of the jars in `pins_file`, downloading any that are missing. Only verified jars are cached."""
    cache_directory = Path(os.environ.get("TRUSTGRAPH_CACHE") or user_cache_path("trustgraph")).resolve() / "jars"
    jars = [
        _parse_pin(line, cache_directory) for line in pins_file.read_text().splitlines() if not line.startswith("#")
    ]
    if _find_missing_jars(jars):
        cache_directory.mkdir(parents=True, exist_ok=True)
        with FileLock(cache_directory / "fetch.lock"):
            if missing_jars := _find_missing_jars(jars):
                logger.info("Fetching Neo4j Community (GPL v3) into %s. This happens once.", cache_directory)
                _download_jars(missing_jars)
    return [jar.cache_path for jar in jars]


def _parse_pin(line: str, cache_directory: Path) -> Jar:
    coordinate, sha256 = line.split()
    group, artifact, version, *classifier = coordinate.split(":")
    file_name = "-".join([artifact, version, *classifier]) + ".jar"
    return Jar("/".join([*group.split("."), artifact, version, file_name]), sha256, cache_directory / file_name)


def _find_missing_jars(jars: list[Jar]) -> list[Jar]:
    return [jar for jar in jars if not jar.cache_path.exists()]


def _download_jars(jars: list[Jar]) -> None:
    cancel_event = Event()
    with (
        requests.Session() as session,
        track("Fetching Neo4j", len(jars)) as advance,
        ThreadPoolExecutor(THREAD_COUNT) as pool,
    ):
        try:
            for future in as_completed([pool.submit(_download_jar, jar, session, cancel_event) for jar in jars]):
                future.result()
                advance(1)
        finally:
            cancel_event.set()  # after an error or a Ctrl-C, the other threads stop at their next chunk


def _download_jar(jar: Jar, session: requests.Session, cancel_event: Event) -> None:
    url = f"{(os.environ.get('TRUSTGRAPH_MAVEN_URL') or MAVEN_CENTRAL_URL).rstrip('/')}/{jar.repository_path}"
    retry_delay = 0.0
    for attempt in range(MAX_ATTEMPTS):
        if cancel_event.wait(retry_delay):
            return
        retry_delay = INITIAL_RETRY_DELAY * 2**attempt
        try:
            with session.get(url, timeout=(CONNECT_TIMEOUT_SECONDS, READ_TIMEOUT_SECONDS), stream=True) as response:
                content = b"".join(takewhile(lambda _: not cancel_event.is_set(), response.iter_content(1 << 16)))
        except (requests.RequestException, ValueError) as error:
            # The error's text is omitted: it may quote the mirror's URL, including a password.
            failure_cause = f"the connection failed or was interrupted: {type(error).__name__}"
            continue
        if hashlib.sha256(content).hexdigest() == jar.sha256:
            with atomic_write(jar.cache_path) as temporary_path:
                temporary_path.write_bytes(content)
            return
        failure_cause = "checksum mismatch" if response.ok else f"HTTP {response.status_code}"
        if response.status_code == requests.codes.too_many_requests:
            failure_cause += ": the repository's rate limit was exceeded"
        if retry_after := _parse_retry_after(response):
            failure_cause += f"; retry after {retry_after:.0f} seconds"
            retry_delay = max(retry_delay, retry_after)
            if retry_after > MAX_RETRY_DELAY:
                break
    cancel_event.set()  # before this thread takes the next queued download
    raise ServerError(
        f"Could not download {jar.cache_path.name} ({failure_cause}). The local server needs the network once: "
        "try again, set TRUSTGRAPH_MAVEN_URL to a Maven mirror, or set NEO4J_URI to your own Neo4j."
    )


def _parse_retry_after(response: requests.Response) -> float:
    """The delay in seconds that the Retry-After header requests, or 0 if it is missing or malformed."""
    try:
        return Retry().parse_retry_after(response.headers.get("Retry-After", "0"))
    except (InvalidHeader, ValueError, OverflowError):
        return 0
