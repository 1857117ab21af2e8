"""Merges a table of users' or items' attributes with live writes: only a cell that differs from its base is written."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from trustgraph.data.edges import Edges
from trustgraph.store.tombstones import hash_ids


@dataclass(frozen=True)
class AttributeMerge:
    table: pd.DataFrame
    is_unchanged: np.ndarray  # by row and column: whether the last file gave the same cell
    base: Edges  # to store: the hashes of the id, of the column's name and of the cell

    @property
    def repeated_ids(self) -> np.ndarray:
        """The ids that an earlier file listed too."""
        return self.table["id"].to_numpy()[self.is_unchanged[:, self.table.columns.get_loc("id")]]


def merge_attributes(table: pd.DataFrame, base: Edges, salt: str) -> AttributeMerge:
    """Compare `table`, which has the column `id`, with its merge base."""
    row_count, column_count = table.shape
    cell_hashes = [hash_ids(table[column].to_numpy(object), salt) >> 11 for column in table]  # exact as a float
    cells = Edges(
        np.tile(hash_ids(table["id"].to_numpy(), salt), column_count),
        np.repeat(hash_ids(table.columns.to_numpy(object), salt), row_count),
        np.concatenate(cell_hashes).astype(float),
    )
    keys = pd.MultiIndex.from_arrays([base.source, base.target])
    positions = keys.get_indexer(pd.MultiIndex.from_arrays([cells.source, cells.target]))
    is_unchanged = np.append(base.value, np.nan)[positions] == cells.value
    unlisted = np.delete(np.arange(len(base)), positions[positions >= 0])
    return AttributeMerge(
        table, is_unchanged.reshape(column_count, row_count).T, Edges.concatenate(base[unlisted], cells)
    )
