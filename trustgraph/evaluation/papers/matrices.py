"""The matrix completion problems of the RRMC paper."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from trustgraph.data.dataset import Dataset
from trustgraph.evaluation import metrics
from trustgraph.models.rrmc.solver import compute_cell_values

OBSERVED_FRACTION = 0.1
MAX_OUTLIER_ERROR = 10  # in standard deviations


class CompletionProblem(NamedTuple):
    observed: sparse.csr_array
    rank: int
    test_cells: tuple[np.ndarray, ...]  # their row indices and column indices
    test_values: np.ndarray  # booleans for a trust graph

    def compute_metrics(self, left: np.ndarray, right: np.ndarray) -> dict[str, float]:
        """Evaluate `left @ right.T`. Relative RMSE is the RMSE divided by the test values' standard deviation."""
        completed = compute_cell_values(np.ascontiguousarray(left), np.ascontiguousarray(right), *self.test_cells)
        errors = metrics.compute_errors(completed - self.test_values)
        metric_values = {"mae_percent": 100 * errors["mae"], "relative_rmse": errors["rmse"] / self.test_values.std()}
        return metric_values | (
            {"auc": metrics.compute_auc(self.test_values, completed)} if self.test_values.dtype == bool else {}
        )


def generate_synthetic_problem(size: int, noise: float = 0.1, outliers: float = 0, rank: int = 2) -> CompletionProblem:
    """Generate a random `size` x `size` matrix of `rank`, with equally many observed and test cells.

    Observed cells get Gaussian noise with standard deviation `noise`, and the fraction `outliers` gets a gross error.
    """
    rng = np.random.default_rng(0)
    left, right = rng.standard_normal((2, size, rank)) / rank**0.25  # so that a cell's standard deviation is 1
    sampled_cells = rng.choice(size * size, (2, round(OBSERVED_FRACTION * size * size)), replace=False)
    observed_cells, test_cells = (np.divmod(cells.astype(np.int32), size) for cells in sampled_cells)
    values = compute_cell_values(left, right, *observed_cells) + rng.normal(0, noise, len(observed_cells[0]))
    values += (rng.random(len(values)) < outliers) * rng.uniform(-MAX_OUTLIER_ERROR, MAX_OUTLIER_ERROR, len(values))
    return CompletionProblem(
        sparse.csr_array((values, observed_cells), (size, size)),
        rank,
        test_cells,
        compute_cell_values(left, right, *test_cells),
    )


def extract_top_degree_subgraph(data: Dataset, size: int) -> np.ndarray:
    """Return the boolean trust matrix of the `size` users of highest degree."""
    top_users = np.argsort(-(data.by_truster.degrees + data.by_trustee.degrees), kind="stable")[:size]
    return (data.trust_matrix()[0][top_users][:, top_users] > 0).toarray()


def mask_trust_matrix(matrix: np.ndarray, rank: int, seed: int = 0) -> CompletionProblem:
    """Observe a random OBSERVED_FRACTION of the cells of `matrix`, and use all the others as test cells."""
    is_observed = np.random.default_rng(seed).random(matrix.shape) < OBSERVED_FRACTION
    observed = sparse.csr_array((matrix[is_observed].astype(float), np.nonzero(is_observed)), matrix.shape)
    return CompletionProblem(
        observed, rank, tuple(indices.astype(np.int32) for indices in np.nonzero(~is_observed)), matrix[~is_observed]
    )
