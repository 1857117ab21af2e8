"""The names of the feature groups that stored trees were trained on, in the order of their columns."""

from collections.abc import Iterable, Mapping

import numpy as np


def encode_group_names(prefix: str, names: Iterable[str]) -> dict[str, np.ndarray]:
    """Return `names` under their key in a model file. `prefix` is that of the trees."""
    return {f"{prefix}_feature_groups": np.array(list(names), str)}


def read_group_names(arrays: Mapping[str, np.ndarray], prefix: str, default: Iterable[str]) -> list[str]:
    """Invert `encode_group_names`. A file in format 1 has no names, and its trees use the groups `default`."""
    return [str(name) for name in arrays.get(f"{prefix}_feature_groups", default)]
