import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

import trustgraph as tg
from tests.models.matrices import compute_relative_error, generate_corrupted_matrix


def run_dense_algorithm(m, weights, rank, mu, rho, rounds):
    """Algorithm 1 on dense arrays. A cell of weight 0 is not observed."""
    y, multipliers = np.zeros(m.shape), np.zeros(m.shape)
    for _ in range(rounds):
        v = y - multipliers / mu
        x = np.where(weights > 0, m + np.sign(v - m) * np.maximum(np.abs(v - m) - weights / mu, 0), v)
        f, s, g = np.linalg.svd(x + multipliers / mu)
        y = f[:, :rank] * s[:rank] @ g[:rank]
        multipliers, mu = multipliers + mu * (x - y), rho * mu
    return y


@pytest.mark.parametrize(("rank", "weighted"), [(1, False), (2, False), (2, True)])
def test_complete_equals_dense_algorithm_of_paper(rank, weighted):
    random = np.random.default_rng(rank)
    m = random.normal(size=(30, rank)) @ random.normal(size=(rank, 20)) + random.laplace(0, 0.1, (30, 20))
    m[0] = 0  # stored zeros are observed
    weights = (random.random(m.shape) < 0.6) * (random.uniform(0.5, 2, m.shape) if weighted else 1)
    cells = tuple(random.permutation(np.argwhere(weights)).T)
    observed = sparse.coo_array((m[cells], cells), shape=m.shape)
    settings = {"mu": 0.3, "rho": 1.1, "rounds": 15}
    factors = tg.complete(observed, rank, weights=weights[cells], tolerance=0, steps=60, **settings)
    assert compute_relative_error(factors, run_dense_algorithm(m, weights, rank, **settings)) < 1e-10


def test_defaults_recover_a_corrupted_matrix():
    truth, observed = generate_corrupted_matrix(2000, 0.1)
    assert compute_relative_error(tg.complete(observed, rank=2), truth) < 1e-3


@given(
    scale=st.sampled_from([1e-200, 1e-6, 1, 1e6, 1e200]),
    outlier_size=st.sampled_from([0, 10, 1e6]),
    seed=st.integers(0, 9),
)
def test_recovery_depends_on_neither_the_scale_nor_the_size_of_the_errors(scale, outlier_size, seed):
    truth, observed = generate_corrupted_matrix(120, 0.5, outlier_size, seed)
    left, right = tg.complete(observed * scale, rank=2)
    assert compute_relative_error((left / scale, right), truth) < 1e-3


def test_on_round_reports_error_and_larger_rho_converges_faster():
    _, observed = generate_corrupted_matrix(120, 0.5)
    slow, fast = [], []
    left, right = tg.complete(observed, 2, rho=1.02, on_round=slow.append)
    tg.complete(observed, 2, rho=1.2, on_round=fast.append)
    assert len(fast) < len(slow) < 500
    assert slow[-1] == pytest.approx(np.abs((left @ right.T)[observed.coords] - observed.data).sum())


def test_complete_accepts_integer_csr_matrix_without_modifying_it():
    ones = sparse.csr_matrix(np.ones((4, 3), int))
    assert compute_relative_error(tg.complete(ones, 3), np.ones((4, 3))) < 1e-3
    assert (ones.data == 1).all()


def test_observed_zeros_complete_to_zeros():
    left, right = tg.complete(sparse.coo_array(([0.0], ([0], [1])), shape=(3, 2)), 1)
    assert np.array_equal(left @ right.T, np.zeros((3, 2)))


def cells(values, rows=(0, 1), columns=(0, 2)):
    return sparse.coo_array((values, (rows, columns)), shape=(2, 3))


@pytest.mark.parametrize(
    ("observed", "settings", "message"),
    [
        (cells([1, 2]), {"rank": 3}, "rank must be an integer from 1 to 2, not 3"),
        (cells([1, 2]), {"rank": 1.5}, "rank must be"),
        (cells([1, np.nan]), {}, r"cell \(1, 2\) is NaN"),
        (cells([1, 2], (1, 1), (2, 2)), {}, r"cell \(1, 2\) occurs twice"),
        (cells([1, 2]), {"weights": [1, -1]}, r"cell \(1, 2\) needs a finite weight"),
        (cells([1, 2]), {"weights": [1]}, "each of the 2 observed cells"),
        (cells([1, 2]), {"rho": 0.9}, "rho must be"),
        (cells([1, 2]), {"mu": 0}, "mu must be"),
        (cells([1, 2]), {"rounds": 0}, "rounds must be"),
        (sparse.coo_array((2, 3)), {}, "no observed cell"),
        (np.eye(2), {}, "sparse matrix"),
    ],
)
def test_complete_rejects_invalid_input(observed, settings, message):
    with pytest.raises(tg.TrustGraphError, match=message):
        tg.complete(observed, **{"rank": 1} | settings)


@pytest.mark.parametrize("factor", [1e-9, 1e9])
def test_recovery_is_independent_of_the_weight_unit(factor):
    truth, observed = generate_corrupted_matrix(120, 0.5)
    assert compute_relative_error(tg.complete(observed, 2, weights=np.full(observed.nnz, factor)), truth) < 1e-3
