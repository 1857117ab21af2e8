import numpy as np
import pytest
from scipy.sparse import csr_array

import trustgraph as tg
from trustgraph.evaluation.config import EvaluationConfig
from trustgraph.evaluation.papers import rrmc_paper, solvers, uptrust_paper
from trustgraph.evaluation.papers.datasets import read_datasets
from trustgraph.evaluation.papers.matrices import extract_top_degree_subgraph, generate_synthetic_problem


def compute_relative_rmse(method, problem):
    return problem.compute_metrics(*method(problem.observed, problem.rank))["relative_rmse"]


@pytest.mark.parametrize("method", [solvers.solve_svp, solvers.solve_svt, solvers.solve_rpca, solvers.solve_optspace])
def test_each_solver_recovers_a_clean_matrix(method):
    assert compute_relative_rmse(method, generate_synthetic_problem(500, noise=0)) < 0.005


def test_svd_recovers_fully_observed_matrix():
    matrix = np.random.default_rng(0).normal(size=(30, 3)) @ np.random.default_rng(1).normal(size=(3, 20))
    left, right = solvers.solve_svd(csr_array(matrix), 3)
    assert left @ right.T == pytest.approx(matrix)


@pytest.mark.parametrize("method", [solvers.solve_rpca, tg.complete])
def test_robust_methods_recover_matrix_with_outliers(method):
    assert compute_relative_rmse(method, generate_synthetic_problem(500, noise=0, outliers=0.05)) < 0.005


def test_rrmc_has_the_lowest_error_under_gross_outliers_but_not_under_noise_alone():
    for outliers, is_rrmc_best in ((0.1, True), (0, False)):
        problem = generate_synthetic_problem(500, outliers=outliers)
        errors = {name: compute_relative_rmse(method, problem) for name, method in rrmc_paper.METHODS.items()}
        assert (min(errors, key=errors.get) == "RRMC") == is_rrmc_best


def test_wikipedia_subgraph_size_matches_paper(public_data):
    matrix = extract_top_degree_subgraph(tg.Dataset(trust=public_data / "wiki-vote/Wiki-Vote.txt"), 2000)
    assert matrix.sum() == pytest.approx(rrmc_paper.LINKS["Wikipedia"], rel=0.001)


# From an independent implementation, at K = 30: MAE and RMSE over covered pairs, coverage and cold coverage.
EXPECTED = {
    ("FilmTrust", "folds"): [
        [0.6201, 0.8138, 0.920, 0.554],
        [0.7634, 1.0120, 0.184, 0.126],
        [0.7163, 0.9459, 0.261, 0.201],
        [0.6963, 0.9182, 0.289, 0.214],
        [0.6137, 0.8051, 0.903, 0.614],
        [0.6255, 0.8229, 0.953, 0.693],
        [0.6264, 0.8244, 0.955, 0.701],
    ],
    ("Epinions", "holdout"): [
        [0.8637, 1.1685, 0.419, 0.032],
        [0.8495, 1.1878, 0.236, 0.062],
        [0.8398, 1.1383, 0.552, 0.236],
        [0.8229, 1.1056, 0.699, 0.440],
        [0.8499, 1.1568, 0.460, 0.088],
        [0.8186, 1.1015, 0.764, 0.387],
        [0.8134, 1.0911, 0.821, 0.576],
    ],
}


@pytest.mark.parametrize(("name", "split"), EXPECTED)
def test_uptrust_table_matches_independent_implementation(public_data, name, split):
    data = read_datasets(public_data, {name: uptrust_paper.FILES[name]})[name]
    table = uptrust_paper.evaluate_methods(data, *uptrust_paper.THRESHOLDS[name], EvaluationConfig(split=split))
    actual = np.column_stack(
        [
            table.query("k == 30 and users == 'all'")[["covered_mae", "covered_rmse", "coverage"]],
            table.query("k == 30 and users == 'cold'")["coverage"],
        ]
    )
    assert actual == pytest.approx(np.array(EXPECTED[name, split]), abs=0.005)
