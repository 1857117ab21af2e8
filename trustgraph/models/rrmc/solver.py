"""Robust rank-k matrix completion (Huang, Nie, Huang, Lei and Ding, IJCAI 2013), as low rank plus sparse."""

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike
from scipy import linalg, sparse

from trustgraph.data.edges import Adjacency
from trustgraph.errors import InputError
from trustgraph.models.runtime.jit import UnsignedIndex, kernel, vector_kernel
from trustgraph.models.runtime.prefetch import PREFETCH_DISTANCE, prefetch_vector
from trustgraph.settings import is_number, validate_integer

INITIAL_THRESHOLD_FACTOR = 5  # times the median absolute cell, divided by the observed fraction


def complete(
    observed: sparse.sparray | sparse.spmatrix, rank: int, *, weights: ArrayLike | None = None,
    rho: float = 1.05, mu: float | None = None, rounds: int = 500, tolerance: float = 1e-4, steps: int = 1,
    seed: int = 0, on_round: Callable[[float], object] | None = None,
) -> tuple[np.ndarray, np.ndarray]:  # fmt: skip
    """Find a matrix of the given rank with a small l1 error on the observed cells.

    The paper's Algorithm 1 reduces to this, where S and L are zero outside the observed cells of M:

        S = clip(M - Y + L/mu, -weights/mu, weights/mu)    so that X + L/mu = Y + S     (6), (12)
        Y = the best rank-k approximation of Y + S                                      (14)
        L = L + mu (X - Y);  mu = rho mu                                                (15)

    Args:
        observed: The sparse matrix M. A stored zero is an observed zero.
        rank: The rank of the result.
        weights: The weight of each cell's error, in the order of `observed.tocoo().data`. By default, 1.
        rho: The factor by which the penalty `mu` grows per iteration.
        mu: The initial penalty. By default it is derived from the median cell and the median weight.
        rounds: The maximum number of iterations.
        tolerance: The relative size of X - Y, and of the change in the error, at which to stop.
        steps: Subspace iterations per round. Many of them give the exact truncated SVD.
        seed: The random seed of the initial subspace.
        on_round: Called with the weighted l1 error after each iteration.

    Returns:
        The factors `left, right`. The completed matrix is `left @ right.T`.

    Raises:
        InputError: `observed` is not a sparse matrix, is empty, or has a duplicate or non-finite cell, or another
            argument is out of range.
    """
    cells, cell_weights = _validate_cells(observed, weights)
    rank = validate_integer("rank", rank, maximum=min(cells.shape))
    rounds, steps = validate_integer("rounds", rounds), validate_integer("steps", steps)
    rho, tolerance = _validate_number("rho", rho, minimum=1), _validate_number("tolerance", tolerance, minimum=0)
    random = np.random.default_rng(validate_integer("seed", seed, minimum=0))
    left, right = np.zeros((cells.shape[0], rank)), np.zeros((cells.shape[1], rank))
    value_scale = np.abs(cells.data).max()
    if not value_scale:
        return left, right

    cells.data /= value_scale  # so that no square overflows or underflows
    if mu is None:
        threshold, weight_scale = _compute_initial_threshold(cells), float(np.median(cell_weights))
    else:  # an explicit mu is in the unit of the weights
        threshold, weight_scale = 1 / (_validate_number("mu", mu, minimum=1e-300) * value_scale), 1.0
    m, cell_weights = Adjacency.from_csr(cells), cell_weights.astype(float) / weight_scale
    s = m._replace(values=np.clip(m.values, -threshold * cell_weights, threshold * cell_weights))
    new_left, new_right = np.empty_like(left), np.empty_like(right)  # reused, to avoid page faults
    y, new_y, multipliers = np.zeros((3, cells.nnz))  # on the observed cells; `multipliers` is L/mu
    basis, error = random.standard_normal((len(left), rank)), math.inf
    for _ in range(rounds):
        for _ in range(steps):
            np.matmul(right, left.T @ basis, out=new_right)
            _add_transposed_product(s, basis, new_right)
            _orthonormalize(new_right)
            basis = np.matmul(left, right.T @ new_right, out=new_left)
            _add_product(s, new_right, basis, new_y)
        previous_error, threshold = error, threshold / rho
        gap, error, y_norm = _update_multipliers(
            m.values, cell_weights, s.values, y, new_y, multipliers, threshold, rho
        )
        (left, new_left), (right, new_right), (y, new_y) = (new_left, left), (new_right, right), (new_y, y)
        if on_round:
            on_round(error * value_scale * weight_scale)
        if gap < tolerance * y_norm and abs(previous_error - error) < tolerance * y_norm:
            break
    return left * value_scale, right


@vector_kernel
def _add_transposed_product(s: Adjacency, left: np.ndarray, right: np.ndarray) -> None:
    """Compute right += S' left."""
    indptr, columns, values = s
    for row in range(len(left)):
        for cell in range(indptr[row], indptr[row + 1]):
            prefetch_vector(right, columns[min(cell + PREFETCH_DISTANCE, len(columns) - 1)])
            column, value = UnsignedIndex(columns[cell]), values[cell]
            for factor in range(left.shape[1]):
                right[column, factor] += value * left[row, factor]


@vector_kernel
def _add_product(s: Adjacency, right: np.ndarray, left: np.ndarray, y: np.ndarray) -> None:
    """Compute left += S right, and then y = left right' on the cells of S while the row's factors are cached."""
    indptr, columns, values = s
    for row in range(len(left)):
        for cell in range(indptr[row], indptr[row + 1]):
            prefetch_vector(right, columns[min(cell + PREFETCH_DISTANCE, len(columns) - 1)])
            column, value = UnsignedIndex(columns[cell]), values[cell]
            for factor in range(left.shape[1]):
                left[row, factor] += value * right[column, factor]
        for cell in range(indptr[row], indptr[row + 1]):
            column, total = UnsignedIndex(columns[cell]), 0.0
            for factor in range(left.shape[1]):
                total += left[row, factor] * right[column, factor]
            y[cell] = total


@kernel
def _update_multipliers(
    m: np.ndarray, weights: np.ndarray, s: np.ndarray, y: np.ndarray, new_y: np.ndarray, multipliers: np.ndarray,
    threshold: float, rho: float,
) -> tuple[float, float, float]:  # fmt: skip
    """Update L/mu by (15), and S for the new `threshold`. Return sum|X - Y|, the l1 error, and sum|Y|."""
    gap = error = y_norm = 0.0
    for cell in range(len(m)):
        truncation_error, residual = y[cell] + s[cell] - new_y[cell], m[cell] - new_y[cell]
        gap += abs(truncation_error - multipliers[cell])
        error += weights[cell] * abs(residual)
        y_norm += abs(new_y[cell])
        multipliers[cell], limit = truncation_error / rho, threshold * weights[cell]
        s[cell] = min(max(residual + multipliers[cell], -limit), limit)
    return gap, error, y_norm


def _orthonormalize(matrix: np.ndarray) -> None:
    """Replace a tall `matrix` with the Q of its QR decomposition, using row blocks that fit the CPU cache (TSQR)."""
    blocks = np.array_split(matrix, max(len(matrix) // max(1024, 8 * matrix.shape[1]), 1))
    r_factors = []
    for block in blocks:
        block[:], r_factor = linalg.qr(block, mode="economic", check_finite=False)
        r_factors.append(r_factor)
    rotations = np.split(linalg.qr(np.vstack(r_factors), mode="economic")[0], len(blocks))
    for block, rotation in zip(blocks, rotations, strict=True):
        block @= rotation


@kernel
def compute_cell_values(left: np.ndarray, right: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """Return (left @ right.T)[rows, columns] without computing the whole product."""
    values = np.empty(len(rows))
    for cell in range(len(rows)):
        row_factors, column_factors, total = left[rows[cell]], right[columns[cell]], 0.0
        for factor in range(len(row_factors)):
            total += row_factors[factor] * column_factors[factor]
        values[cell] = total
    return values


def _compute_initial_threshold(cells: sparse.csr_array) -> float:
    """Return the initial 1/mu: large enough for Y to grow to the size of M, and too small to fit an outlier.

    An iteration moves Y by about the observed fraction of S. The standard choice, the spectral norm of M, has this
    size on clean data, but outliers inflate it.
    """
    median_size = float(np.median(np.abs(cells.data[cells.data != 0])))
    return INITIAL_THRESHOLD_FACTOR * median_size * math.prod(cells.shape) / cells.nnz


def _validate_number(parameter: str, value: float, minimum: float) -> float:
    if not is_number(value, minimum):
        raise InputError(f"{parameter} must be a finite number of at least {minimum}, got {value!r}.")
    return float(value)


def _validate_cells(
    observed: sparse.sparray | sparse.spmatrix, weights: ArrayLike | None
) -> tuple[sparse.csr_array, np.ndarray]:
    """Return a copy of the cells sorted by row and column, and their weights in that order."""
    if not sparse.issparse(observed) or observed.ndim != 2 or observed.dtype.kind not in "biuf":
        raise InputError(
            f"observed must be a two-dimensional SciPy sparse matrix of real numbers, got this "
            f"{type(observed).__name__}. Create one with scipy.sparse.coo_array((values, (rows, columns)))."
        )
    coo = observed.tocoo()
    if not coo.nnz:
        raise InputError("observed has no observed cell. Pass a matrix with at least one stored value.")
    weights = np.ones(coo.nnz) if weights is None else np.asarray(weights)
    if weights.shape != (coo.nnz,) or weights.dtype.kind not in "biuf":
        raise InputError(f"weights must contain one number for each of the {coo.nnz:,} observed cells.")
    order = np.argsort(coo.row.astype(np.int64) * coo.shape[1] + coo.col)
    rows, columns, values, weights = coo.row[order], coo.col[order], coo.data[order], weights[order]
    invalid_cells_by_message = {
        "is NaN or infinite. Omit the cells that are not observed": ~np.isfinite(values),
        "occurs twice. Keep one value for each cell": (np.diff(rows) == 0) & (np.diff(columns) == 0),
        "needs a finite weight above 0": ~(np.isfinite(weights) & (weights > 0)),
    }
    for message, is_invalid in invalid_cells_by_message.items():
        if is_invalid.any():
            raise InputError(f"The cell ({rows[is_invalid.argmax()]}, {columns[is_invalid.argmax()]}) {message}.")
    return sparse.csr_array((values.astype(float), (rows, columns)), shape=coo.shape), weights
