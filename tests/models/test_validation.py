"""A model file with valid checksums and invalid arrays must be rejected, or else be safe to query."""

from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import trustgraph as tg

MODEL_PATHS = sorted(Path(__file__).with_name("format_1").glob("*.model"))
parametrize_path = pytest.mark.parametrize("path", MODEL_PATHS, ids=lambda path: path.stem)


def read_arrays(path):
    with np.load(path) as archive:
        return dict(archive)


def load_arrays(arrays, directory):
    np.savez(directory / "model.npz", **arrays)
    return tg.load_model(directory / "model.npz")


def assert_rejected(arrays, directory):
    with pytest.raises(tg.TrustGraphError, match="not a trustgraph model"):
        load_arrays(arrays, directory)


@parametrize_path
def test_out_of_range_index_in_any_array_is_rejected(path, tmp_path):
    arrays = read_arrays(path)
    keys = [key for key in arrays if key.endswith(("source", "target", "targets", "starts", "popular"))]
    assert len(keys) >= 12
    for key in keys:
        for index, value in ((0, -1), (-1, 10**9)):
            corrupt = arrays[key].copy()
            corrupt[index] = value
            assert_rejected(arrays | {key: corrupt}, tmp_path)


@pytest.mark.parametrize(
    ("model_name", "prefix", "feature_count"),
    [
        ("rating-blend", "correction", 44),
        ("rating-blend", "error", 44),
        ("rating-blend", "ranker", 34),
        ("link-blend", "link", 27),
        ("link-blend", "sign", 35),
    ],
)
def test_tree_with_out_of_range_feature_or_incomplete_level_is_rejected(model_name, prefix, feature_count, tmp_path):
    arrays = read_arrays(MODEL_PATHS[0].with_stem(model_name))
    user_count = len(arrays["by_user/starts"]) - 1

    def add_tree(feature, split_count):
        return arrays | {
            f"learned/{prefix}_features": np.full((1, split_count), feature, np.uint32),
            f"learned/{prefix}_thresholds": np.zeros((1, split_count)),
            f"learned/{prefix}_leaves": np.zeros((1, split_count + 1)),
            "learned/sign_factors": np.zeros((user_count + 1, 2)),
        }

    load_arrays(add_tree(feature_count - 1, 3), tmp_path)
    assert_rejected(add_tree(feature_count, 3), tmp_path)
    assert_rejected(add_tree(0, 2), tmp_path)


@parametrize_path
@settings(max_examples=60)
@given(seed=st.integers(0, 2**32))
def test_randomly_corrupted_array_is_rejected_or_safe_to_query(path, tmp_path, seed):
    random, arrays = np.random.default_rng(seed), read_arrays(path)
    key = random.choice([key for key, array in arrays.items() if "/" in key and array.size])
    array = arrays[key]
    overwritten = array.copy()
    overwritten.flat[random.integers(array.size)] = np.array(random.choice([-1, 0, 1, 3, 2**30])).astype(array.dtype)
    variants = [overwritten, overwritten, array[:-1], array[..., 1:], array[::-1], array[None]]
    variants += [np.zeros_like(array, np.int8)]
    try:
        model = load_arrays(arrays | {key: variants[random.integers(len(variants))]}, tmp_path)
    except tg.TrustGraphError as error:
        assert "not a trustgraph model" in str(error)
        return
    with np.errstate(all="ignore"):
        rankings = model.recommend() if hasattr(model, "recommend") else model.suggest_trust()
    assert set(rankings.iloc[:, 1]) <= {*model.data.item_ids.ids, *model.data.user_ids.ids}
