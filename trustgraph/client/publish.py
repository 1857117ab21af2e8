"""Streams users' lists from the models into RECOMMENDED and PREDICTED_TRUST edges."""

import hashlib
import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from propcache import cached_property

from trustgraph.client.contributors import recommend_with_contributors
from trustgraph.client.list_stability import ReadLists, find_outdated_users, hash_user_inputs
from trustgraph.client.reports import PublishReport
from trustgraph.data import limits
from trustgraph.data.dataset import Dataset
from trustgraph.data.ids import IdMap, to_id_array
from trustgraph.errors import GraphError, InputError
from trustgraph.progress import track
from trustgraph.settings import Where
from trustgraph.store.database import Database
from trustgraph.store.derived_edges import DerivedEdgeWriter, DerivedState, StoredLists
from trustgraph.store.list_digests import PROPERTIES_BY_TYPE, ListBlock, hash_targets
from trustgraph.store.locking import JobLock
from trustgraph.store.nodes import Nodes
from trustgraph.store.schema import GraphMetadata

MIN_SHRINK_COUNT = 10  # so that a tiny graph can lose a few edges


def validate_published_edge_count(n: int, user_count: int, item_count: int) -> None:
    edge_count = user_count * min(n, max(user_count, item_count))
    if n > limits.DERIVED_EDGE_ALLOWANCE_PER_USER and edge_count > limits.MAX_DERIVED_EDGE_COUNT:
        raise InputError(
            f"n={n} would publish {edge_count:,} edges of a kind, and the limit is {limits.MAX_DERIVED_EDGE_COUNT:,}."
        )


def validate_not_shrunk(published_counts: list[int] | None, counts: Sequence[int]) -> None:
    """Raise GraphError if most of the ratings, links or eligible items of the last publish are gone."""
    for name, published, count in zip(
        ("ratings", "links", "eligible items"), published_counts or [], counts, strict=False
    ):
        if count < published / 2 and published - count >= MIN_SHRINK_COUNT:
            raise GraphError(
                f"There are {count:,} {name}, but there were {published:,} at the last publish, so its lists were "
                "kept. If the data is complete, add --allow-shrink (allow_shrink=True in Python)."
            )


def validate_any_eligible(where: Where | None, eligible_count: int) -> None:
    if where and not eligible_count:
        raise GraphError(
            f"No item matches where={where!r}, so the published lists were kept. To empty them, add --allow-shrink "
            "(allow_shrink=True in Python)."
        )


@dataclass(frozen=True)
class Publication:
    """Everything that the published lists depend on."""

    data: Dataset  # with effective trust, if a model follows it
    users: Nodes
    items: Nodes
    unfitted_models: list[Any]  # the rating model and the link model
    n: int
    where: Where | None = None
    eligible_items: IdMap | None = None  # those that match `where`

    def __post_init__(self) -> None:
        if not any(model.follows_rewiring for model in self.unfitted_models):
            vars(self)["data"] = self.data.as_stated()  # one object, whose hash and adjacencies are computed once

    @property
    def options(self) -> str:
        return repr((*self.unfitted_models, self.n))

    @property
    def counts(self) -> list[int]:
        """The numbers of ratings, links and eligible items."""
        eligible_items = self.data.item_ids if self.eligible_items is None else self.eligible_items
        return [len(self.data.rated), len(self.data.stated), len(eligible_items)]

    @cached_property
    def _eligible_hash(self) -> int:
        return 0 if self.eligible_items is None else int(hash_targets(self.eligible_items).sum()) | 2**63

    @cached_property
    def input_hash(self) -> str:
        return hashlib.sha256(repr((self.options, self._eligible_hash, self.data.content_hash)).encode()).hexdigest()

    @cached_property
    def _user_hashes(self) -> np.ndarray:
        return np.append(hash_user_inputs(self.data), np.uint64(0))[self.data.user_ids.get_indices(self.users.ids.ids)]

    def get_input_digests(self, edge_type: str) -> np.ndarray:
        """Return a digest for each user that changes with their edges, and with the items that may be recommended."""
        return self._user_hashes ^ np.uint64(self._eligible_hash if edge_type == "RECOMMENDED" else 0)

    def validate_counts(self, previous: GraphMetadata) -> None:
        validate_any_eligible(self.where, self.counts[2])
        # A new filter is meant to change the eligible items
        is_same_filter = json.dumps(self.where) == previous.published_where
        validate_not_shrunk(previous.published_counts, self.counts if is_same_filter else self.counts[:2])

    def write_metadata(self, lock: JobLock) -> None:
        lock.write_metadata(
            published_counts=self.counts, published_where=json.dumps(self.where), published_options=self.options,
            published_hash=self.input_hash,
        )  # fmt: skip

    @cached_property
    def writers(self) -> list[DerivedEdgeWriter]:
        """A writer for each model's edges."""
        return [
            DerivedEdgeWriter("RECOMMENDED", self.users, self.items),
            DerivedEdgeWriter("PREDICTED_TRUST", self.users, self.users),
        ]

    def compute_lists(self, writer: DerivedEdgeWriter, model: Any, users: np.ndarray) -> Iterator[ListBlock]:
        """Yield the lists to publish for the sorted user indices `users`, by the fitted `model`."""
        return self._rank_targets(writer, model, users, self.n, with_contributors=True)

    def _rank_targets(
        self, writer: DerivedEdgeWriter, model: Any, users: np.ndarray, n: int, with_contributors: bool = False
    ) -> Iterator[ListBlock]:
        ids = self.users.ids.ids[users]
        ids = ids[self.data.user_ids.get_indices(ids) >= 0]  # a forgotten user's node may remain
        # A model normalises the ids that it is given, which would merge two that differ only in their Unicode form.
        query_ids = ids if np.array_equal(to_id_array(ids), ids) else None
        if not len(ids):
            frames: Iterable[pd.DataFrame] = []
        elif writer.edge_type == "RECOMMENDED":
            among = None if self.eligible_items is None else self.eligible_items.ids
            recommend = partial(recommend_with_contributors, model) if with_contributors else model.recommend_in_blocks
            frames = recommend(query_ids, n, among=among)
        else:
            frames = model.suggest_trust_in_blocks(query_ids, n)
        if query_ids is None:
            frames = (frame[frame.iloc[:, 0].isin(ids)] for frame in frames)
        start = 0
        for frame in filter(len, frames):
            columns = {
                "source_index": self.users.ids.get_indices(frame.iloc[:, 0].to_numpy()),
                "target_index": writer.targets.ids.get_indices(frame.iloc[:, 1].to_numpy()),
            }
            stop = int(np.searchsorted(users, columns["source_index"][-1], side="right"))
            properties = frame.filter(PROPERTIES_BY_TYPE[writer.edge_type]).reset_index(drop=True)
            yield ListBlock(users[start:stop], pd.concat([pd.DataFrame(columns), properties], axis=1))
            start = stop
        yield ListBlock.without_edges(writer.edge_type, users[start:])

    def find_outdated_users(
        self, writer: DerivedEdgeWriter, model: Any, stored: StoredLists, read_lists: ReadLists
    ) -> np.ndarray:
        """Return the indices of the users whose stored lists the fitted `model` no longer accepts."""
        is_changed = stored.recorded.has_other_inputs(self.get_input_digests(writer.edge_type))
        compute_lists, seed = partial(self._rank_targets, writer, model), int(self.input_hash, 16)
        return find_outdated_users(compute_lists, read_lists, self.n, is_changed, stored.is_modified, seed)

    def build_report(self, edge_counts: Sequence[int], written_count: int) -> PublishReport:
        (rating_model, link_model), (recommended, predicted) = self.unfitted_models, edge_counts
        return PublishReport(repr(rating_model), repr(link_model), recommended, predicted, written_count)


class PublishPlan:
    """Whose lists a publication computes and writes. Creating one writes nothing.

    `previous` is the metadata from before the job. `fit_models` is not called if the lists are already current.
    """

    def __init__(
        self, database: Database, publication: Publication, state: DerivedState, previous: GraphMetadata,
        fit_models: Callable[[], list[Any]], refit: bool,
    ) -> None:  # fmt: skip
        self._publication, writers = publication, publication.writers
        self._has_same_options = previous.published_options == publication.options
        is_same = not refit and previous.published_hash == publication.input_hash and state.has_finished("publish")
        self._models = [] if is_same else fit_models()  # first, since the server is still summing checksums
        self._stored = [state.read_lists(writer) for writer in writers]
        if is_same and any(stored.is_modified.any() for stored in self._stored):
            self._models = fit_models()
        self._outdated_users = []
        for writer, model, stored in zip(writers, self._models, self._stored, strict=False):
            if refit or not (self._has_same_options and model.has_stable_lists):
                users = np.arange(len(publication.users.ids))
            else:
                with track(f"Checking {writer.edge_type} edges"):
                    read_lists = partial(writer.read_ranks, database)
                    users = publication.find_outdated_users(writer, model, stored, read_lists)
            self._outdated_users.append(users)

    def write(self, lock: JobLock) -> PublishReport:
        publication = self._publication
        if not self._models:
            return publication.build_report([stored.edge_count for stored in self._stored], 0)
        if not self._has_same_options:  # after an interruption, the lists are of both the old and the new options
            lock.write_metadata(published_options=None)
        counts = []
        writers = publication.writers
        for writer, model, stored, users in zip(writers, self._models, self._stored, self._outdated_users, strict=True):
            blocks = publication.compute_lists(writer, model, users)
            counts.append(writer.sync_lists(lock, stored, blocks, publication.get_input_digests(writer.edge_type)))
        edge_counts, written_counts = zip(*counts, strict=True)
        return publication.build_report(edge_counts, sum(written_counts))
