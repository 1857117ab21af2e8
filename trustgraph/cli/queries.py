"""The commands that query the graph and its models."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import trustgraph as tg
from trustgraph.cli import options
from trustgraph.cli.connection import connect_for_read
from trustgraph.cli.options import FormatOption, HomeOption, ListLengthOption, OutputFormat
from trustgraph.cli.output import print_message, print_result, print_table
from trustgraph.settings import DEFAULT_LIST_LENGTH

if TYPE_CHECKING:
    from trustgraph.models.explanation import Explanation

app = typer.Typer()

UsersArgument = Annotated[list[str] | None, typer.Argument(help="Their ids.", show_default="everyone")]
DepthOption = Annotated[int | None, typer.Option(help="1, 2 or 3 hops.", show_default="the graph's")]
SeedOption = Annotated[
    list[str] | None, typer.Option("--seed", help="A user who is known to be good; repeat it for more.")
]
SaveOption = Annotated[
    Path | None, typer.Option(help="Also save it as a picture, in one HTML file.", callback=options.expand_output_path)
]


@app.command()
def recommend(
    users: UsersArgument = None,
    n: ListLengthOption = DEFAULT_LIST_LENGTH,
    among: Annotated[list[str] | None, typer.Option(help="An item to choose among; repeat it for more.")] = None,
    exclude: Annotated[list[str] | None, typer.Option(help="An item to exclude; repeat it for more.")] = None,
    where: options.WhereOption = None,
    include_rated: Annotated[bool, typer.Option("--include-rated", help="Also list items already rated.")] = False,
    model: options.RatingModelOption = None,
    scheduler: options.SchedulerOption = None,
    output_format: FormatOption = OutputFormat.table,
    home: HomeOption = None,
) -> None:
    """The best items that users have not rated."""
    with tg.on_cluster(scheduler), connect_for_read(home) as graph:
        lists = graph.recommend(
            users,
            n,
            among=among,
            exclude=exclude,
            where=options.parse_where(where),
            include_rated=include_rated,
            model=model,
        )
        print_table(lists, output_format)


@app.command()
def predict(
    user: str,
    items: list[str],
    model: options.RatingModelOption = None,
    output_format: FormatOption = OutputFormat.table,
    home: HomeOption = None,
) -> None:
    """How a user would rate these items."""
    with connect_for_read(home) as graph:
        print_table(graph.predict(user, items, model=model), output_format)


@app.command()
def suggest_trust(
    users: UsersArgument = None,
    n: ListLengthOption = DEFAULT_LIST_LENGTH,
    model: options.LinkModelOption = None,
    scheduler: options.SchedulerOption = None,
    output_format: FormatOption = OutputFormat.table,
    home: HomeOption = None,
) -> None:
    """Whom users are likely to trust next."""
    with tg.on_cluster(scheduler), connect_for_read(home) as graph:
        print_table(graph.suggest_trust(users, n, model=model), output_format)


@app.command()
def score(
    truster: str,
    trustees: list[str],
    model: options.LinkModelOption = None,
    output_format: FormatOption = OutputFormat.table,
    home: HomeOption = None,
) -> None:
    """How likely a user is to link to these people."""
    with connect_for_read(home) as graph:
        print_table(graph.score(truster, trustees, model=model), output_format)


@app.command()
def predict_sign(
    truster: str,
    trustees: list[str],
    model: options.LinkModelOption = None,
    output_format: FormatOption = OutputFormat.table,
    home: HomeOption = None,
) -> None:
    """Given a link, how likely it is trust rather than distrust."""
    with connect_for_read(home) as graph:
        print_table(graph.predict_sign(truster, trustees, model=model), output_format)


@app.command()
def explain(
    user: str,
    item: Annotated[str | None, typer.Argument()] = None,
    trustee: Annotated[str | None, typer.Option(help="Explain a link to this user instead.")] = None,
    model: Annotated[str | None, typer.Option(help="A rating model, or a link model.", show_default="blend")] = None,
    save: SaveOption = None,
    output_format: FormatOption = OutputFormat.table,
    home: HomeOption = None,
) -> None:
    """The people behind a predicted rating or a suggested link."""
    with connect_for_read(home) as graph:
        explanation = graph.explain(user, item, trustee=trustee, model=model)
    _print_explanation(explanation, save, output_format)


@app.command()
def assess_trust(
    truster: str, trustees: list[str], output_format: FormatOption = OutputFormat.table, home: HomeOption = None
) -> None:
    """Whether a user should trust these accounts."""
    with connect_for_read(home) as graph:
        print_table(graph.assess_trust(truster, trustees), output_format)


@app.command()
def explain_trust(
    truster: str,
    trustee: str,
    save: SaveOption = None,
    output_format: FormatOption = OutputFormat.table,
    home: HomeOption = None,
) -> None:
    """Who is for and against trusting an account."""
    with connect_for_read(home) as graph:
        explanation = graph.explain_trust(truster, trustee)
    _print_explanation(explanation, save, output_format)


def _print_explanation(explanation: "Explanation", save: Path | None, output_format: OutputFormat) -> None:
    if output_format is OutputFormat.table:
        print_result(str(explanation))
    else:
        print_message(explanation.sentence)
        print_table(explanation.table if output_format is OutputFormat.json else explanation.readable, output_format)
    if save:
        explanation.save(save)
        print_message(f"Wrote {save}.")


@app.command()
def trusted(
    users: list[str],
    depth: DepthOption = None,
    output_format: FormatOption = OutputFormat.table,
    home: HomeOption = None,
) -> None:
    """Everyone whom a user's trust reaches, at weight 1/d."""
    with connect_for_read(home) as graph:
        print_table(graph.trusted(users, depth), output_format)


@app.command()
def trust_between(
    truster: str,
    trustee: str,
    depth: DepthOption = None,
    output_format: FormatOption = OutputFormat.table,
    home: HomeOption = None,
) -> None:
    """The trust from one user to another, its path, and who is against it."""
    from trustgraph.models.explanation import format_paths

    with connect_for_read(home) as graph:
        trust_paths = graph.trust_between([truster], trustee, depth)
    print_table(trust_paths if output_format is OutputFormat.json else format_paths(trust_paths), output_format)


@app.command()
def similar_users(
    users: UsersArgument = None,
    n: ListLengthOption = DEFAULT_LIST_LENGTH,
    output_format: FormatOption = OutputFormat.table,
    home: HomeOption = None,
) -> None:
    """Who rates most like these users."""
    with connect_for_read(home) as graph:
        print_table(graph.similar_users(users, n), output_format)


@app.command()
def similar_items(
    items: list[str],
    n: ListLengthOption = DEFAULT_LIST_LENGTH,
    where: options.WhereOption = None,
    output_format: FormatOption = OutputFormat.table,
    home: HomeOption = None,
) -> None:
    """What is rated most like these items."""
    with connect_for_read(home) as graph:
        print_table(graph.similar_items(items, n, where=options.parse_where(where)), output_format)


@app.command()
def reputation(
    seed: SeedOption = None,
    method: Annotated[
        str, typer.Option(help="Without --seed: resistant (to fake accounts), or pagerank (from all users).")
    ] = "resistant",
    n: Annotated[int | None, typer.Option("--n", "-n", min=1, help="The number of rows to print.")] = None,
    output_format: FormatOption = OutputFormat.table,
    home: HomeOption = None,
) -> None:
    """Everyone's EigenTrust score."""
    with connect_for_read(home) as graph:
        print_table(graph.reputation(seed, method)[:n], output_format)


@app.command()
def find_sybil_groups(
    seed: SeedOption = None,
    min_score: Annotated[float | None, typer.Option(help="The lowest score to report.", show_default="0.25")] = None,
    output_format: FormatOption = OutputFormat.table,
    home: HomeOption = None,
) -> None:
    """Groups that trust each other and get almost no trust from the rest."""
    with connect_for_read(home) as graph:
        print_table(graph.find_sybil_groups(seed, min_score), output_format)


@app.command()
def picture(
    user: str,
    file: Annotated[Path, typer.Argument(help="The HTML file to write.", callback=options.expand_output_path)],
    home: HomeOption = None,
) -> None:
    """Draw a user's neighbourhood, without Browser."""
    with connect_for_read(home) as graph:
        graph.neighbourhood(user).save(file)
    print_message(f"Wrote {file}.")
