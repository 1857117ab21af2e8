"""The REPUTATION edges, which lead from the one (:TrustGraphReputation) node to each user."""

import numpy as np
import pandas as pd

from trustgraph.data.ids import to_id_array
from trustgraph.progress import track
from trustgraph.store import batches
from trustgraph.store.database import Database
from trustgraph.store.locking import JobLock
from trustgraph.store.nodes import Nodes

PROPERTIES = ["rank", "score", "sybil_group", "sybil_score"]
# One new link changes every score and shifts most ranks, so an edge is kept while it is this close to the truth.
RELATIVE_TOLERANCE = 0.05
EXACT_RANK_COUNT = 1000  # the first ranks have no tolerance


def is_reputation_current(database: Database, data_hash: str, user_count: int) -> bool:
    """Return whether a finished job published the reputation of this data, and no edge was deleted or added since."""
    return tuple(database.read("internal/read_reputation_state")[0]) == (data_hash, user_count)


def read_reputation(database: Database) -> pd.DataFrame:
    """Return `user` and PROPERTIES as published, by rank."""
    table = _read_edges(database).sort_values("rank", kind="stable", ignore_index=True)
    return table.assign(user=to_id_array(table["user"])).astype({"rank": "Int64", "sybil_group": "Int64"})


def sync_reputation(lock: JobLock, users: Nodes, table: pd.DataFrame, data_hash: str) -> int:
    """Write the edges that differ from `table`, which has `user` and PROPERTIES, and return their number."""
    stored, user_count = _read_edges(lock.database), len(users.ids)
    stored_indices = users.get_indices(stored["user"].tolist())
    edge_counts = np.bincount(stored_indices[stored_indices >= 0], minlength=user_count)
    previous, expected = np.full((2, user_count + 1, len(PROPERTIES)), np.nan)  # the last row is for UNKNOWN
    previous[stored_indices] = stored[PROPERTIES].to_numpy(float)
    expected[users.ids.get_indices(table["user"].to_numpy())] = table[PROPERTIES].to_numpy(float)
    changed = np.flatnonzero(~_is_within_tolerance(previous, expected)[:-1] | (edge_counts > 1))

    lock.write("internal/write_reputation_state", data_hash=None)
    with track("Writing REPUTATION edges", len(changed)) as advance:
        for start in range(0, len(changed), batches.EDGES_PER_BATCH):
            batch = changed[start : start + batches.EDGES_PER_BATCH]
            columns = dict(zip(PROPERTIES, map(batches.to_nullable_list, expected[batch].T), strict=True))
            lock.write("internal/write_reputation", users=users.stored_ids[batch].tolist(), **columns)
            advance(len(batch))
    lock.write("internal/write_reputation_state", data_hash=data_hash)
    return len(changed)


def _read_edges(database: Database) -> pd.DataFrame:
    (columns,) = database.read("internal/read_reputation")
    return pd.DataFrame(dict(columns), dtype=object).astype(dict.fromkeys(PROPERTIES, float))


def _is_within_tolerance(previous: np.ndarray, expected: np.ndarray) -> np.ndarray:
    ranks, scores = expected[:, 0], expected[:, 1]
    tolerances = np.zeros_like(expected)
    # A score near zero is compared with the mean, since distrust can cancel trust to any precision.
    tolerances[:, 0], tolerances[:, 1] = ranks, np.maximum(np.abs(scores), 1 / len(scores))
    tolerances[:, 3] = expected[:, 3]
    tolerances *= RELATIVE_TOLERANCE * (ranks > EXACT_RANK_COUNT)[:, None]
    is_close = (np.abs(previous - expected) <= tolerances) | (np.isnan(previous) & np.isnan(expected))
    return is_close.all(axis=1) & ((previous[:, 1] < 0) == (scores < 0))
