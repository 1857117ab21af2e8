"""A digest of each user's derived edges of one type, by which a job finds the lists to write without reading any.

They are stored like a merge base, under the name of the edge type.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from trustgraph.data.edges import Edges, find_key_positions
from trustgraph.data.ids import IdMap
from trustgraph.store.database import Database
from trustgraph.store.locking import JobLock
from trustgraph.store.merge_base import read_merge_base, write_merge_base
from trustgraph.store.schema import read_metadata
from trustgraph.store.tombstones import hash_ids

PROPERTIES_BY_TYPE = {
    "SIMILAR": ("similarity", "shared", "best"),
    "RECOMMENDED": ("rank", "score", "rating", "source", "contributors"),
    "PREDICTED_TRUST": ("rank", "score"),
}
_TEXT_PROPERTIES = ("source", "contributors")


class ListBlock(NamedTuple):
    """The whole lists of some users."""

    users: np.ndarray  # sorted indices; a user without a row has an empty list
    edges: pd.DataFrame  # the user's index (sorted), the target's index, and PROPERTIES_BY_TYPE

    @classmethod
    def without_edges(cls, edge_type: str, users: np.ndarray) -> "ListBlock":
        names = ["source_index", "target_index", *PROPERTIES_BY_TYPE[edge_type]]
        return cls(users, pd.DataFrame(np.empty((0, len(names)), np.int32), columns=names))

    @property
    def sources(self) -> np.ndarray:
        return self.edges.iloc[:, 0].to_numpy()

    @property
    def targets(self) -> np.ndarray:
        return self.edges.iloc[:, 1].to_numpy()

    @property
    def user_positions(self) -> np.ndarray:
        """For each edge, the position of its user in `users`."""
        return np.searchsorted(self.users, self.sources)

    def select(self, is_selected: np.ndarray) -> "ListBlock":
        return ListBlock(self.users[is_selected], self.edges[is_selected[self.user_positions]])


def hash_targets(ids: IdMap) -> np.ndarray:
    """Return a uint64 hash of each id, by index."""
    return np.append(pd.util.hash_array(ids.integers), pd.util.hash_array(np.array(ids.texts, object)))


def mix_hashes(hashes: np.ndarray, numbers: np.ndarray) -> np.ndarray:
    # Adding zero converts -0.0 to 0.0, and NaN is replaced because it has several bit patterns.
    return pd.util.hash_array(hashes ^ np.nan_to_num(numbers + 0.0, nan=np.inf).view(np.uint64))


def sum_by_index(indices: np.ndarray, values: np.ndarray, length: int) -> np.ndarray:
    """Like `np.bincount` with weights, but exact for integers."""
    sums = np.zeros(length, values.dtype)
    np.add.at(sums, indices, values)
    return sums


def compute_checksums(numeric_columns: list[np.ndarray]) -> np.ndarray:
    """Return an integer for each edge, by the arithmetic of internal/read_derived_checksums."""
    product = np.full(len(numeric_columns[0]), 1e6)
    with np.errstate(over="ignore", invalid="ignore"):
        for column in numeric_columns:
            product *= 2 + np.nan_to_num(column)
        return np.nan_to_num(np.fmod(product, 1e9)).astype(np.int64)


@dataclass(frozen=True)
class ListDigests:
    """Three numbers for each user index. All are zero for a user without a list."""

    digests: np.ndarray  # uint64: of the list's targets and properties
    checksums: np.ndarray  # int64: the list's length plus its `compute_checksums`, which Cypher can sum too
    inputs: np.ndarray  # float64: 53 bits of a digest of what the list was last checked against

    @classmethod
    def empty(cls, user_count: int) -> "ListDigests":
        return cls(np.zeros(user_count, np.uint64), np.zeros(user_count, np.int64), np.zeros(user_count))

    @classmethod
    def read(cls, database: Database, edge_type: str, user_ids: IdMap, salt: str) -> "ListDigests":
        rows = read_merge_base(database, edge_type)
        positions = find_key_positions(rows.source, hash_ids(user_ids.ids, salt))
        digests, checksums, inputs = (np.append(each, 0)[positions] for each in (rows.target, rows.value, rows.times))
        return cls(digests.view(np.uint64), checksums.astype(np.int64), inputs)

    def write(self, lock: JobLock, edge_type: str, user_ids: IdMap) -> None:
        user_hashes = hash_ids(user_ids.ids, read_metadata(lock.database).salt)
        rows = Edges(user_hashes, self.digests.view(np.int64), self.checksums.astype(float), self.inputs)
        write_merge_base(lock, edge_type, rows[(self.digests != 0) | (self.inputs != 0)])

    @property
    def total_checksum(self) -> int:
        return int(self.checksums.sum())

    def copy(self, input_digests: np.ndarray | None = None) -> "ListDigests":
        inputs = self.inputs if input_digests is None else _truncate_to_float(input_digests)
        return ListDigests(self.digests.copy(), self.checksums.copy(), inputs)

    def equals(self, other: "ListDigests") -> bool:
        return all(np.array_equal(column, vars(other)[name]) for name, column in vars(self).items())

    def has_other_inputs(self, input_digests: np.ndarray) -> np.ndarray:
        return self.inputs != _truncate_to_float(input_digests)

    def update(self, block: ListBlock, target_hashes: np.ndarray) -> None:
        """Set the digests and checksums of the users of `block`."""
        hashes, numeric_columns = target_hashes.take(block.targets, mode="wrap"), []
        for name, column in block.edges.iloc[:, 2:].items():
            if name in _TEXT_PROPERTIES:
                texts = np.array([value if isinstance(value, str) else "" for value in column.tolist()], object)
                hashes = pd.util.hash_array(hashes ^ pd.util.hash_array(texts, categorize=False))
            else:
                numeric_columns.append(_to_floats(column))
                hashes = mix_hashes(hashes, numeric_columns[-1])
        positions, user_count = block.user_positions, len(block.users)
        self.digests[block.users] = sum_by_index(positions, hashes, user_count)
        self.checksums[block.users] = sum_by_index(positions, 1 + compute_checksums(numeric_columns), user_count)


def _to_floats(column: pd.Series) -> np.ndarray:
    """Convert a stored property, which another writer may have set to anything. What is no number becomes NaN."""
    if column.dtype.kind not in "bif":
        return np.array([value if isinstance(value, int | float) else np.nan for value in column], float)
    return column.to_numpy(float)


def _truncate_to_float(digests: np.ndarray) -> np.ndarray:
    return (digests >> np.uint64(11)).astype(float)
