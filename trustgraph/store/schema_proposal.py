"""Proposes a schema from a sample of an application's graph, for an error message."""

import json
import re
from collections.abc import Sequence
from typing import Any

from neo4j import Record

from trustgraph.graph_schema import DERIVED_TYPES
from trustgraph.store.database import Database
from trustgraph.store.property_formats import parse_time

MAX_LISTED_COUNT = 30  # of labels, and of types
MIN_TIMESTAMP = 1e8  # a smaller number is a rating or a weight
_DISTRUST_NAME = re.compile("distrust|block|mute|ban|foe|report|ignore", re.IGNORECASE)
_RATING_NAME = re.compile("rat|review|like|star|vote|score", re.IGNORECASE)
_ID_NAME = re.compile("(id|key|sku|code|email)$", re.IGNORECASE)


def describe_graph(database: Database, labels: Sequence[str], types: Sequence[str]) -> str:
    """List the graph's labels and relationship types, and propose a schema file."""
    labels = [label for label in labels if not label.startswith("TrustGraph")]
    description = (
        f"Its labels are {', '.join(labels[:MAX_LISTED_COUNT])}, and its relationship types are "
        f"{', '.join(types[:MAX_LISTED_COUNT])}. Name yours in a schema: --schema FILE, or connect(schema=)."
    )
    lines = [f"{field} = {json.dumps(name or False, ensure_ascii=False)}" for field, name in _propose(database).items()]
    return "\n".join([f"{description} This file may suit it:\n", *lines]) if lines else description


def _propose(database: Database) -> dict[str, str | None]:
    patterns = [
        pattern
        for pattern in database.read("internal/sample_relationships")
        if pattern["source_labels"] and pattern["target_labels"] and pattern["type"] not in DERIVED_TYPES
    ]
    links = [pattern for pattern in patterns if set(pattern["source_labels"]) & set(pattern["target_labels"])]
    rating = max(
        (pattern for pattern in patterns if pattern not in links),
        key=lambda pattern: (bool(_RATING_NAME.search(pattern["type"])), bool(_find_property(pattern, _is_value))),
        default=None,
    )
    first = rating or next(iter(links), None)
    if first is None:
        return {}
    user_label = first["source_labels"][0]
    names = {"user_label": user_label, "user_id": _find_id(first["sources"])}
    if rating:
        names |= {"item_label": rating["target_labels"][0], "item_id": _find_id(rating["targets"])}
        names |= {"rating_type": rating["type"], "rating_property": _find_property(rating, _is_value)}
    links = [link for link in links if user_label in link["source_labels"] and user_label in link["target_labels"]]
    if trust := next((link for link in links if not _DISTRUST_NAME.search(link["type"])), None):
        names |= {"trust_type": trust["type"], "weight_property": _find_property(trust, _is_value)}
    names["distrust_type"] = next((link["type"] for link in links if _DISTRUST_NAME.search(link["type"])), None)
    return names | {"time_property": _find_property(first, _is_time)}


def _is_value(value: Any) -> bool:
    return type(value) in (int, float) and abs(value) < MIN_TIMESTAMP


def _is_time(value: Any) -> bool:
    return (value if type(value) in (int, float) else parse_time(value)) >= MIN_TIMESTAMP


def _find_property(pattern: Record, is_suitable: Any) -> str | None:
    names = {name for sample in pattern["samples"] for name, value in sample.items() if is_suitable(value)}
    return min(names, key=lambda name: (not _RATING_NAME.search(name), name), default=None)


def _find_id(nodes: list[dict[str, Any]]) -> str:
    """Choose, of the properties that all sampled nodes have, the one with most distinct values and an id's name."""
    names = [name for name in nodes[0] if all(type(node.get(name)) in (int, str) for node in nodes)]
    return min(
        names, key=lambda name: (-len({node[name] for node in nodes}), not _ID_NAME.search(name), name), default="id"
    )
