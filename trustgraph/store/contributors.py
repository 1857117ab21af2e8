"""Finds and erases users in the `contributors` property of published items."""

from trustgraph.store import batches
from trustgraph.store.locking import JobLock


def find_contributors(lock: JobLock, ids: list[str]) -> list[str]:
    """Return those of `ids`, as text, that a published item names."""
    return lock.database.read("internal/find_contributions", ids=ids)[0]["ids"] if ids else []


def erase_contributors(lock: JobLock, ids: list[str]) -> None:
    """Remove `ids`, as text, from every published item. The users may have withdrawn their ratings, so it scans all."""
    elements = lock.database.read("internal/find_contributions", ids=ids)[0]["elements"]
    for start in range(0, len(elements), batches.EDGES_PER_BATCH):
        lock.write("internal/delete_contributions", elements=elements[start : start + batches.EDGES_PER_BATCH], ids=ids)
