"""The experiments of the RRMC paper."""

from collections.abc import Callable, Iterator
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from trustgraph.evaluation.cross_validation import MetricRow, summarize_folds
from trustgraph.evaluation.papers import solvers
from trustgraph.evaluation.papers.datasets import read_datasets
from trustgraph.evaluation.papers.matrices import (
    CompletionProblem,
    extract_top_degree_subgraph,
    generate_synthetic_problem,
    mask_trust_matrix,
)
from trustgraph.evaluation.reporting import charts
from trustgraph.evaluation.reporting.report import ReportSection
from trustgraph.models.rrmc.solver import complete
from trustgraph.progress import track
from trustgraph.settings import validate_integer

CITATION = 'Huang et al., "Social Trust Prediction Using Rank-k Matrix Recovery", IJCAI 2013.'
FILES = {
    "Epinions": {"trust": "epinions/trust.txt"},
    "Wikipedia": {"trust": "wiki-vote/Wiki-Vote.txt"},
    "Slashdot": {"trust": "slashdot/soc-Slashdot0902.txt"},
}
METHODS: dict[str, Callable[..., solvers.Factors]] = {
    "RRMC": complete,
    "SVD": solvers.solve_svd,
    "OptSpace": solvers.solve_optspace,
    "SVP": solvers.solve_svp,
    "SVT": solvers.solve_svt,
    "RPCA": solvers.solve_rpca,
    "All zero": lambda cells, rank: (np.zeros((cells.shape[0], 1)), np.zeros((cells.shape[1], 1))),
}
SIZE, QUICK_SIZE = 2000, 200

# From the paper: the best rank, Table 1, and Table 2 as MAE in percent and RMSE, in the order of METHODS.
RANKS = {"Epinions": 5, "Wikipedia": 10, "Slashdot": 10}
LINKS = {"Epinions": 149_146, "Wikipedia": 81_232, "Slashdot": 74_561}
PUBLISHED_ERRORS = {
    "Epinions": [(1.74, 0.93), (2.14, 1.02), (1.86, 0.98), (1.89, 1.01), (1.92, 1.03), (1.78, 0.96)],
    "Wikipedia": [(1.56, 0.81), (1.87, 0.92), (1.81, 0.87), (1.74, 0.89), (1.73, 0.88), (1.61, 0.83)],
    "Slashdot": [(1.05, 0.69), (1.27, 0.83), (1.18, 0.78), (1.13, 0.76), (1.11, 0.74), (1.09, 0.71)],
}
PARAMETERS: dict[str, list[Any]] = {
    "rank": [2, 5, 10, 15, 20],
    "rho": [1.01, 1.03, 1.05, 1.1],
    "mu": [0.01, 0.1, 1, 10],
}


def reproduce(directory: Path, runs: int, quick: bool = False) -> Iterator[ReportSection]:
    """Yield a section for each experiment, with `runs` random masks per trust graph. `quick` uses smaller matrices."""
    runs, size = validate_integer("runs", runs), QUICK_SIZE if quick else SIZE
    graphs = {name: extract_top_degree_subgraph(data, size) for name, data in read_datasets(directory, FILES).items()}
    yield _build_synthetic_section("size", [size * step // 2 for step in range(1, 6)], size)
    yield _build_synthetic_section("noise", [0.05, 0.1, 0.15, 0.2, 0.25], size)
    yield _build_synthetic_section("outliers", [0.01, 0.05, 0.1, 0.2, 0.3], size)
    yield _build_subgraph_section(graphs)
    for name, matrix in graphs.items():
        yield _build_trust_graph_section(name, matrix, runs)
    problems = {name: mask_trust_matrix(matrix, RANKS[name]) for name, matrix in graphs.items()}
    problems["Synthetic, 10% outliers"] = generate_synthetic_problem(size, outliers=0.1)
    for parameter in PARAMETERS:
        yield _build_sensitivity_section(parameter, problems)


def _compare_methods(problem: CompletionProblem) -> list[MetricRow]:
    return [
        {"method": name} | problem.compute_metrics(*method(problem.observed, problem.rank))
        for name, method in METHODS.items()
    ]


def _build_synthetic_section(parameter: str, values: list[Any], size: int) -> ReportSection:
    rows = []
    with track(f"Varying the {parameter} of a synthetic matrix", len(values)) as advance:
        for value in values:
            problem = generate_synthetic_problem(**{"size": size, parameter: value})
            rows += [{parameter: value} | row for row in _compare_methods(problem)]
            advance(1)
    table = pd.DataFrame(rows)
    errors = table.pivot(index=parameter, columns="method", values="relative_rmse")[list(METHODS)]
    win_count = (errors.idxmin(axis=1) == "RRMC").sum()
    description = f"The relative RMSE on hidden cells. RRMC has the lowest in {win_count} of {len(values)} cases."
    chart = cache(partial(charts.draw_line_chart, table, parameter, "method", ["relative_rmse"], log_axes="y"))
    summary_table = errors.assign(lowest=errors.idxmin(axis=1)).reset_index().rename_axis(columns=None)
    return ReportSection(
        f"synthetic-{parameter}", f"A synthetic matrix of rank 2: {parameter}", description, table, chart, summary_table
    )


def _build_subgraph_section(graphs: dict[str, np.ndarray]) -> ReportSection:
    rows = [
        {"graph": name, "users": len(matrix), "links": matrix.sum(), "paper_links": LINKS[name]}
        for name, matrix in graphs.items()
    ]
    description = f"The links among the users of highest degree. The paper takes {SIZE} users (its Table 1)."
    return ReportSection("subsets", "The trust graphs", description, pd.DataFrame(rows))


def _build_trust_graph_section(name: str, matrix: np.ndarray, runs: int) -> ReportSection:
    rows = []
    with track(f"Completing {name}", runs) as advance:
        for seed in range(runs):
            rows += _compare_methods(mask_trust_matrix(matrix, RANKS[name], seed))
            advance(1)
    table = summarize_folds(rows, ["method"]).join(
        pd.DataFrame(PUBLISHED_ERRORS[name], columns=["paper_mae_percent", "paper_rmse"])
    )
    metric_values = table.set_index("method").round(4)[::-1]  # reversed, so that "All zero" wins a tie
    description = (
        f"{len(matrix)} users (the paper has {SIZE}), rank {RANKS[name]}, runs: {runs}. "
        f"The best MAE is from {metric_values['mae_percent'].idxmin()}, the best RMSE from "
        f"{metric_values['relative_rmse'].idxmin()} and the best AUC from {metric_values['auc'].idxmax()}."
    )
    chart = cache(partial(charts.draw_dot_plot, table, "method", None, ["mae_percent", "relative_rmse", "auc"]))
    return ReportSection(name.lower(), f"{name} (the paper's Table 2)", description, table, chart)


def _build_sensitivity_section(parameter: str, problems: dict[str, CompletionProblem]) -> ReportSection:
    rows = []
    with track(f"Varying RRMC's {parameter}", len(problems) * len(PARAMETERS[parameter])) as advance:
        for name, problem in problems.items():
            for value in PARAMETERS[parameter]:
                errors: list[float] = []
                options = {"rank": problem.rank, parameter: value}
                metric_values = problem.compute_metrics(*complete(problem.observed, on_round=errors.append, **options))
                rows.append({"matrix": name, parameter: value} | metric_values | {"rounds": len(errors)})
                advance(1)
    table = pd.DataFrame(rows)
    log_axes = "x" if parameter == "mu" else ""
    chart = cache(partial(charts.draw_line_chart, table, parameter, "matrix", ["relative_rmse", "rounds"], log_axes))
    description = "One run each, with the other parameters at their defaults (the paper's Figure 3)."
    return ReportSection(f"sensitivity-{parameter}", f"RRMC's sensitivity to {parameter}", description, table, chart)
