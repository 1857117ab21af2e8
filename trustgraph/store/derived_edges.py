"""Makes the derived edges of one type equal to a model's output, by reading and writing only the lists that differ."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from neo4j import Transaction
from propcache import cached_property

from trustgraph.data.edges import find_key_positions, pack_pair_keys
from trustgraph.errors import GraphError
from trustgraph.progress import track
from trustgraph.store import batches
from trustgraph.store.background import call_in_background
from trustgraph.store.batches import group_by_user, iter_batches, to_nullable_list
from trustgraph.store.database import Database
from trustgraph.store.job_runs import read_runs
from trustgraph.store.list_digests import PROPERTIES_BY_TYPE, ListBlock, ListDigests, hash_targets
from trustgraph.store.locking import BeginWrites, JobLock
from trustgraph.store.nodes import Nodes
from trustgraph.store.schema import read_metadata

USERS_PER_READ = 2000


class StoredLists(NamedTuple):
    """What the graph has of one edge type."""

    edge_count: int
    recorded: ListDigests  # of the lists that the last finished job left
    current_digests: np.ndarray  # by user index: of the lists as they are

    @property
    def is_modified(self) -> np.ndarray:
        """By user index: whether an interrupted job or another writer has changed the list."""
        return self.current_digests != self.recorded.digests


class DerivedState:
    """Finds out which lists are as the last job left them. Create it under the job lock, before the job is recorded.

    The server sums checksums meanwhile. Only where a sum differs from the recorded one are the edges read.
    """

    def __init__(self, database: Database) -> None:
        self._database = database
        self._finished_runs = {run["job"]: run for run in read_runs(database) if run["state"] == "finished"}
        self.restart()

    def restart(self) -> None:
        """Sum the checksums again, after derived edges were deleted."""
        self._checksums = call_in_background(partial(self._database.read, "internal/read_derived_checksums"))

    def has_finished(self, job: str) -> bool:
        return job in self._finished_runs

    def read_lists(self, writer: "DerivedEdgeWriter") -> StoredLists:
        database, user_count = self._database, len(writer.users.ids)
        metadata = read_metadata(database)
        recorded = ListDigests.read(database, writer.edge_type, writer.users.ids, metadata.salt)
        _, edge_count, checksum = next(row for row in self._checksums.result() if row["type"] == writer.edge_type)
        if writer.edge_type == "SIMILAR":  # the query compute_similar writes these too
            is_finished = self._finished_runs.get("rewire", {}).get("compared", False) == metadata.compared
        else:
            is_finished = self.has_finished("publish")
        if is_finished and recorded.total_checksum == checksum + edge_count:
            return StoredLists(edge_count, recorded, recorded.digests.copy())
        current = ListDigests.empty(user_count)
        with track(f"Reading {writer.edge_type} edges"):
            for block in writer.read_blocks(database, np.arange(user_count if edge_count else 0)):
                current.update(block, writer.target_hashes)
        return StoredLists(edge_count, recorded, current.digests)


@dataclass(frozen=True)
class DerivedEdgeWriter:
    """Reads and writes the edges of one type from `users` to `targets`."""

    edge_type: str
    users: Nodes
    targets: Nodes

    @cached_property
    def target_hashes(self) -> np.ndarray:
        return hash_targets(self.targets.ids)

    @property
    def _read_query(self) -> str:
        return f"internal/read_{self.edge_type.lower()}"

    def read_blocks(self, database: Database, users: np.ndarray) -> Iterator[ListBlock]:
        """Yield the stored lists of the sorted user indices `users`. A target that is not in `targets` is UNKNOWN."""
        return self._read_lists(database, self._read_query, users, PROPERTIES_BY_TYPE[self.edge_type])

    def read_ranks(self, database: Database, users: np.ndarray) -> Iterator[ListBlock]:
        """Do the same as `read_blocks`, with no property but `rank`."""
        return self._read_lists(database, f"{self._read_query}_ranks", users, ("rank",))

    def _read_lists(
        self, database: Database, query: str, users: np.ndarray, properties: tuple[str, ...]
    ) -> Iterator[ListBlock]:
        for start in range(0, len(users), USERS_PER_READ):
            block_users = users[start : start + USERS_PER_READ]
            (stored,) = database.read(query, users=self.users.stored_ids[block_users].tolist())
            if len(stored["sources"]) != len(stored["targets"]):  # `collect` drops the id that a node has just lost
                stored = defaultdict(list)  # type: ignore[assignment]
            columns = {
                "source_index": self.users.get_indices(stored["sources"]),
                "target_index": self.targets.get_indices(stored["targets"]),
            }
            columns |= {name: stored[name] for name in properties}
            yield ListBlock(block_users, pd.DataFrame(columns))

    def sync_lists(
        self, lock: JobLock, stored: StoredLists, blocks: Iterable[ListBlock], input_digests: np.ndarray | None = None
    ) -> tuple[int, int]:
        """Make the lists of the users in `blocks` equal to those blocks, and then record every list's digest.

        Returns the number of edges in the graph, and the number written.
        """
        digests, user_count = stored.recorded.copy(input_digests), len(self.users.ids)
        # Users who should have few edges may have many now, and one transaction removes those.
        max_user_count = max(2 * batches.EDGES_PER_BATCH * user_count // max(stored.edge_count, user_count, 1), 1)

        def iter_differing_batches(advance: Callable[[int], object]) -> Iterator[ListBlock]:
            next_user = 0
            for block in filter(lambda block: len(block.users), blocks):
                digests.update(block, self.target_hashes)
                differs = digests.digests[block.users] != stored.current_digests[block.users]
                yield from _split_block(block.select(differs), max_user_count)
                advance(int(block.users[-1]) + 1 - next_user)
                next_user = int(block.users[-1]) + 1
            advance(user_count - next_user)

        totals = np.array([stored.edge_count, 0])
        with track(f"Writing {self.edge_type} edges", user_count) as advance:
            functions = (partial(self._write_diff, lock.database, batch) for batch in iter_differing_batches(advance))
            for counts in lock.write_concurrently(functions):
                totals += counts
        if not digests.equals(stored.recorded):
            digests.write(lock, self.edge_type, self.users.ids)
        return int(totals[0]), int(totals[1])

    def _write_diff(
        self,
        database: Database,
        block: ListBlock,
        transaction: Transaction,
        begin_writes: BeginWrites,
    ) -> tuple[int, int]:
        """Return the change in the number of edges, and the number written."""
        users, expected_edges = block
        source, target, *values = (column.to_numpy() for _, column in expected_edges.items())
        columns = dict(zip(expected_edges.columns[2:], values, strict=True))
        (stored,) = database.run(transaction, self._read_query, users=self.users.stored_ids[users].tolist())
        if len(stored["targets"]) != len(stored["elements"]):  # `collect` drops the id that a node has just lost
            raise GraphError("Users or items lost their ids while their lists were written. Try again.")
        stored_pairs = pack_pair_keys(
            self.users.get_indices(stored["sources"]), self.targets.get_indices(stored["targets"])
        )
        matches = find_key_positions(pack_pair_keys(source, target), stored_pairs)
        matches[pd.Index(stored_pairs).duplicated(keep=False)] = -1  # parallel edges are deleted, and one is created
        differs = matches < 0
        kept = np.flatnonzero(~differs)
        for name, column in columns.items():
            previous, expected = np.array(stored[name], dtype=object)[kept], column[matches[kept]]
            differs[kept] |= (previous != expected) & ~(pd.isna(expected) & pd.isna(previous))

        updated = np.flatnonzero(differs)
        begin_writes(len(updated) > 0)
        if len(updated):
            rows: list[list[Any]] = [[stored["elements"][edge], {}] for edge in updated.tolist()]
            changed = np.flatnonzero(matches[updated] >= 0)
            for name, column in columns.items():
                for row, value in zip(
                    changed.tolist(), to_nullable_list(column[matches[updated[changed]]]), strict=True
                ):
                    rows[row][1][name] = value
            database.run(transaction, "internal/update_derived", type=self.edge_type, rows=rows)

        created = np.delete(np.arange(len(source)), matches[kept])
        if len(created):
            stored_ids = self.users.stored_ids[source[created]], self.targets.stored_ids[target[created]]
            parameters = group_by_user(*stored_ids, {name: column[created] for name, column in columns.items()})
            database.run(transaction, f"internal/create_{self.edge_type.lower()}", **parameters)
        return len(source) - len(stored_pairs), len(updated) + len(created)


def _split_block(block: ListBlock, max_user_count: int) -> Iterator[ListBlock]:
    """Yield parts of `block` with a bounded number of users and of edges."""
    sources = block.sources
    starts = np.searchsorted(block.users, [sources[batch.start] for batch in iter_batches(sources)][1:]).tolist()
    for start, stop in zip([0, *starts], [*starts, len(block.users)], strict=True):
        for first in range(start, stop, max_user_count):
            users = block.users[first : min(first + max_user_count, stop)]
            yield ListBlock(users, block.edges.iloc[slice(*np.searchsorted(sources, [users[0], users[-1] + 1]))])
