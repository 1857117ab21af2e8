"""Rewires the live graph: Python computes similarity and the links that differ from the expected ones.

INFERRED_TRUST edges are written by pair. A user with any other difference goes through the library's `rewire`.
"""

from collections.abc import Iterator
from dataclasses import asdict, replace
from datetime import UTC, datetime
from functools import partial

import numpy as np
import pandas as pd
from neo4j import Transaction

from trustgraph.client.reports import RewireReport
from trustgraph.data.dataset import Dataset
from trustgraph.data.edges import Edges, find_key_positions, unpack_pair_keys
from trustgraph.data.ids import sort_unique
from trustgraph.models.algorithms.similarity import compute_similar_edges
from trustgraph.models.rewiring import compute_rewired_links
from trustgraph.progress import track
from trustgraph.settings import Settings
from trustgraph.store.batches import group_by_user, iter_batches
from trustgraph.store.derived_edges import DerivedEdgeWriter, DerivedState
from trustgraph.store.list_digests import ListBlock
from trustgraph.store.locking import BeginWrites, JobLock
from trustgraph.store.snapshot import LinkKind, Snapshot

MAX_QUERY_COUNT = 20  # each advances the progress bar, and costs a scan of the users
MIN_USERS_PER_QUERY = 2000
SIMILAR_EDGES_PER_BLOCK = 200_000


class RewirePlan:
    """What rewiring would do to the graph in `snapshot`. Creating one writes nothing."""

    def __init__(self, snapshot: Snapshot, settings: Settings, in_place: bool) -> None:
        self._snapshot, self._settings = snapshot, settings
        self.in_place = in_place or snapshot.metadata.in_place
        self.compared_at = datetime.now(UTC)
        self._similar = compute_similar_edges(snapshot.data, settings.max_similar)
        pairs = self._similar.edges.pairs
        is_stated, is_effective = (
            find_key_positions(links.pairs, pairs) >= 0 for links in (snapshot.data.stated, self._compute_links())
        )
        self._changed = np.flatnonzero(is_stated != is_effective)  # positions among the similar edges
        self._is_added = is_effective[self._changed]

    def _compute_links(self) -> Edges:
        """Return effective trust. It is cheap to compute and large to keep, so each use computes it."""
        return compute_rewired_links(self._snapshot.data.stated, self._similar, self._settings)

    def get_rewired_data(self) -> Dataset:
        """Return the data for models, with effective trust as `write` leaves it."""
        return replace(self._snapshot, data=self._snapshot.data.with_edges(links=self._compute_links())).model_data

    def build_report(self) -> RewireReport:
        data, similar, changed = self._snapshot.data, self._similar, self._changed
        changes = {
            "truster": data.user_ids.ids[similar.source[changed]],
            "trustee": data.user_ids.ids[similar.target[changed]],
            "change": pd.Categorical.from_codes(self._is_added.astype(int), ["dropped", "added"]),
            "similarity": similar.similarity[changed],
            "shared": similar.shared[changed],
        }
        stated_count = int((data.stated.value > 0).sum())
        return RewireReport(self._settings, stated_count, pd.DataFrame(changes), in_place=self.in_place)

    def iter_similar_blocks(self) -> Iterator[ListBlock]:
        """Yield the SIMILAR edges of every user."""
        similar, next_user = self._similar, 0
        for batch in iter_batches(similar.source, SIMILAR_EDGES_PER_BLOCK):
            stop = int(similar.source[batch.stop - 1]) + 1
            edges = pd.DataFrame({name: column[batch] for name, column in similar._asdict().items()})
            yield ListBlock(np.arange(next_user, stop), edges)
            next_user = stop
        yield ListBlock.without_edges("SIMILAR", np.arange(next_user, len(self._snapshot.users.ids)))

    def get_changed_links(self) -> tuple[Edges, Edges]:
        """Return the added links and the dropped ones, each with its similarity as the value."""
        changed = self._similar.edges[self._changed]
        return changed[self._is_added], changed[~self._is_added]

    def write_settings(self, lock: JobLock) -> None:
        settings = {name: value for name, value in asdict(self._settings).items() if name != "where"}
        lock.write_metadata(**settings, in_place=self.in_place)  # publishing stores `where`

    def write(self, lock: JobLock, state: DerivedState, is_migrated: bool) -> RewireReport:
        """Write what differs. `is_migrated` says that the links have changed their form since the snapshot."""
        self.write_settings(lock)
        writer = DerivedEdgeWriter("SIMILAR", self._snapshot.users, self._snapshot.users)
        _, written_count = writer.sync_lists(lock, state.read_lists(writer), self.iter_similar_blocks())
        lock.write_metadata(compared=self.compared_at)

        user_indices = np.arange(len(self._snapshot.users.ids)) if is_migrated else self._find_affected_users()
        if not self.in_place:
            written_count += self._write_inferred_links(lock, user_indices)
        users = self._snapshot.users.stored_ids[user_indices]
        thresholds = {name: getattr(self._settings, name) for name in ("alpha", "beta", "min_shared")}
        batch_size = max(len(users) // MAX_QUERY_COUNT, MIN_USERS_PER_QUERY)
        with track("Rewiring", len(users)) as advance:
            for start in range(0, len(users), batch_size):
                batch = users[start : start + batch_size].tolist()
                counts = lock.write_in_batches("rewire", users=batch, **thresholds)
                written_count += int(counts[["dropped", "returned", "added", "removed"]].to_numpy().sum())
                advance(len(batch))
        return replace(self.build_report(), written=written_count, applied=True)

    def _write_inferred_links(self, lock: JobLock, skipped_users: np.ndarray) -> int:
        """Make the other users' INFERRED_TRUST edges the expected ones, and return the number written."""
        stored_ids = self._snapshot.users.stored_ids

        def write(action: str, pairs: np.ndarray, transaction: Transaction, begin_writes: BeginWrites) -> int:
            begin_writes(action == "delete")
            sources, targets = unpack_pair_keys(pairs)
            parameters = group_by_user(stored_ids[sources], stored_ids[targets], {})
            return lock.database.run(transaction, f"internal/{action}_inferred_trust", **parameters)[0]["written_count"]

        stored = self._snapshot.link_pairs[self._snapshot.link_kinds == LinkKind.INFERRED]
        expected, written_count = self.get_changed_links()[0].pairs, 0
        for action, listed, excluded in (("delete", stored, expected), ("create", expected, stored)):
            pairs = np.sort(listed[~pd.Index(listed).isin(excluded)])
            pairs = pairs[~np.isin(unpack_pair_keys(pairs)[0], skipped_users)]
            with track("Rewiring"):
                writers = (partial(write, action, pairs[batch]) for batch in iter_batches(unpack_pair_keys(pairs)[0]))
                written_count += sum(lock.write_concurrently(writers))
        return written_count

    def _find_affected_users(self) -> np.ndarray:
        """Return the users whose links differ from the expected ones by more than missing or surplus INFERRED_TRUST."""
        pairs, kinds = self._snapshot.link_pairs, self._snapshot.link_kinds
        added_kind, dropped_kind = (
            (LinkKind.ADDED_IN_PLACE, LinkKind.MOVED) if self.in_place else (LinkKind.INFERRED, LinkKind.MARKER)
        )
        added, dropped = (links.pairs for links in self.get_changed_links())
        differing = [pairs[(kinds < LinkKind.STATED) & (kinds != added_kind) & (kinds != dropped_kind)]]
        for kind, expected in ((added_kind, added), (dropped_kind, dropped)):
            stored = pd.Index(pairs[kinds == kind])
            differing.append(stored[stored.duplicated()])
            if kind != LinkKind.INFERRED:
                differing.append(np.setxor1d(stored.unique(), expected, assume_unique=True))
        if self.in_place:  # stated again beside its moved copy
            differing.append(dropped[np.isin(dropped, pairs[kinds == LinkKind.STATED])])
        return sort_unique(unpack_pair_keys(np.concatenate(differing))[0])
