"""The first run on an empty local server: it computes everything, and one offline import writes all the edges."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from trustgraph.client.publish import Publication
from trustgraph.client.reports import PublishReport, RewireReport
from trustgraph.client.rewire_plan import RewirePlan
from trustgraph.data.dataset import Dataset
from trustgraph.models.reputation import compute_reputation_with_groups
from trustgraph.progress import track
from trustgraph.server.importer import OfflineImport
from trustgraph.settings import Settings
from trustgraph.store.background import call_in_background
from trustgraph.store.derived_edges import DerivedEdgeWriter
from trustgraph.store.list_digests import ListBlock, ListDigests
from trustgraph.store.loaded_snapshot import build_imported_snapshot
from trustgraph.store.locking import JobLock
from trustgraph.store.reputation_edges import PROPERTIES as REPUTATION_PROPERTIES
from trustgraph.store.schema import GraphMetadata


class FirstRun:
    """`add_edges` feeds the import. The two `finish` methods then store what the next job needs to know of it."""

    rewire_plan: RewirePlan
    publication: Publication
    models: list[Any]
    reputation_count: int

    def __init__(self, data: Dataset, settings: Settings, in_place: bool, unfitted_models: list[Any], n: int) -> None:
        self._data, self._settings, self._in_place = data, settings, in_place
        self._unfitted_models, self._n = unfitted_models, n
        self._digests: dict[str, ListDigests] = {}
        self._edge_counts: dict[str, int] = {}

    def add_edges(self, offline_import: OfflineImport, metadata: GraphMetadata) -> None:
        snapshot = replace(build_imported_snapshot(self._data), metadata=metadata)
        self.rewire_plan = plan = RewirePlan(snapshot, self._settings, self._in_place)
        self.publication = publication = Publication(
            plan.get_rewired_data(), snapshot.users, snapshot.items, self._unfitted_models, self._n
        )
        pending_model = call_in_background(partial(self._fit_model, 0))

        _add_stated_and_rewired_edges(offline_import, snapshot.data, plan)
        similar_writer = DerivedEdgeWriter("SIMILAR", snapshot.users, snapshot.users)
        self._add_lists(offline_import, similar_writer, plan.iter_similar_blocks())
        self._add_reputation(offline_import)

        # The link model trains on one core, beside the rating model's lists. Beside its fit, memory would peak higher.
        pending_model.result()
        pending_models = [pending_model, call_in_background(partial(self._fit_model, 1))]
        for writer, pending in zip(publication.writers, pending_models, strict=True):
            blocks = publication.compute_lists(writer, pending.result(), np.arange(len(snapshot.users.ids)))
            self._add_lists(offline_import, writer, blocks)
        self.models = [pending.result() for pending in pending_models]

    def _add_reputation(self, offline_import: OfflineImport) -> None:
        data = self.publication.data.as_stated()
        table = compute_reputation_with_groups(data).astype({"rank": "Int64", "sybil_group": "Int64"})
        targets = self.publication.users.ids.get_indices(table["user"].to_numpy())
        edges = pd.DataFrame({"source_index": 0, "target_index": targets, "origin": "trustgraph"})
        offline_import.add_record("TrustGraphReputation", {"data_hash": data.content_hash})
        edges[REPUTATION_PROPERTIES] = table[REPUTATION_PROPERTIES].reset_index(drop=True)
        self.reputation_count = offline_import.add_edges("REPUTATION", "User", [edges], "TrustGraphReputation")

    def _fit_model(self, index: int) -> Any:
        with track(f"Fitting {type(self._unfitted_models[index]).__name__}"):
            return self._unfitted_models[index].clone().fit(self.publication.data)

    def _add_lists(self, offline_import: OfflineImport, writer: DerivedEdgeWriter, blocks: Iterable[ListBlock]) -> None:
        edge_type, user_count = writer.edge_type, len(writer.users.ids)
        digests = self._digests[edge_type] = ListDigests.empty(user_count)

        def iter_edges() -> Iterator[pd.DataFrame]:
            with track(f"Computing {edge_type} edges", user_count) as advance:
                for block in blocks:
                    digests.update(block, writer.target_hashes)
                    yield block.edges.assign(origin="trustgraph")
                    advance(len(block.users))

        target_label = "Item" if edge_type == "RECOMMENDED" else "User"
        self._edge_counts[edge_type] = offline_import.add_edges(edge_type, target_label, iter_edges())

    def finish_rewiring(self, lock: JobLock) -> RewireReport:
        self.rewire_plan.write_settings(lock)
        self._digests["SIMILAR"].write(lock, "SIMILAR", self.publication.users.ids)
        lock.write_metadata(compared=self.rewire_plan.compared_at)
        report = self.rewire_plan.build_report()
        return replace(report, written=self._edge_counts["SIMILAR"] + len(report.changes), applied=True)

    def finish_publishing(self, lock: JobLock) -> PublishReport:
        publication, edge_types = self.publication, ["RECOMMENDED", "PREDICTED_TRUST"]
        for edge_type in edge_types:
            digests = self._digests[edge_type].copy(publication.get_input_digests(edge_type))
            digests.write(lock, edge_type, publication.users.ids)
        edge_counts = [self._edge_counts[edge_type] for edge_type in edge_types]
        return publication.build_report(edge_counts, sum(edge_counts))


def _add_stated_and_rewired_edges(offline_import: OfflineImport, data: Dataset, plan: RewirePlan) -> None:
    added, dropped = plan.get_changed_links()
    offline_import.add_stated_edges(data, plan.in_place and np.isin(data.stated.pairs, dropped.pairs))
    derived_links = {"TRUSTS": added} if plan.in_place else {"INFERRED_TRUST": added, "DROPPED_TRUST": dropped}
    for edge_type, links in derived_links.items():
        edges = pd.DataFrame({"source_index": links.source, "target_index": links.target, "origin": "trustgraph"})
        offline_import.add_edges(edge_type, "User", [edges])
