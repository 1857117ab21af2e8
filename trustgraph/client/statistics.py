"""The (:TrustGraphStatistics) node, from which the Cypher library reads what would otherwise take a scan."""

from typing import Any

import numpy as np

from trustgraph.data.dataset import Dataset
from trustgraph.models.knn.global_statistics import compute_global_mean, compute_rating_bounds, sort_items_by_like_count
from trustgraph.store.database import Database
from trustgraph.store.locking import JobLock

MIN_EDGE_COUNT = 10_000  # a smaller graph is scanned in milliseconds, so its queries stay exact
POPULAR_ITEM_COUNT = 1000


def compute_statistics(database: Database, data: Dataset) -> dict[str, Any]:
    """Return the node's properties. `data` is what a job has read from the graph."""
    trust_count = int(np.count_nonzero(data.stated.value > 0))
    counts = [len(data.user_ids), len(data.item_ids), len(data.rated), trust_count, len(data.stated) - trust_count]
    statistics = database.read("internal/read_surplus_counts", counts=counts)[0].data()
    popular_items = data.item_ids.ids[sort_items_by_like_count(data)[:POPULAR_ITEM_COUNT]]
    statistics |= {
        "rating_count": statistics["total_counts"][2],
        "popular_items": list(map(str, popular_items.tolist())),  # a property cannot mix integers and text
    }
    if len(data.rated) and not data.likes:
        lowest, highest = compute_rating_bounds(data)
        statistics |= {"mean": compute_global_mean(data), "min": float(lowest), "max": float(highest)}
    return statistics


def write_statistics(lock: JobLock, data: Dataset) -> None:
    """Store the statistics of `data`. Call it after the job's other writes."""
    if len(data.rated) + len(data.stated) >= MIN_EDGE_COUNT:
        lock.write("internal/write_statistics", statistics=compute_statistics(lock.database, data))
    else:
        delete_statistics(lock)


def delete_statistics(lock: JobLock) -> None:
    """Make the queries scan, until a job stores statistics again."""
    lock.write("internal/delete_statistics")
