"""Keeps a copy of the stated data close to the graph, at a bounded cost."""

import time
from collections.abc import Mapping
from dataclasses import dataclass, replace

from trustgraph.data.dataset import Dataset
from trustgraph.store.changes import ChangeState, read_change_state, read_changes
from trustgraph.store.database import Database
from trustgraph.store.diagnostics import validate_not_empty
from trustgraph.store.property_formats import EdgeFormat
from trustgraph.store.snapshot import read_snapshot

# While writes leave no sign, the whole graph is read again after this many times as long as reading it took.
COMPARISON_INTERVAL_FACTOR = 40


@dataclass(frozen=True)
class _Copy:
    data: Dataset
    formats: Mapping[str, EdgeFormat]
    state: ChangeState  # from before the data was read
    next_comparison: float  # on the monotonic clock


class ChangeTracker:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._copy: _Copy | None = None

    def read_graph(self, rewired: bool) -> Dataset:
        """Read the whole graph, and track changes from there."""
        started, state = time.monotonic(), read_change_state(self._database)
        snapshot = read_snapshot(self._database, rewired)
        if not (snapshot.metadata.exists or len(snapshot.data.rated) or len(snapshot.data.stated)):
            validate_not_empty(self._database)
        now = time.monotonic()
        next_comparison = now + COMPARISON_INTERVAL_FACTOR * (now - started)
        self._copy = _Copy(snapshot.model_data.as_stated(), snapshot.formats, state, next_comparison)
        return snapshot.model_data

    def read_changes(self) -> tuple[Dataset | None, bool]:
        """Return the stated data with the changes that can be found cheaply, and whether there were any.

        The data is None if the whole graph must be read, or is due to be.
        """
        copy = self._copy
        if copy is None or time.monotonic() >= copy.next_comparison:
            return None, True
        state = read_change_state(self._database, copy.state)
        data = read_changes(self._database, copy.data, copy.formats, copy.state, state)
        if self._copy is not copy:  # another thread has replaced it
            return None, True
        if data is not None:
            self._copy = replace(copy, data=data, state=state)
        return data, data is not copy.data

    def clear(self) -> None:
        self._copy = None
