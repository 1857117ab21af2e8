"""Comparing the results of Cypher with those of Python."""

import pytest

from trustgraph.data.ids import canonicalize_id

ID_COLUMNS = {"user", "other", "item", "truster", "trustee", "neighbour"}


def get_rows(frame):
    """Return the rows as tuples, with canonical ids and None for missing values."""
    ids = {name: frame[name].map(canonicalize_id) for name in ID_COLUMNS.intersection(frame.columns)}
    frame = frame.assign(**ids).astype(object)
    return list(map(tuple, frame.where(frame.notna(), None).to_numpy()))


def assert_rows_equal(actual, expected, rating_unit=1):
    """Assert that the columns of `expected` are equal in `actual`, up to rounding error in `rating_unit`."""

    def approximate(value):
        return pytest.approx(value, rel=1e-12, abs=1e-12 * rating_unit) if isinstance(value, float) else value

    actual_rows, expected_rows = get_rows(actual[expected.columns]), get_rows(expected)
    assert actual_rows == [tuple(map(approximate, row)) for row in expected_rows], (actual_rows, expected_rows)
