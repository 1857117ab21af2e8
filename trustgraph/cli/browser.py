"""The commands for Neo4j Browser."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated
from urllib.parse import quote, urlsplit

import typer

from trustgraph.cli import options
from trustgraph.cli.connection import connect_for_read, resolve_schema
from trustgraph.cli.output import print_message, print_result
from trustgraph.cli.server import get_local_server, print_login

if TYPE_CHECKING:
    from trustgraph.graph_schema import GraphSchema

app = typer.Typer()


@app.command()
def browser(
    user: Annotated[str | None, typer.Argument(help="The user whom the guide is about.")] = None,
    should_open: Annotated[bool, typer.Option("--open/--no-open", help="Open it, or print its address.")] = True,
    home: options.HomeOption = None,
) -> None:
    """Open Neo4j Browser, and print the login."""
    import webbrowser

    from trustgraph.server.browser import build_neighbourhood_url, build_user_url, update_browser_pages

    with connect_for_read(home) as graph:
        schema = graph.schema
        if user is not None:
            graph.cypher("neighbourhood", user=user)  # raises for an unknown user
    if graph.home:
        server = get_local_server(graph.home)
        address = server.start()
        update_browser_pages(server.directory, address, schema)
        browser_url = address.browser_url
        url = browser_url if user is None else build_user_url(browser_url, user)
        print_login(server, address)
    else:
        browser_url = _build_default_browser_url(os.environ["NEO4J_URI"])
        print_message("Log in with NEO4J_USERNAME and NEO4J_PASSWORD. `trustgraph browser-files` writes our style.")
        url = browser_url if user is None else build_neighbourhood_url(browser_url, user, schema)
    print_result(f"Browser:  {browser_url if should_open and webbrowser.open(url) else url}")
    if user is not None:
        print_message(
            "After you log in, run the command in the editor."
            + " The guide is then about that user." * bool(graph.home)
        )


def _build_default_browser_url(uri: str) -> str:
    """The Browser URL of the server at `uri`, assuming Neo4j's default ports."""
    uri_parts = urlsplit(uri)
    host = uri_parts.netloc.removesuffix(f":{uri_parts.port}")
    origin = f"https://{host}:7473" if "+s" in uri_parts.scheme else f"http://{host}:7474"
    if host.endswith(".neo4j.io"):  # Aura serves Browser on port 443
        origin = f"https://{host}"
    database = os.environ.get("NEO4J_DATABASE")
    return f"{origin}/browser/?dbms={quote(uri, safe=':/')}" + (f"&db={database}" if database else "")


@app.command()
def browser_files(
    output_directory: Annotated[Path, typer.Argument(help="The output directory.")] = Path(),
    home: options.HomeOption = None,
) -> None:
    """Write our style and saved queries, for the Browser of another server."""
    from trustgraph.server.browser import write_browser_files

    schema = resolve_schema(home)
    style_file, queries_file = write_browser_files(output_directory, schema, _read_redundant_captions(home, schema))
    print_message(f"Wrote {style_file} and {queries_file}. Drop each on Neo4j Browser's window.")


def _read_redundant_captions(home: Path | None, schema: "GraphSchema") -> dict[str, list[str]]:
    """Return the properties that repeat the ids of users and of items. It starts no server."""
    from trustgraph.client import connection
    from trustgraph.store.query_loader import load_query

    if (server := connection.get_local_server(home)) and not server.get_status():
        return {}
    with connect_for_read(home) as graph:
        return dict(graph.query(load_query("internal/find_redundant_captions", schema)).to_numpy())
