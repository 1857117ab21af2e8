"""Low-rank matrices to recover, for the tests and the benchmark."""

import numpy as np
from scipy import sparse


def generate_corrupted_matrix(size, observed_fraction, outlier_size=20, seed=0):
    """A rank-2 matrix, and a sample of its cells of which a tenth are outliers."""
    random = np.random.default_rng(seed)
    truth = random.normal(size=(size, 2)) @ random.normal(size=(2, size))
    cells = np.nonzero(random.random(truth.shape) < observed_fraction)
    errors = random.uniform(-outlier_size, outlier_size, len(cells[0])) * (random.random(len(cells[0])) < 0.1)
    return truth, sparse.coo_array((truth[cells] + errors, cells), shape=truth.shape)


def compute_relative_error(factors, truth):
    left, right = factors
    return np.linalg.norm(left @ right.T - truth) / np.linalg.norm(truth)
