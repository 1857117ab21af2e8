"""`trustgraph demo`: the whole job on a generated community."""

import shlex
import shutil
import sys
import threading
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import trustgraph as tg
from trustgraph.cli.connection import connect_for_write
from trustgraph.cli.output import print_result, print_table
from trustgraph.cli.server import get_local_server, print_login
from trustgraph.errors import InputError

if TYPE_CHECKING:
    from trustgraph.data.dataset import Dataset

app = typer.Typer()

DEMO_USER, FAKE_ACCOUNT = "ann", "deals1"


@app.command()
def demo(
    home: Annotated[Path, typer.Option(help="The demo's own home directory.")] = Path(".trustgraph-demo"),
) -> None:
    """Run the whole job on a generated community, and show the results."""
    from trustgraph.data.synthetic import generate_extended_demo_dataset

    server = get_local_server(home)
    marker_file = server.directory / "demo"
    if server.exists and not marker_file.exists():
        raise InputError(f"{server.home} contains a graph of your own. Pass another directory as --home.")
    server.create_home()
    marker_file.touch()
    data = generate_extended_demo_dataset()
    if not server.exists:
        threading.Thread(target=compile_kernels, args=[data], name="trustgraph compile", daemon=True).start()
    address = server.start()
    with connect_for_write(server.home) as graph:
        print_result(str(graph.run(data)))
        print_result(f"\nWhat {DEMO_USER} should see next:")
        print_table(items := graph.recommend(DEMO_USER, 5))
        print_result(f"\nWhy: {graph.explain(DEMO_USER, items['item'].iloc[0]).sentence}")
        print_result(f"\nWhom {DEMO_USER} may trust next:")
        print_table(graph.suggest_trust(DEMO_USER, 5))
        assessment = graph.explain_trust(DEMO_USER, FAKE_ACCOUNT)
        print_result(f"\nShould {DEMO_USER} trust {FAKE_ACCOUNT}? {assessment.sentence}")
        print_result("\nSuspected groups of fake accounts:")
        groups = graph.find_sybil_groups().drop_duplicates("group")
        print_table(groups[["group", "score", "size", "links_inside", "links_in", "distrust_in"]])
    print_result(f"\nSee the graph in Neo4j Browser: {address.browser_url}")
    print_login(server, address)
    home_option = f"--home {shlex.quote(str(home))}"
    command = "trustgraph" if shutil.which("trustgraph") else shlex.quote(sys.argv[0])  # as after `make demo`
    print_result(f"\nQuery it: {command} recommend bob {home_option}\nStop it:  {command} server stop {home_option}")


def compile_kernels(data: "Dataset") -> None:
    """Call what the job will call, so that a first use compiles it while Neo4j is downloaded and started."""
    tg.rewire(data)
    tg.RatingBlend().fit(data).recommend(DEMO_USER)
    tg.LinkBlend().fit(data).suggest_trust(DEMO_USER)
