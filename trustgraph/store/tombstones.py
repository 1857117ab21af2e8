"""The (:TrustGraphTombstone) nodes, which keep older rows of a file from undoing a deletion."""

import hashlib
from dataclasses import dataclass

import numpy as np
import pandas as pd

from trustgraph.data.edges import Edges
from trustgraph.data.ids import IdMap, to_id_array
from trustgraph.store.database import Database


def hash_ids(ids: np.ndarray, salt: str) -> np.ndarray:
    """Return a salted int64 hash of each canonical id. Stored graphs depend on this exact function."""
    prefix = salt.encode()
    digests = (hashlib.blake2b(prefix + str(each).encode(), digest_size=8).digest() for each in ids.tolist())
    return np.frombuffer(b"".join(digests), "<i8")


def read_user_tombstones(database: Database) -> pd.Series:
    """Return the time at which each user was forgotten, indexed by the hash of their id."""
    ((hashes, times),) = database.read("internal/read_user_tombstones")
    return pd.Series(times, np.array(hashes, np.int64), dtype=float)


@dataclass(frozen=True)
class PairTombstones:
    """The ratings or links that a live write withdrew. A pair has one for each withdrawal."""

    edges: Edges  # oldest first, with the time of the withdrawal
    elements: np.ndarray  # the element id of each node

    @classmethod
    def empty(cls) -> "PairTombstones":
        return cls(Edges.empty(), np.empty(0, object))


def read_pair_tombstones(database: Database, kind: str, source_ids: IdMap, target_ids: IdMap) -> PairTombstones:
    """Return the tombstones of the "ratings" or "links" between these ids."""
    ((elements, sources, targets, times),) = database.read("internal/read_pair_tombstones", kind=kind)
    source, target = source_ids.get_indices(to_id_array(sources)), target_ids.get_indices(to_id_array(targets))
    edges = Edges(source, target, np.full(len(times), np.nan), np.array(times, float))
    order = np.argsort(edges.times)
    order = order[(source[order] >= 0) & (target[order] >= 0)]
    return PairTombstones(edges[order], np.array(elements, object)[order])
