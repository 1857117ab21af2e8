"""The UpTrust paper's whole Epinions sweep, against single folds of Cornac's UserKNN."""

from collections.abc import Iterator

import pandas as pd

from benchmarks.harness import load_benchmark_data, measure_seconds, run_isolated
from benchmarks.peers import measure_cornac_fold
from trustgraph.data.synthetic import generate_demo_dataset
from trustgraph.evaluation.config import EvaluationConfig
from trustgraph.evaluation.papers.uptrust_paper import THRESHOLDS, evaluate_methods


def measure_sweep_seconds() -> float:
    data = load_benchmark_data("epinions")
    evaluate_methods(
        generate_demo_dataset(), *THRESHOLDS["Epinions"], EvaluationConfig(folds=2)
    )  # compiles the kernels
    return measure_seconds(lambda: evaluate_methods(data, *THRESHOLDS["Epinions"], EvaluationConfig()))


def generate_tables() -> Iterator[tuple[str, pd.DataFrame]]:
    sweep_run, cornac = run_isolated(measure_sweep_seconds), measure_cornac_fold("epinions")
    rows = [
        ("Seconds for the sweep", sweep_run.result),
        ("Seconds for one fold of Cornac's UserKNN at one K", cornac.seconds),
        ("The sweep, in Cornac folds", sweep_run.result / cornac.seconds),
        ("Peak MB of the sweep", sweep_run.peak_mb),
    ]
    title = "Epinions: 7 methods, 10 values of K, 5 folds"
    yield title, pd.DataFrame(rows, columns=["measure", "value"])
