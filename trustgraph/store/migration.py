"""Brings a graph to the current format: one on which no job has run, or one of format 1."""

from trustgraph.progress import track
from trustgraph.store.deletion import delete_bookkeeping
from trustgraph.store.load import get_time_examples, to_merge_edges
from trustgraph.store.locking import JobLock
from trustgraph.store.merge_base import to_hashed, write_merge_base
from trustgraph.store.schema import FORMAT_VERSION, ensure_id_indexes, read_metadata, to_properties
from trustgraph.store.snapshot import Snapshot, read_snapshot
from trustgraph.store.tombstones import hash_ids


def initialize_graph(lock: JobLock, snapshot: Snapshot | None = None) -> bool:
    """Give the graph its merge base, metadata and constraints. `snapshot` saves reading the graph again.

    Returns whether links were converted, so that `snapshot` is out of date. Every step can be repeated, so the next
    job completes an interrupted migration.
    """
    metadata = read_metadata(lock.database)
    if metadata.format != FORMAT_VERSION:
        _write_current_format(lock, snapshot or read_snapshot(lock.database))
        metadata = read_metadata(lock.database)
    ensure_id_indexes(lock.database)
    if metadata.migrating:
        with track("Migrating the graph"):
            lock.write_in_batches("internal/migrate_links")
        lock.write_metadata(migrating=None)
    return metadata.migrating


def _write_current_format(lock: JobLock, snapshot: Snapshot) -> None:
    """Store the graph's content as its merge base, and then, in one write, the format version."""
    data, metadata = snapshot.data, snapshot.metadata
    user_hashes, item_hashes = hash_ids(data.user_ids.ids, metadata.salt), hash_ids(data.item_ids.ids, metadata.salt)
    delete_bookkeeping(lock, "TrustGraphBase")  # of an interrupted attempt, which had another salt
    write_merge_base(lock, "ratings", to_hashed(to_merge_edges("ratings", data.rated), user_hashes, item_hashes))
    write_merge_base(lock, "links", to_hashed(data.stated, user_hashes, user_hashes))
    format_1_properties = {"owns_trust": None, "timed": None}
    lock.write_metadata(
        **to_properties(metadata, lock.database.schema) | get_time_examples(snapshot.formats) | format_1_properties,
        has_repeats=data.rated.count is not None or None,
        migrating=(metadata.exists and not metadata.in_place) or None,
    )
