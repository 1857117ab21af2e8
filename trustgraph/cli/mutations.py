"""The commands that write a single rating, link or user."""

from typing import Annotated

import typer

from trustgraph.cli.connection import connect_for_write
from trustgraph.cli.options import HomeOption
from trustgraph.cli.output import print_message

app = typer.Typer()

WeightOption = Annotated[float | None, typer.Option(help="The link's weight.")]


@app.command()
def rate(
    user: str,
    item: str,
    rating: Annotated[float | None, typer.Argument(help="Omitted in a graph of likes.")] = None,
    home: HomeOption = None,
) -> None:
    """State or change a rating."""
    with connect_for_write(home) as graph:
        graph.rate(user, item, rating)
    print_message(f"{user} likes {item}." if rating is None else f"{user} gives {item} a rating of {rating:g}.")


@app.command()
def unrate(user: str, item: str, home: HomeOption = None) -> None:
    """Withdraw a rating."""
    with connect_for_write(home, create=False) as graph:
        print_message("The rating is withdrawn." if graph.unrate(user, item) else f"{user} had not rated {item}.")


@app.command()
def trust(truster: str, trustee: str, weight: WeightOption = None, home: HomeOption = None) -> None:
    """State that one user trusts another."""
    with connect_for_write(home) as graph:
        graph.trust(truster, trustee, weight)
    print_message(f"{truster} trusts {trustee}.")


@app.command()
def distrust(truster: str, trustee: str, weight: WeightOption = None, home: HomeOption = None) -> None:
    """State distrust, which also keeps rewiring from adding the link."""
    with connect_for_write(home) as graph:
        graph.distrust(truster, trustee, weight)
    print_message(f"{truster} distrusts {trustee}.")


@app.command()
def untrust(truster: str, trustee: str, home: HomeOption = None) -> None:
    """Withdraw trust or distrust."""
    with connect_for_write(home, create=False) as graph:
        print_message(
            "The link is withdrawn." if graph.untrust(truster, trustee) else f"{truster} had no link to {trustee}."
        )


@app.command()
def forget(users: list[str], home: HomeOption = None) -> None:
    """Erase users, their edges and the saved models, and block their rows in files."""
    with connect_for_write(home, create=False) as graph:
        print_message(f"Users forgotten: {graph.forget(users)}.")


@app.command()
def remove_tombstone(users: list[str], home: HomeOption = None) -> None:
    """Let later loads add forgotten users again."""
    with connect_for_write(home, create=False) as graph:
        print_message(f"Tombstones removed: {graph.remove_tombstone(users)}.")
