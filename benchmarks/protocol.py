"""Shared by the sections `forward` and `published`: selection of rows, and tuning of peers."""

import subprocess
import sys
import time
from collections.abc import Callable, Iterable
from importlib.metadata import version
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from benchmarks.page import parse_tables, read_results
from benchmarks.ranking_peers import PEERS, PeerModel
from benchmarks.rating_blend import PrefittedModel
from trustgraph.evaluation.splits import Fold
from trustgraph.evaluation.tasks import evaluate_fold

Grid = dict[str, list[Any]]
Row = dict[str, Any]


class Selection(NamedTuple):
    """The data sets and models to measure. An empty list selects all."""

    data_names: list[str]
    model_names: list[str]


def compute_metrics(fitted_model: Any, fold: Fold) -> Row:
    """Return the metrics of the fold's task over all its test users."""
    return evaluate_fold(PrefittedModel(fitted_model), True, fold)[0]


def tune_peer(name: str, grid: Grid, validation_fold: Fold, fallback_model: Any) -> Row:
    """Return the parameters in `grid` with the highest NDCG on `validation_fold`."""

    def compute_ndcg(parameters: Row) -> float:
        model = PeerModel(name, fallback_model, **parameters).fit(validation_fold.train)
        ndcg = compute_metrics(model, validation_fold)["ndcg"]
        print(f"  {name} {parameters}: validation NDCG {ndcg:.4f}", file=sys.stderr)
        return ndcg

    return max((dict(zip(grid, values, strict=True)) for values in product(*grid.values())), key=compute_ndcg)


def describe_peer(name: str, grid: Grid, parameters: Row) -> Row:
    """Return the peer's package version, and its `grid` with the chosen `parameters` in bold."""
    settings = "; ".join(
        f"{key} "
        + ", ".join(f"**{value}**" if value == parameters[key] and len(values) > 1 else str(value) for value in values)
        for key, values in grid.items()
    )
    return {"source": f"{PEERS[name].package} {version(PEERS[name].package)}", "settings": settings}


def describe_checkout() -> Row:
    command = ["git", "log", "-1", "--format=%h", "--", "trustgraph/models"]
    commit = subprocess.check_output(command, cwd=Path(__file__).parent.parent, text=True).strip()
    return {"source": f"trustgraph {commit}", "settings": "defaults"}


def build_table(
    section: str, title: str, model_names: Iterable[str], selection: Selection, data_name: str,
    measure: Callable[[str, str], Row],
) -> pd.DataFrame:  # fmt: skip
    """Call `measure(data_name, model_name)` for the selected rows, and keep the other rows of the stored table."""
    header, *stored_cells = parse_tables(read_results(section)).get(title, [[]])
    rows = {name: {"model": name, "settings": "not run"} for name in model_names}
    rows |= {cells[0]: dict(zip(header, cells, strict=True)) for cells in stored_cells if cells[0] in rows}
    for name in rows:
        if data_name in (selection.data_names or [data_name]) and name in (selection.model_names or [name]):
            start_time = time.process_time()
            rows[name] = {"model": name} | measure(data_name, name)
            print(f"{data_name}, {time.process_time() - start_time:.0f} s: {rows[name]}", file=sys.stderr)
    table = pd.DataFrame(rows.values())
    return table[sorted(table, key=lambda column: {"source": 1, "settings": 2}.get(column, 0))]
