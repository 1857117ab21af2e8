"""Publishes the default reputation and the sybil groups as REPUTATION edges."""

from trustgraph.data.dataset import Dataset
from trustgraph.models.reputation import compute_reputation_with_groups
from trustgraph.store.locking import JobLock
from trustgraph.store.nodes import Nodes
from trustgraph.store.reputation_edges import is_reputation_current, sync_reputation


def publish_reputation(lock: JobLock, data: Dataset, users: Nodes, refit: bool = False) -> int:
    """Return the number of edges written. Unless `refit`, unchanged data is neither ranked nor compared again."""
    data = data.as_stated()
    if not refit and is_reputation_current(lock.database, data.content_hash, len(data.user_ids)):
        return 0
    return sync_reputation(lock, users, compute_reputation_with_groups(data), data.content_hash)
