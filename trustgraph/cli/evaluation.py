"""`evaluate`, `tune` and `reproduce`."""

import ast
import pkgutil
import textwrap
from collections.abc import Iterable
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import trustgraph as tg
from trustgraph.cli.connection import connect_for_read, connect_for_write
from trustgraph.cli.options import (
    SETTING_TYPE_AND_HELP,
    FormatOption,
    HomeOption,
    ListLengthOption,
    OutputFormat,
    RatingsFileOption,
    SchedulerOption,
    TrustFileOption,
    add_read_options,
)
from trustgraph.cli.output import print_message, print_result, print_table
from trustgraph.errors import InputError
from trustgraph.evaluation.config import Attack, EvaluationConfig, Split, Task

if TYPE_CHECKING:
    from trustgraph.evaluation.reporting.report import ReportSection

SplitOption = Annotated[
    Split | None, typer.Option(help="Which rows are held out.", show_default="time if the rows have times, else folds")
]
FoldsOption = Annotated[
    int | None, typer.Option(help="How many random folds.", show_default=str(EvaluationConfig.folds))
]
WindowsOption = Annotated[
    int | None, typer.Option(help="Split by time into this many rolling windows.", show_default="1")
]
CutoffOption = Annotated[str | None, typer.Option(help="Hold out the rows from this date on, such as 2024-01-31.")]
TestShareOption = Annotated[float, typer.Option(help="The fraction held out by a split other than folds.")]
SeedOption = Annotated[int, typer.Option(help="The random seed of the split and the models.")]
MaxUsersOption = Annotated[int | None, typer.Option(help="Evaluate at most this many users in each fold.")]
DataDirectoryOption = Annotated[Path, typer.Option(help="The directory of public data sets; see docs/papers.md.")]
OutputDirectoryOption = Annotated[
    Path, typer.Option(help="The directory for the CSV files, the charts and index.html.")
]


def _build_candidates_option(setting: str) -> Any:
    return typer.Option(
        help=f"{SETTING_TYPE_AND_HELP[setting][1]} Repeat it to try more.", show_default="the current one and a few"
    )


app = typer.Typer()
reproduce = typer.Typer(help="Rerun a paper's experiments.", no_args_is_help=True)
app.add_typer(reproduce, name="reproduce")


@app.command()
@add_read_options
def evaluate(
    read_options: dict[str, Any],
    ratings: RatingsFileOption = None,
    trust: TrustFileOption = None,
    task: Annotated[
        list[Task] | None, typer.Option(help="Repeat it for more.", show_default="chosen from the data")
    ] = None,
    model: Annotated[list[str] | None, typer.Option(help="Repeat it for more.", show_default="all")] = None,
    baselines: Annotated[bool, typer.Option(help="Add plain methods, and a row without trust.")] = True,
    split: SplitOption = None,
    folds: FoldsOption = None,
    windows: WindowsOption = None,
    cutoff: CutoffOption = None,
    test_share: TestShareOption = EvaluationConfig.test_share,
    seed: SeedOption = EvaluationConfig.seed,
    n: ListLengthOption = EvaluationConfig.n,
    relevant: Annotated[
        float | None, typer.Option(help="The lowest rating that is a hit.", show_default="the median")
    ] = None,
    max_users: MaxUsersOption = None,
    attack: Annotated[Attack, typer.Option(help="How fake accounts get their ratings.")] = EvaluationConfig.attack,
    fake_share: Annotated[float, typer.Option(help="Fake accounts for each real rater.")] = EvaluationConfig.fake_share,
    item: Annotated[str | None, typer.Option(help="The item that fake accounts push.")] = None,
    ring_density: Annotated[
        float | None, typer.Option(help="The fraction of the other fakes that each trusts.", show_default="3 fakes")
    ] = None,
    attack_links: Annotated[int, typer.Option(help="Real users who trust a fake.")] = EvaluationConfig.attack_links,
    camouflage_links: Annotated[
        int, typer.Option(help="Real users whom each fake trusts.")
    ] = EvaluationConfig.camouflage_links,
    report: Annotated[Path | None, typer.Option(help="Also write a web page.", dir_okay=False)] = None,
    output_format: FormatOption = OutputFormat.table,
    scheduler: SchedulerOption = None,
    home: HomeOption = None,
) -> None:
    """Compare models on held-out rows of these files, or of the graph."""
    import pandas as pd

    from trustgraph.evaluation.inputs import build_config, get_default_task, get_stated_data, validate_task
    from trustgraph.evaluation.reporting.report import write_html_report
    from trustgraph.evaluation.reporting.summaries import build_evaluation_section, describe_dataset

    if report and (report.suffix.lower() not in (".html", ".htm") or not report.parent.is_dir()):
        raise InputError(f"Cannot write {report}: --report expects an .html file in an existing directory.")
    if ratings or trust:
        data, settings = tg.Dataset(ratings, trust, **read_options), {}
    else:
        with connect_for_read(home) as graph:
            data, settings = get_stated_data(graph), vars(graph.settings)
    options = _drop_unset(
        split=split, folds=folds, windows=windows, cutoff=cutoff, test_share=test_share, seed=seed, n=n,
        relevant=relevant, max_users=max_users, attack=attack, fake_share=fake_share, item=item,
        ring_density=ring_density, attack_links=attack_links, camouflage_links=camouflage_links,
    )  # fmt: skip
    configs = [build_config(data, name, options) for name in dict.fromkeys(task or [get_default_task(data)])]
    for config in configs:
        validate_task(data, config.task)

    sections = []
    for config in configs:
        table = tg.evaluate(
            data, model, task=config.task, baselines=baselines, settings=settings, scheduler=scheduler, **options
        )
        sections.append(build_evaluation_section(table, config))
        if output_format is OutputFormat.table:
            _print_section(sections[-1])
    if output_format is not OutputFormat.table:
        tables = {section.name: section.table for section in sections}
        print_table(pd.concat(tables, names=["task"]).reset_index("task"), output_format)
    if report:
        write_html_report("Which model works on this data", describe_dataset(data), sections, report)
        print_message(f"Wrote {report}.")


@app.command()
@add_read_options
def tune(
    read_options: dict[str, Any],
    ratings: RatingsFileOption = None,
    trust: TrustFileOption = None,
    alpha: Annotated[list[float] | None, _build_candidates_option("alpha")] = None,
    beta: Annotated[list[float] | None, _build_candidates_option("beta")] = None,
    k: Annotated[list[int] | None, _build_candidates_option("k")] = None,
    depth: Annotated[list[int] | None, _build_candidates_option("depth")] = None,
    rank: Annotated[list[int] | None, _build_candidates_option("rank")] = None,
    model: Annotated[
        str | None, typer.Option(help="Tune this model instead: a name, or MODULE:CLASS for your own.")
    ] = None,
    grid: Annotated[
        list[str] | None, typer.Option(help="A parameter of --model and its values, as in k=10,30. Repeat it for more.")
    ] = None,
    task: Annotated[Task | None, typer.Option(help="The task of --model.", show_default="chosen from the data")] = None,
    split: SplitOption = None,
    folds: FoldsOption = None,
    windows: WindowsOption = None,
    cutoff: CutoffOption = None,
    test_share: TestShareOption = EvaluationConfig.test_share,
    seed: SeedOption = EvaluationConfig.seed,
    max_users: MaxUsersOption = None,
    apply: Annotated[bool, typer.Option("--apply", help="Make them the graph's active settings.")] = False,
    output_format: FormatOption = OutputFormat.table,
    scheduler: SchedulerOption = None,
    home: HomeOption = None,
) -> None:
    """Choose the settings, or a model's parameters, on validation rows of these files or of the graph."""
    import pandas as pd

    from trustgraph.evaluation.reporting.summaries import build_tuning_sections

    if apply and model:
        raise InputError("--apply stores the graph's settings, so it cannot be combined with --model.")
    model_source, candidates = _import_model(model) if model and ":" in model else model, _parse_grid(grid)
    data = tg.Dataset(ratings, trust, **read_options) if ratings or trust else None
    connection = connect_for_write(home, create=False) if apply else connect_for_read(home)
    with connection if apply or data is None else nullcontext() as graph:
        source = graph if data is None else data
        assert source is not None
        tuning = tg.tune(
            source, model_source, candidates, task=task, settings=vars(graph.settings) if graph else None,
            alpha=alpha, beta=beta, k=k, depth=depth, rank=rank, scheduler=scheduler,
            test_share=test_share, seed=seed, max_users=max_users,
            **_drop_unset(split=split, folds=folds, windows=windows, cutoff=cutoff),
        )  # fmt: skip
        if output_format is OutputFormat.table:
            for section in build_tuning_sections(tuning):
                _print_section(section)
        print_table(pd.DataFrame([tuning.best]), output_format)
        if graph and apply:
            graph.configure(**tuning.best)
            print_message("These are now the graph's active settings. `trustgraph run` updates its edges.")


def _drop_unset(**options: Any) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}


def _import_model(import_path: str) -> Any:
    try:
        return pkgutil.resolve_name(import_path)
    except (ImportError, AttributeError, ValueError) as error:
        raise InputError(f"Cannot import --model {import_path!r}: {error}. Its module must be on PYTHONPATH.") from None


def _parse_grid(arguments: list[str] | None) -> dict[str, list[Any]] | None:
    """Parse NAME=VALUE,VALUE arguments. A value is a Python literal, or else text."""
    grid: dict[str, list[Any]] = {}
    for argument in arguments or []:
        name, _, values = argument.partition("=")
        if not name or not values:
            raise InputError(f"--grid expects NAME=VALUE,VALUE, as in k=10,30, got {argument!r}.")
        grid.setdefault(name.strip(), []).extend(map(_parse_literal, values.split(",")))
    return grid or None


def _parse_literal(text: str) -> Any:
    try:
        return ast.literal_eval(text.strip())
    except (ValueError, SyntaxError):
        return text.strip()


@reproduce.command()
def uptrust(
    data: DataDirectoryOption,
    out: OutputDirectoryOption = Path("results/uptrust"),
    quick: Annotated[bool, typer.Option("--quick", help="One fold instead of five.")] = False,
) -> None:
    """Rewired and propagated trust against Pearson KNN, on FilmTrust and Epinions."""
    from trustgraph.evaluation.papers import uptrust_paper

    _publish_sections("UpTrust, reproduced", uptrust_paper.CITATION, uptrust_paper.reproduce(data, quick), out)


@reproduce.command()
def rrmc(
    data: DataDirectoryOption,
    out: OutputDirectoryOption = Path("results/rrmc"),
    runs: Annotated[int, typer.Option(help="Random masks of each trust graph. The paper has 20.")] = 5,
    quick: Annotated[bool, typer.Option("--quick", help="Matrices of a tenth the paper's size.")] = False,
) -> None:
    """RRMC against five other ways to complete a matrix, on synthetic data and three trust graphs."""
    from trustgraph.evaluation.papers import rrmc_paper

    _publish_sections("RRMC, reproduced", rrmc_paper.CITATION, rrmc_paper.reproduce(data, runs, quick), out)


def _publish_sections(title: str, source: str, sections: Iterable["ReportSection"], output_directory: Path) -> None:
    """Print and write each report section as soon as it is ready, and then a page of them all."""
    from trustgraph.evaluation.reporting.report import write_html_report, write_section_files

    finished_sections = []
    for section in sections:
        _print_section(section)
        write_section_files(section, output_directory)
        finished_sections.append(section)
    write_html_report(title, source, finished_sections, output_directory / "index.html")
    print_message(f"Wrote the tables, the charts and index.html to {output_directory}.")


def _print_section(section: "ReportSection") -> None:
    print_result(f"{section.title}\n{textwrap.fill(section.description, 100)}\n")
    print_table(section.format_table())
    print_result()
