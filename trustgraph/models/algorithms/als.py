"""Implicit-feedback ALS (Hu, Koren and Volinsky, 2008). It models which edges exist, and ignores their values.

The target factors Y are stored in the basis where Y'Y + regularization I is the identity. A source's factors then
depend on its own edges alone, and its affinity for a target is the dot product of their factors.
"""

from typing import Any, NamedTuple

import numpy as np

from trustgraph.data.edges import Adjacency
from trustgraph.models.runtime.fork_safety import limit_to_one_thread
from trustgraph.models.runtime.jit import vector_kernel
from trustgraph.models.runtime.parallel import split_into_blocks

ROWS_PER_BLOCK = 2048  # factors are a model's largest arrays, so they are not copied whole


class AlsConfig(NamedTuple):
    """The hyperparameters of ALS."""

    rank: int
    regularization: float
    confidence: float  # an edge has the weight 1 + confidence, and every other pair 1
    iterations: int
    conjugate_gradient_steps: int = 4  # exact for a row with at most this many edges
    initial_scale: float = 0.1  # the standard deviation of the initial factors


class WarmStart(NamedTuple):
    """An earlier fit's factors, by the current target indices."""

    factors: np.ndarray  # zero for a new target
    is_stale: np.ndarray  # whether a target is new, or its degree has changed


def fit_factors(
    by_source: Adjacency, by_target: Adjacency, config: AlsConfig, seed: int = 0, warm_start: WarmStart | None = None
) -> np.ndarray:
    """Return the float32 factors of each target.

    With `warm_start`, only the stale targets are solved, once. A fit from random factors would change every affinity.
    """

    def whiten(factors: np.ndarray, basis: np.ndarray) -> np.ndarray:
        """Convert `factors`, whose true values are `factors @ basis.T`, in place. Return their new basis."""
        gram = basis @ _compute_gram(factors) @ basis.T + config.regularization * np.eye(config.rank)
        new_basis = np.linalg.inv(np.linalg.cholesky(gram)).T
        conversion = (basis.T @ new_basis).astype(np.float32)
        for rows in split_into_blocks(len(factors), ROWS_PER_BLOCK):
            factors[rows] = factors[rows] @ conversion
        return new_basis

    with limit_to_one_thread("blas"):  # for the same rounding on any number of cores
        if warm_start and warm_start.factors.shape[1] == config.rank and warm_start.factors.any():
            factors, stale = warm_start.factors.astype(np.float32), np.flatnonzero(warm_start.is_stale)
            # The whitening turned each eigenvalue e of Y'Y into e / (e + regularization).
            eigenvalues, rotation = np.linalg.eigh(_compute_gram(factors))
            target_basis = (rotation * np.sqrt(config.regularization / (1 - eigenvalues).clip(1e-6))).T
            whitened = factors.copy()
            basis = whiten(whitened, target_basis)
            source_factors = fold_in(by_source, whitened, config)
            basis = whiten(source_factors, basis)
            stale_factors = fold_in(by_target.take_rows(stale), source_factors, config)
            factors[stale], basis = stale_factors @ np.linalg.solve(target_basis, basis).T, target_basis
        else:
            factors = np.random.default_rng(seed).standard_normal((len(by_target.degrees), config.rank), np.float32)
            basis = config.initial_scale * np.eye(config.rank)
            for adjacency in (by_source, by_target) * config.iterations:
                basis = whiten(factors, basis)
                factors = fold_in(adjacency, factors, config)
        whiten(factors, basis)
        return factors


def _compute_gram(factors: np.ndarray) -> np.ndarray:
    """Return Y'Y. Summing blocks in float64 bounds the rounding error."""
    blocks = (factors[rows] for rows in split_into_blocks(len(factors), ROWS_PER_BLOCK))
    return sum((block.T @ block for block in blocks), np.zeros((factors.shape[1],) * 2))


def fold_in(adjacency: Adjacency, target_factors: np.ndarray, config: AlsConfig) -> np.ndarray:
    """Return the factors of each row of `adjacency`, given the factors of its targets."""
    confidence, step_count = np.float32(config.confidence), config.conjugate_gradient_steps
    return _solve_normal_equations(adjacency.indptr, adjacency.indices, target_factors, confidence, step_count)


@vector_kernel
def dot_product(left: np.ndarray, right: np.ndarray) -> Any:
    """Return the float32 dot product of two vectors."""
    total = np.float32(0)
    for index in range(len(left)):
        total += left[index] * right[index]
    return total


@vector_kernel
def _add_scaled(total: np.ndarray, weight: np.float32, vector: np.ndarray) -> None:
    for index in range(len(total)):
        total[index] += weight * vector[index]


@vector_kernel
def _solve_normal_equations(
    indptr: np.ndarray, targets: np.ndarray, factors: np.ndarray, confidence: np.float32, step_count: int
) -> np.ndarray:
    """Solve (I + c sum(y y')) x = (1 + c) sum(y) for each row, where y are its targets' factors and c `confidence`."""
    rank = factors.shape[1]
    solutions = np.zeros((len(indptr) - 1, rank), np.float32)
    buffer = np.zeros((3, rank), np.float32)
    residual, direction, product = buffer[0], buffer[1], buffer[2]
    for row in range(len(solutions)):
        row_targets = targets[indptr[row] : indptr[row + 1]]
        for index in range(rank):
            residual[index] = direction[index] = 0
        for target in row_targets:
            _add_scaled(residual, np.float32(1) + confidence, factors[target])
        previous_squared_norm = np.float32(1)
        for _ in range(min(step_count, len(row_targets))):
            squared_norm = dot_product(residual, residual)
            if squared_norm < 1e-20:
                break
            for index in range(rank):
                product[index] = direction[index] = (
                    residual[index] + squared_norm / previous_squared_norm * direction[index]
                )
            for target in row_targets:
                _add_scaled(product, confidence * dot_product(factors[target], direction), factors[target])
            step_size = squared_norm / dot_product(direction, product)
            _add_scaled(solutions[row], step_size, direction)
            _add_scaled(residual, -step_size, product)
            previous_squared_norm = squared_norm
    return solutions


@vector_kernel
def compute_affinities(
    source_factors: np.ndarray, target_factors: np.ndarray, indptr: np.ndarray, targets: np.ndarray
) -> np.ndarray:
    """Return the dot product for each (source, target) of the CSR pairs `indptr, targets`; 0 for an UNKNOWN target."""
    affinities = np.zeros(len(targets), np.float32)
    for source in range(len(source_factors)):
        for pair in range(indptr[source], indptr[source + 1]):
            if targets[pair] >= 0:
                affinities[pair] = dot_product(source_factors[source], target_factors[targets[pair]])
    return affinities
