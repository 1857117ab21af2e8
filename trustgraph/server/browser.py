"""Neo4j Browser integration: the local server's pages and login commands, and URLs that choose a user."""

import json
import logging
import re
import shutil
from pathlib import Path
from urllib.parse import quote
from zipfile import ZipFile

from neo4j import GraphDatabase, NotificationMinimumSeverity
from neo4j.exceptions import DriverError, Neo4jError

from trustgraph.graph_schema import DEFAULT_SCHEMA, GraphSchema
from trustgraph.server.browser_guide import NULL_PARAMETERS, render_guide
from trustgraph.server.browser_style import render_style
from trustgraph.server.config import DATABASE, Address
from trustgraph.store.query_library import load_library
from trustgraph.store.query_loader import load_query
from trustgraph.store.schema import parse_schema

STYLE_FILE = "trustgraph.grass"
GUIDE_FILE = "trustgraph.html"
QUERIES_FILE = "trustgraph-queries.zip"
_JAR_PREFIX = "neo4j-browser"

logger = logging.getLogger(__name__)


def add_browser_pages(jars: list[Path], directory: Path) -> list[Path]:
    """Return `jars`, with Browser's jar replaced by its contents in `directory`, plus the style and the guide.

    Unlike a jar's entries, these files can change while the server runs.
    """

    def extract_jar(jar: Path) -> Path:
        extracted, partial = directory / jar.stem, directory / "browser.partial"
        if not extracted.exists():
            shutil.rmtree(partial, ignore_errors=True)
            with ZipFile(jar) as archive:
                archive.extractall(partial)
            _write_pages(partial / "browser", DEFAULT_SCHEMA, {})
            partial.rename(extracted)
        return Path(jar.stem)  # the server runs in `directory`, whose path may contain the class path's separator

    return [extract_jar(jar) if jar.name.startswith(_JAR_PREFIX) else jar for jar in jars]


def update_browser_pages(directory: Path, address: Address, schema: GraphSchema | None = None) -> None:
    """Fit the style and the guide of a running server to its graph, under `schema` or else the stored one."""
    try:
        with (
            GraphDatabase.driver(address.uri, auth=address.auth) as driver,
            driver.session(database=DATABASE, notifications_min_severity=NotificationMinimumSeverity.OFF) as session,
        ):
            metadata = session.run(load_query("internal/read_metadata")).value()
            schema = schema or parse_schema(metadata[0].get("schema") if metadata else None)
            records = session.run(load_query("internal/find_redundant_captions", schema)).values() if metadata else []
        for pages_directory in directory.glob(f"{_JAR_PREFIX}*/browser"):
            _write_pages(pages_directory, schema, dict(records))
    except (DriverError, Neo4jError, OSError, TypeError) as error:  # a later release's schema gives a TypeError
        logger.warning("Browser's style and guide were not updated: %s", error)


def _write_pages(pages_directory: Path, schema: GraphSchema, redundant_captions: dict[str, list[str]]) -> None:
    (pages_directory / STYLE_FILE).write_text(render_style(schema, redundant_captions), encoding="utf-8")
    (pages_directory / GUIDE_FILE).write_text(render_guide(schema), encoding="utf-8")


def build_browser_settings(address: Address) -> dict[str, str]:
    """Return the server settings that load the style and guide at login, and block external analytics and fonts."""
    login_commands = [
        "config autoComplete: false",  # or Browser adds every edge between the nodes that it draws
        f"style {address.browser_base_url}{STYLE_FILE}",
        f"param {NULL_PARAMETERS}",  # without braces, it keeps other parameters
        f"guide {address.browser_base_url}{GUIDE_FILE}",  # in the sidebar, since a frame is closed after 15 others
    ]
    bolt = f"localhost:{address.bolt_port}"
    policy = [
        "default-src 'self'",
        "style-src 'self' 'unsafe-inline'",
        "img-src 'self' data:",
        "font-src 'self' data:",
        f"connect-src 'self' ws://{bolt} http://{bolt}",
        "worker-src 'self' blob:",
        "frame-ancestors 'none'",
    ]
    return {
        "browser.post_connect_cmd": "; ".join(login_commands),
        "dbms.security.http_static_content_security_policy_header": "; ".join(policy),
    }


def build_user_url(browser_url: str, user: int | str) -> str:
    """Return the URL that opens Browser with the command that sets `$user` in its editor. A URL cannot run it."""
    return _build_editor_url(browser_url, ":param user => $user", user)


def build_neighbourhood_url(browser_url: str, user: int | str, schema: GraphSchema = DEFAULT_SCHEMA) -> str:
    """Return the URL that opens Browser with `user`'s neighbourhood in its editor, for a server without the guide."""
    return _build_editor_url(browser_url, load_library(schema)["neighbourhood"].body, user)


def _build_editor_url(browser_url: str, command: str, user: int | str) -> str:
    # Browser truncates the argument at & and #, and splits a command at a semicolon.
    literal = re.sub("[&#;]", lambda match: f"\\u{ord(match[0]):04x}", json.dumps(user))
    return f"{browser_url}&cmd=edit&arg={quote(command.replace('$user', literal), safe='')}"


def write_browser_files(directory: Path, schema: GraphSchema, redundant_captions: dict[str, list[str]]) -> list[Path]:
    """Write the style and the saved queries to `directory`, for import into any server's Browser."""
    directory.mkdir(parents=True, exist_ok=True)
    (directory / STYLE_FILE).write_text(render_style(schema, redundant_captions), encoding="utf-8")
    with ZipFile(directory / QUERIES_FILE, "w") as queries:
        for name, query in load_library(schema).items():
            queries.writestr(f"trustgraph/{name}.cypher", query.text)
    return [directory / STYLE_FILE, directory / QUERIES_FILE]
