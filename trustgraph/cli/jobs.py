"""The commands that process the whole graph."""

import logging
import re
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Annotated, Any

import typer

import trustgraph as tg
from trustgraph.cli import options
from trustgraph.cli.connection import connect_for_read, connect_for_write, resolve_schema
from trustgraph.cli.options import FormatOption, HomeOption, OutputFormat, add_read_options, add_setting_options
from trustgraph.cli.output import print_message, print_report, print_result, print_table
from trustgraph.errors import InputError
from trustgraph.settings import DEFAULT_LIST_LENGTH, Method

app = typer.Typer()

UNHEALTHY_EXIT_CODE = 3  # 1 is an error, and 2 a usage error

UsersFileOption = Annotated[Path | None, typer.Option(help="A file of users' names and other attributes.")]
ItemsFileOption = Annotated[Path | None, typer.Option(help="A file of items' titles and other attributes.")]
SyncOption = Annotated[
    bool, typer.Option("--sync", help="Also remove ratings and links that the files no longer have.")
]
ForceOption = Annotated[bool, typer.Option("--force", help="Let --sync remove more than half.")]
OverwriteOption = Annotated[
    bool, typer.Option("--overwrite", help="Let the files win over live changes, but not over `forget`.")
]
AllowShrinkOption = Annotated[
    bool, typer.Option("--allow-shrink", help="Replace the lists even if more than half of the data is gone.")
]
RefitOption = Annotated[
    bool, typer.Option("--refit", help="Fit the models from scratch, and publish everyone's best lists.")
]
DryRunOption = Annotated[bool, typer.Option("--dry-run", help="Show what would change, and write nothing.")]
InPlaceOption = Annotated[
    bool, typer.Option("--in-place", help="Add and drop the TRUSTS edges themselves, until `restore`.")
]


def _read_dataset(output_format: OutputFormat, **sources: Any) -> "tg.Dataset":
    logger = logging.getLogger("trustgraph.data.dataset")
    logger.disabled = output_format is OutputFormat.table  # the text report has the same warnings
    try:
        return tg.Dataset(**sources)
    finally:
        logger.disabled = False


@app.command()
@add_setting_options()
@add_read_options
def run(
    settings: dict[str, Any],
    read_options: dict[str, Any],
    ratings: options.RatingsFileOption = None,
    trust: options.TrustFileOption = None,
    users: UsersFileOption = None,
    items: ItemsFileOption = None,
    method: Annotated[Method, typer.Option(help="Publish the blends, or TrustKNN and RRMC.")] = Method.blend,
    n: options.ListLengthOption = DEFAULT_LIST_LENGTH,
    sync: SyncOption = False,
    force: ForceOption = False,
    overwrite: OverwriteOption = False,
    in_place: InPlaceOption = False,
    where: options.WhereOption = None,
    allow_shrink: AllowShrinkOption = False,
    refit: RefitOption = False,
    scheduler: options.SchedulerOption = None,
    output_format: FormatOption = OutputFormat.table,
    home: HomeOption = None,
) -> None:
    """The whole job: load, rewire, predict and write back."""
    from trustgraph.client.connection import get_local_server
    from trustgraph.client.jobs import run_in_new_home
    from trustgraph.graph_schema import DEFAULT_SCHEMA

    data = _read_dataset(output_format, ratings=ratings, trust=trust, users=users, items=items, **read_options)
    server, report = get_local_server(home), None
    with tg.on_cluster(scheduler):
        if server and not (server.exists or where) and data.reports and resolve_schema(home) == DEFAULT_SCHEMA:
            report = run_in_new_home(server, data, settings, method=method, n=n, in_place=in_place)
        if report is None:
            with connect_for_write(home, create=bool(data.reports)) as graph:
                # With no file, --likes describes the graph's own edges.
                source: dict[str, Any] = {"ratings": data} if data.reports else read_options
                report = graph.run(
                    **source, method=method, n=n, sync=sync, force=force, overwrite=overwrite, in_place=in_place,
                    where=options.parse_where(where), allow_shrink=allow_shrink, refit=refit, **settings,
                )  # fmt: skip
    print_report(report, output_format)


@app.command()
@add_read_options
def load(
    read_options: dict[str, Any],
    ratings: options.RatingsFileOption = None,
    trust: options.TrustFileOption = None,
    users: UsersFileOption = None,
    items: ItemsFileOption = None,
    sync: SyncOption = False,
    force: ForceOption = False,
    overwrite: OverwriteOption = False,
    dry_run: DryRunOption = False,
    output_format: FormatOption = OutputFormat.table,
    home: HomeOption = None,
) -> None:
    """Add or update ratings, trust and attributes from files."""
    from trustgraph.client.connection import get_local_server
    from trustgraph.client.reports import build_load_report
    from trustgraph.store.load import LoadPlan
    from trustgraph.store.snapshot import Snapshot

    data = _read_dataset(output_format, ratings=ratings, trust=trust, users=users, items=items, **read_options)
    if not data.reports:
        raise InputError("There is nothing to load. Pass --ratings, --trust, --users or --items.")
    if dry_run and (server := get_local_server(home)) and not server.exists:
        print_report(build_load_report(LoadPlan(None, data, Snapshot.empty())), output_format)
        return
    with connect_for_read(home) if dry_run else connect_for_write(home) as graph:
        print_report(graph.load(data, sync=sync, force=force, overwrite=overwrite, dry_run=dry_run), output_format)


@app.command()
@add_setting_options("alpha", "beta", "min_shared", "max_similar")
def rewire(
    settings: dict[str, Any],
    dry_run: DryRunOption = False,
    in_place: InPlaceOption = False,
    scheduler: options.SchedulerOption = None,
    output_format: FormatOption = OutputFormat.table,
    home: HomeOption = None,
) -> None:
    """Drop trust between people who disagree, and add it between people who agree."""
    with (
        tg.on_cluster(scheduler),
        connect_for_read(home) if dry_run else connect_for_write(home, create=False) as graph,
    ):
        print_report(graph.rewire(dry_run=dry_run, in_place=in_place, **settings), output_format)


@app.command()
def restore(output_format: FormatOption = OutputFormat.table, home: HomeOption = None) -> None:
    """Undo rewiring: put the stated links back as they were."""
    with connect_for_write(home, create=False) as graph:
        print_table(graph.restore(), output_format)


@app.command()
def publish(
    n: options.ListLengthOption = DEFAULT_LIST_LENGTH,
    rating_model: options.RatingModelOption = None,
    link_model: options.LinkModelOption = None,
    where: options.WhereOption = None,
    allow_shrink: AllowShrinkOption = False,
    refit: RefitOption = False,
    scheduler: options.SchedulerOption = None,
    output_format: FormatOption = OutputFormat.table,
    home: HomeOption = None,
) -> None:
    """Write everyone's recommendations and predicted trust as edges."""
    with tg.on_cluster(scheduler), connect_for_write(home, create=False) as graph:
        report = graph.publish(
            n, rating_model, link_model, where=options.parse_where(where), allow_shrink=allow_shrink, refit=refit
        )
        print_report(report, output_format)


@app.command()
def fit(scheduler: options.SchedulerOption = None, home: HomeOption = None) -> None:
    """Fit the default models now, so that no query waits for that."""
    with tg.on_cluster(scheduler), connect_for_read(home) as graph:
        graph.fit()
    print_message("The models are fitted.")


@app.command(hidden=True)
def refresh(model: str, home: HomeOption = None) -> None:
    """Refresh a stale saved model. Other commands spawn this in the background."""
    from trustgraph.client.connection import get_local_server

    if (server := get_local_server(home)) is None or server.get_status():  # never restart a stopped server
        with connect_for_read(home) as graph:
            graph.refresh(model)


@app.command()
def reset(
    everything: Annotated[bool, typer.Option("--everything", help="Also delete all users and items.")] = False,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask before deleting.")] = False,
    home: HomeOption = None,
) -> None:
    """Restore the stated links, and remove all that trustgraph derived."""
    with connect_for_write(home, create=False) as graph:
        if everything and not yes:
            typer.confirm("Delete all users and items, with their ratings and trust?", abort=True, err=True)
        graph.reset(everything)
    print_message("The users and items are deleted." if everything else "Only stated data remains.")


@app.command()
def export(
    output_directory: Annotated[
        Path, typer.Argument(help="The output directory.", callback=options.expand_output_path)
    ],
    file_format: Annotated[str, typer.Option("--format", help="csv or parquet.")] = "csv",
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace existing files.")] = False,
    home: HomeOption = None,
) -> None:
    """Write the ratings, trust, recommendations and predicted trust to files."""
    with connect_for_read(home) as graph:
        print_table(graph.export(output_directory, file_format, overwrite=overwrite))


@app.command()
def status(
    max_age: Annotated[
        str | None, typer.Option(help="Fail if the published lists are older than this, such as 26h, 90m or 2d.")
    ] = None,
    output_format: FormatOption = OutputFormat.table,
    home: HomeOption = None,
) -> None:
    """Show the graph's counts and settings. It exits with 3 if a job is unfinished or the lists are too old."""
    age_limit = None if max_age is None else _parse_age(max_age)
    with connect_for_read(home) as graph:
        graph_status = graph.status()
    problems = [f"The {job} job is unfinished. Run it again." for job in graph_status["unfinished"]]
    published = graph_status["published"]
    if age_limit is not None and (published is None or datetime.now(UTC) - published > age_limit):
        problems.append(f"No lists were published in the last {max_age}.")
    _print_status(graph_status, output_format)
    for problem in problems:
        print_message(problem)
    if problems:
        raise typer.Exit(UNHEALTHY_EXIT_CODE)


def _parse_age(text: str) -> timedelta:
    if not (match := re.fullmatch(r"(\d{1,6}(?:\.\d+)?) ?([smhd])", text.strip().lower())):
        raise InputError(f"--max-age must be a number with the unit s, m, h or d, such as 26h, got {text!r}.")
    return timedelta(seconds=float(match[1]) * {"s": 1, "m": 60, "h": 3600, "d": 86_400}[match[2]])


def _print_status(graph_status: dict[str, Any], output_format: OutputFormat) -> None:
    import pandas as pd

    if output_format is not OutputFormat.table:
        flat_table = pd.json_normalize(graph_status | {"unfinished": " ".join(graph_status["unfinished"])})
        print_table(flat_table if output_format is OutputFormat.csv else pd.DataFrame([graph_status]), output_format)
        return
    graph_status |= {
        "max_similar": graph_status["max_similar"] or "all",
        "rank": graph_status["rank"] or "automatic",
        "where": graph_status["where"] or "all items",
        "running": graph_status["running"] or "no job",
        "unfinished": ", ".join(graph_status["unfinished"]) + " (run it again to finish)"
        if graph_status["unfinished"]
        else "none",
        "fitted": ", ".join(f"{name} {_format_age(timestamp)}" for name, timestamp in graph_status["fitted"].items())
        or "never",
        "published": _format_age(graph_status["published"]) if graph_status["published"] else "never",
    }
    for name, value in graph_status.items():
        print_result(f"{name.replace('_', ' '):16} {f'{value:,}' if isinstance(value, int) else value}")


def _format_age(timestamp: datetime) -> str:
    return f"{str(datetime.now(UTC) - timestamp).partition('.')[0]} ago"
