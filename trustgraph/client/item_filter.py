"""Resolves `where` filters to the items that match them in the live graph."""

import json
import time
from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from trustgraph.data.ids import Id, IdMap, to_id_array
from trustgraph.data.selection import IdSelection
from trustgraph.errors import InputError
from trustgraph.store.database import Database

MAX_AGE_SECONDS = 30  # by which an item that begins to match may lag
MAX_CACHED_FILTER_COUNT = 64

Conditions = dict[str, list[Any]]  # as `validate_where` returns them


def validate_properties(database: Database, conditions: Conditions, loaded_properties: Collection[str] = ()) -> None:
    """Raise InputError if no item has a property of `conditions`, unless it is about to be loaded."""
    properties = [name for name in conditions if name not in loaded_properties]
    for name, known in database.read("internal/find_unknown_item_properties", properties=properties):
        raise InputError(f"where: no item has the property {name!r}. Items have {', '.join(sorted(known)) or 'none'}.")


def find_matching_items(database: Database, conditions: Conditions, among: list[Id] | None = None) -> IdMap:
    parameters = [{"property": name, "values": values} for name, values in conditions.items()]
    ((ids,),) = database.read("internal/find_matching_items", conditions=parameters, ids=among)
    return IdMap.from_ids(to_id_array(ids))


@dataclass(frozen=True)
class Matches:
    items: IdSelection
    change_token: str  # at which exactly these items matched
    expires_at: float  # on the monotonic clock


class ItemFilterCache:
    """Keeps each filter's matches, since finding them scans every item. Safe to share between threads."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._matches_by_filter: dict[str, Matches] = {}

    def get_matches(self, conditions: Conditions, change_token: str) -> Matches:
        key, now = json.dumps(conditions), time.monotonic()
        matches = self._matches_by_filter.get(key)
        if matches is None or (matches.change_token != change_token and now > matches.expires_at):
            if matches:  # other threads keep using these meanwhile
                self._matches_by_filter[key] = replace(matches, expires_at=now + MAX_AGE_SECONDS)
            validate_properties(self._database, conditions)
            matches = Matches(
                IdSelection(find_matching_items(self._database, conditions)), change_token, now + MAX_AGE_SECONDS
            )
            self._matches_by_filter[key] = matches
            for evicted in list(self._matches_by_filter)[:-MAX_CACHED_FILTER_COUNT]:
                self._matches_by_filter.pop(evicted, None)
        return matches

    def verify_matches(self, conditions: Conditions, ids: np.ndarray) -> bool:
        """Return whether the distinct items `ids` match now. If not, the next `get_matches` omits the rest."""
        failed = ids[find_matching_items(self._database, conditions, ids.tolist()).get_indices(ids) < 0]
        if not len(failed):
            return True
        key = json.dumps(conditions)
        # Removing a few saves a scan, but each removal costs another list, so many call for the scan.
        if (matches := self._matches_by_filter.pop(key, None)) and len(failed) <= len(ids) / 2:
            remaining = np.flatnonzero(IdMap.from_ids(failed).get_indices(matches.items.id_map.ids) < 0)
            self._matches_by_filter[key] = replace(
                matches, items=IdSelection(matches.items.id_map.select_used(remaining))
            )
        return False
