"""`tg.complete` on a rank-2 matrix of 2,000 x 2,000, with a tenth observed and a tenth of that corrupted."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

import trustgraph as tg
from benchmarks.harness import measure_seconds
from tests.models.matrices import compute_relative_error, generate_corrupted_matrix


def generate_tables() -> Iterator[tuple[str, pd.DataFrame]]:
    truth, observed = generate_corrupted_matrix(2000, 0.1)
    errors: list[float] = []
    error = compute_relative_error(tg.complete(observed, 2, on_round=errors.append), truth)
    round_seconds = measure_seconds(lambda: tg.complete(observed, 2), repeats=3) / len(errors)
    dense = observed.toarray()
    svd_seconds = measure_seconds(lambda: np.linalg.svd(dense))
    rows = [
        ("rounds", len(errors)),
        ("a round, seconds", round_seconds),
        ("a dense SVD, seconds", svd_seconds),
        ("times faster", svd_seconds / round_seconds),
        ("relative error", error),
    ]
    yield (
        "RRMC at 2,000 x 2,000, default settings",
        pd.DataFrame(rows, columns=["measure", "value"]),
    )
