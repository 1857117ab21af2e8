"""The experiments of the UpTrust paper."""

from collections.abc import Iterator
from functools import cache, partial
from pathlib import Path

import pandas as pd

from trustgraph.data.dataset import Dataset
from trustgraph.evaluation.config import EvaluationConfig, Split
from trustgraph.evaluation.cross_validation import MetricRow, run_folds, summarize_folds
from trustgraph.evaluation.papers.datasets import read_datasets
from trustgraph.evaluation.reporting import charts
from trustgraph.evaluation.reporting.report import ReportSection
from trustgraph.evaluation.splits import Fold
from trustgraph.evaluation.tasks import evaluate_each_k
from trustgraph.models.knn.model import KNN, PearsonKNN, TrustKNN
from trustgraph.models.rewiring import rewire
from trustgraph.settings import Settings

CITATION = (
    'Liang, Ma and Yuan, "Reconstructing Trust Matrix to Improve Prediction Accuracy and Solve Cold User '
    'Problem in Recommender Systems".'
)
FILES = {
    "FilmTrust": {"ratings": "filmtrust/ratings.txt", "trust": "filmtrust/trust.txt"},
    "Epinions": {"ratings": "epinions/ratings.txt", "trust": "epinions/trust.txt"},
}
THRESHOLDS = {"FilmTrust": (0.2, 0.3), "Epinions": (0.1, 0.3)}  # alpha and beta
K_VALUES = range(5, 51, 5)
PEARSON = "Pearson"
TRUST = ["Trust 1", "Trust 2", "Trust 3"]
UPTRUST = ["UpTrust 1", "UpTrust 2", "UpTrust 3"]

# The paper states no values for its figures, only rankings. Each claim is (user group, winners, losers).
CLAIMS = {
    "FilmTrust": {
        "UpTrust 1 is the best method": ("all", UPTRUST[:1], [PEARSON, *TRUST, *UPTRUST[1:]]),
        "Every UpTrust d beats Pearson and Trust d": ("all", UPTRUST, [PEARSON, *TRUST]),
        "Pearson beats Trust d": ("all", [PEARSON], TRUST),
        "Trust 3 beats Trust 2": ("all", ["Trust 3"], ["Trust 2"]),
        "Trust 2 beats Trust 1": ("all", ["Trust 2"], ["Trust 1"]),
        "UpTrust 1 beats Pearson for cold users": ("cold", UPTRUST[:1], [PEARSON]),
    },
    "Epinions": {
        "UpTrust 3 is the best method": ("all", UPTRUST[2:], [PEARSON, *TRUST, *UPTRUST[:2]]),
        "Every UpTrust d beats Pearson and Trust d": ("all", UPTRUST, [PEARSON, *TRUST]),
        "Pearson beats Trust d": ("all", [PEARSON], TRUST),
        "Trust 1 is the best of Trust d": ("all", TRUST[:1], TRUST[1:]),
    },
}
COLD_COVERAGE = {PEARSON: 0.4357, "UpTrust 1": 0.5880}  # the paper's Table 1, on FilmTrust
_ERROR_METRICS = ["covered_mae", "covered_rmse"]


def evaluate_methods(data: Dataset, alpha: float, beta: float, config: EvaluationConfig) -> pd.DataFrame:
    """Return the metrics of the seven methods for each K and group of users."""
    rows = run_folds("Trying seven methods at ten values of K", _evaluate_methods_on_fold, (alpha, beta), data, config)
    return summarize_folds(rows, ["method", "k", "users"])


def _evaluate_methods_on_fold(thresholds: tuple[float, float], fold: Fold) -> Iterator[MetricRow]:
    def evaluate_method(method: str, model: KNN, data: Dataset) -> list[MetricRow]:
        return [{"method": method} | row for row in evaluate_each_k(model.fit(data), fold, K_VALUES)]

    yield from evaluate_method(PEARSON, PearsonKNN(), fold.train)
    rewired = rewire(fold.train, *thresholds, min_shared=2, max_similar=None)
    for methods, data in ((TRUST, fold.train), (UPTRUST, rewired)):
        for depth, method in enumerate(methods, 1):
            yield from evaluate_method(method, TrustKNN(depth=depth), data)


def reproduce(directory: Path, quick: bool = False) -> Iterator[ReportSection]:
    """Yield a section for each figure and table of the paper. `quick` uses only the first fold."""
    config = EvaluationConfig(split=Split.holdout if quick else Split.folds)
    for name, data in read_datasets(directory, FILES).items():
        table = evaluate_methods(data, *THRESHOLDS[name], config)
        yield _build_figure_section(f"{name}: all users", name.lower(), table[table["users"] == "all"])
        cold = table[table["users"] == "cold"]
        yield _build_figure_section(f"{name}: cold users", f"{name.lower()}-cold", cold)
        if name == "FilmTrust":
            yield _build_cold_coverage_section(cold)
        yield _build_claims_section(name, table)


def _build_figure_section(title: str, name: str, table: pd.DataFrame) -> ReportSection:
    description = (
        f"The table shows K = {Settings.k}. As in the paper, the charted errors are over the pairs that a "
        "method covers, so each method is evaluated on different pairs; mae and rmse are over all pairs."
    )
    summary_table = table[table["k"] == Settings.k].drop(columns=["k", "users", "tested"])
    return ReportSection(
        name,
        title,
        description,
        table,
        cache(partial(charts.draw_line_chart, table, "k", "method", _ERROR_METRICS)),
        summary_table,
    )


def _build_cold_coverage_section(cold: pd.DataFrame) -> ReportSection:
    measured_coverage = cold.groupby("method")["coverage"].first()
    rows = [
        {"method": method, "ours": measured_coverage[method], "paper": coverage}
        for method, coverage in COLD_COVERAGE.items()
    ]
    description = (
        "The fraction of cold users' ratings that can be predicted (the paper's Table 1). It is independent of K."
    )
    return ReportSection(
        "filmtrust-cold-coverage", "FilmTrust: coverage of cold users", description, pd.DataFrame(rows)
    )


def _build_claims_section(name: str, table: pd.DataFrame) -> ReportSection:
    rows = []
    for claim, (users, winners, losers) in CLAIMS[name].items():
        errors = table[table["users"] == users].pivot(index="k", columns="method", values=_ERROR_METRICS)
        row: MetricRow = {"the paper says": claim}
        for metric in _ERROR_METRICS:
            is_confirmed = errors[metric][winners].max(axis=1) < errors[metric][losers].min(axis=1)
            row[f"by {metric}"] = f"at {is_confirmed.sum()} of {len(is_confirmed)} K"
        rows.append(row)
    description = "How often our results confirm each claim. The paper's text gives no values for its curves."
    return ReportSection(f"{name.lower()}-claims", f"{name}: the paper's claims", description, pd.DataFrame(rows))
