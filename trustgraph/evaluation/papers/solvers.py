"""The five baselines of the RRMC paper. Each returns the factors `left, right`, as `tg.complete` does.

`observed` contains the observed cells M, and p is their fraction of the matrix. Every iterate is low rank plus sparse,
so each iteration takes a warm-started subspace step instead of a dense SVD.
"""

import math

import numpy as np
from scipy import linalg, sparse
from scipy.sparse.linalg import svds

from trustgraph.models.rrmc.solver import compute_cell_values

Factors = tuple[np.ndarray, np.ndarray]

MAX_ITERATIONS = 200
TOLERANCE = 1e-4
OVERSAMPLING = 4  # singular vectors tracked beyond the rank, so that the leading ones converge faster


def solve_svd(observed: sparse.csr_array, rank: int) -> Factors:
    """The best rank-k approximation of M with zeros in the missing cells."""
    left, values, right = svds(observed, rank, v0=np.ones(min(observed.shape)))
    return left * values, np.ascontiguousarray(right.T)


def solve_svp(observed: sparse.csr_array, rank: int) -> Factors:
    """Singular value projection (Jain, Meka and Dhillon, 2010).

    X = the best rank-k approximation of X + step (M - X),  step = 3 / 4p, halved if the error rises
    """
    left, right = _initialize_factors(observed, rank)
    residual, step = observed, 0.75 / _compute_observed_fraction(observed)
    for _ in range(MAX_ITERATIONS):
        new_left, values, new_right = _run_subspace_iteration(step * residual, left, right, right)
        new_residual = _compute_residual(observed, new_left * values, new_right)
        improvement = 1 - _compute_frobenius_norm(new_residual) / _compute_frobenius_norm(residual)
        if improvement < 0:
            step /= 2
        else:
            left, right, residual = new_left * values, new_right, new_residual
        if abs(improvement) < TOLERANCE or _compute_frobenius_norm(residual) < TOLERANCE * _compute_frobenius_norm(
            observed
        ):
            break
    return left, right


def solve_svt(observed: sparse.csr_array, rank: int) -> Factors:
    """Singular value thresholding (Cai, Candes and Shen, 2010).

        X = Y with tau = 5 sqrt(m n) subtracted from each singular value;  Y = Y + step (M - X),  step = 1.2 / p

    Run to convergence it overfits the noise, so it stops before X would exceed `rank`.
    """
    tau, step = 5 * math.sqrt(math.prod(observed.shape)), 1.2 / _compute_observed_fraction(observed)
    zero_factors = left, right = _initialize_factors(observed, rank + OVERSAMPLING)
    dual, basis = observed * (tau / _compute_spectral_norm(observed)), right
    for _ in range(MAX_ITERATIONS):
        for _ in range(2):
            vectors, values, basis = _run_subspace_iteration(dual, *zero_factors, basis)
        if values[rank] > tau:
            break
        left, right = vectors * np.maximum(values - tau, 0), basis
        residual = _compute_residual(observed, left, right)
        if _compute_frobenius_norm(residual) < TOLERANCE * _compute_frobenius_norm(observed):
            break
        dual = _replace_values(observed, dual.data + step * residual.data)
    return left, right


def solve_rpca(observed: sparse.csr_array, rank: int) -> Factors:
    """Robust PCA (Wright et al., 2009) with missing cells: the minimum trace norm of X + lambda |M - X|.

    Solved by inexact ALM, with lambda = 1 / sqrt(p n) and at most `rank` + OVERSAMPLING singular vectors:

        S = clip(M - X + L/mu, -lambda/mu, lambda/mu)
        X = X + S with 1/mu subtracted from each singular value
    """
    weight = 1 / math.sqrt(_compute_observed_fraction(observed) * max(observed.shape))
    left, right = _initialize_factors(observed, rank + OVERSAMPLING)
    threshold, growth = _compute_spectral_norm(observed), 1.05  # 1/mu, and mu's growth factor per iteration
    residual, multipliers = observed.data, np.zeros(observed.nnz)
    for _ in range(MAX_ITERATIONS):
        correction = np.clip(residual + multipliers, -weight * threshold, weight * threshold)
        vectors, values, right = _run_subspace_iteration(_replace_values(observed, correction), left, right, right)
        left = vectors * np.maximum(values - threshold, 0)
        previous, residual = residual, _compute_residual(observed, left, right).data
        new_multipliers = correction - (previous - residual)
        if linalg.norm(new_multipliers - multipliers) < TOLERANCE * _compute_frobenius_norm(observed):
            break
        multipliers, threshold = new_multipliers / growth, threshold / growth
    return left, right


def solve_optspace(observed: sparse.csr_array, rank: int) -> Factors:
    """OptSpace (Keshavan, Montanari and Oh, 2010), with its authors' 50 iterations.

    Start from the SVD of M without the rows and columns that have twice the mean number of cells. Then
    descend on the subspaces U and V of |M - U S V'|^2, where S is always the least-squares solution.
    """
    rows, columns = observed.tocoo().coords
    is_untrimmed = [
        np.bincount(axis_values)[axis_values] <= 2 * observed.nnz / n
        for axis_values, n in zip((rows, columns), observed.shape, strict=True)
    ]
    u, v = solve_svd(_replace_values(observed, observed.data * is_untrimmed[0] * is_untrimmed[1]), rank)
    for _ in range(50):
        u, v = (np.ascontiguousarray(linalg.qr(axis_values, mode="economic")[0]) for axis_values in (u, v))
        core = _solve_core_matrix(observed, u, v)
        left, right = u @ core, v
        residual = _compute_residual(observed, left, right)
        if _compute_frobenius_norm(residual) < TOLERANCE * _compute_frobenius_norm(observed):
            break
        u_direction, v_direction = residual @ (v @ core.T), residual.T @ left
        change = compute_cell_values(np.hstack([u_direction @ core, left]), np.hstack([v, v_direction]), rows, columns)
        step = (residual.data @ change) / (change @ change)  # optimal to first order
        u, v = u + step * u_direction, v + step * v_direction
    return left, right


def _solve_core_matrix(observed: sparse.csr_array, u: np.ndarray, v: np.ndarray) -> np.ndarray:
    """The k x k matrix S with the least |M - U S V'|^2, from its k^2 normal equations."""
    k = u.shape[1]
    u_pairs, v_pairs = (np.einsum("ia,ib->iab", side, side).reshape(-1, k * k) for side in (u, v))
    normal = u_pairs.T @ (_replace_values(observed, np.ones(observed.nnz)) @ v_pairs)
    normal = normal.reshape(k, k, k, k).transpose(0, 2, 1, 3).reshape(k * k, k * k)
    return linalg.lstsq(normal, (u.T @ (observed @ v)).ravel())[0].reshape(k, k)


def _run_subspace_iteration(
    observed: sparse.csr_array, left: np.ndarray, right: np.ndarray, basis: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """U, s, V of `left @ right.T + cells`, by one subspace step from the right vectors `basis`."""
    span = linalg.qr(left @ (right.T @ basis) + observed @ basis, mode="economic")[0]
    v, values, rotation = linalg.svd(right @ (left.T @ span) + observed.T @ span, full_matrices=False)
    return span @ rotation.T, values, np.ascontiguousarray(v)


def _initialize_factors(observed: sparse.csr_array, factor_count: int) -> Factors:
    """X = 0, with M's leading right vectors as the start of the subspace steps."""
    return np.zeros((observed.shape[0], factor_count)), solve_svd(observed, factor_count)[1]


def _replace_values(observed: sparse.csr_array, values: np.ndarray) -> sparse.csr_array:
    return sparse.csr_array((values, observed.indices, observed.indptr), shape=observed.shape)


def _compute_residual(observed: sparse.csr_array, left: np.ndarray, right: np.ndarray) -> sparse.csr_array:
    return _replace_values(observed, observed.data - compute_cell_values(left, right, *observed.tocoo().coords))


def _compute_observed_fraction(observed: sparse.csr_array) -> float:
    return observed.nnz / math.prod(observed.shape)


def _compute_frobenius_norm(observed: sparse.csr_array) -> float:
    return float(np.linalg.norm(observed.data))


def _compute_spectral_norm(observed: sparse.csr_array) -> float:
    return float(np.linalg.norm(solve_svd(observed, 1)[0]))
