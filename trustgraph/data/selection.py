"""A set of ids that many calls share."""

import weakref
from collections.abc import Iterator

import numpy as np

from trustgraph.data.ids import Id, IdMap


class IdSelection:
    """Ids that remember which indices of an IdMap they select, since looking up each one would dominate a query."""

    def __init__(self, id_map: IdMap) -> None:
        self.id_map = id_map
        self._mask_by_map: weakref.WeakKeyDictionary[IdMap, np.ndarray] = weakref.WeakKeyDictionary()

    def __len__(self) -> int:
        return len(self.id_map)

    def __iter__(self) -> Iterator[Id]:
        return iter(self.id_map.ids.tolist())

    def get_mask(self, id_map: IdMap) -> np.ndarray:
        """Return whether each index of `id_map` is selected. The caller must not modify it."""
        if (mask := self._mask_by_map.get(id_map)) is None:
            mask = self._mask_by_map[id_map] = self.id_map.get_indices(id_map.ids) >= 0
        return mask
