"""Pictures of a few users and their edges, for a notebook or as one HTML file that needs no network."""

from collections.abc import Mapping
from html import escape
from os import PathLike
from typing import Any

import pandas as pd

from trustgraph.data.arguments import to_path
from trustgraph.data.ids import Id

MAX_LISTED_EDGE_COUNT = 2000


class Picture:
    """A drawing of edges between users and items. It renders itself in a notebook.

    At most 70 nodes and 120 edges are drawn, the first of each kind, and the legend gives the counts.

    Args:
        edges: One row for each edge, with the columns `source`, `target`, `kind` and, optionally, `label`.
            `kind` is stated, added, dropped, distrust, similar or predicted for an edge to a user, and rated or
            recommended for an edge to an item.
        names: The display names of users and of items, by id. A node without a name shows its id.
        focus: The user from whom the layout starts. Defaults to the source of the first edge.
        totals: The number of edges of each kind that exist, where `edges` has only some of them.
    """

    def __init__(
        self,
        edges: pd.DataFrame,
        names: tuple[Mapping[Id, Any], Mapping[Id, Any]] | None = None,
        focus: Id | None = None,
        totals: Mapping[str, int] | None = None,
    ) -> None:
        self.edges = edges
        self.names = names or ({}, {})
        self.focus = focus
        self.totals = totals or {}

    def __repr__(self) -> str:
        return f"<Picture of {len(self.edges):,} edges; .save(path) writes it as HTML>"

    def save(self, path: str | PathLike[str]) -> None:
        """Write the picture as one HTML file that needs no network and no script.

        Args:
            path: The file to write. An existing file is replaced.

        Raises:
            OSError: If `path` cannot be written.
        """
        title = escape("trustgraph" if self.focus is None else self._get_name(self.focus))
        head = '<!doctype html><meta charset="utf-8"><meta name="viewport" content="width=device-width">'
        page = f"{head}<title>{title}</title>{self._repr_html_()}"
        to_path(path).write_text(page, encoding="utf-8")

    def _repr_html_(self) -> str:
        from trustgraph.pictures.drawing import EDGE_STYLES, format_count, render_drawing
        from trustgraph.pictures.layout import Edge, Node

        def build_node(id: Id, is_item: bool = False) -> Node:
            return Node(id, is_item, self._get_name(id, is_item))

        rows = self.edges.reindex(columns=["source", "target", "kind", "label"])
        edges = [
            Edge(build_node(source), build_node(target, EDGE_STYLES[kind].targets_item), kind, _format_text(label))
            for source, target, kind, label in rows.itertuples(index=False)
        ]
        if not edges and self.focus is None:
            return "<p>No edges.</p>"
        edge_table = pd.DataFrame(
            (source.name, EDGE_STYLES[kind].description, target.name, label)
            for source, target, kind, label in edges[:MAX_LISTED_EDGE_COUNT]
        )
        focus = edges[0].source if self.focus is None else build_node(self.focus)
        # The classes stop a notebook's MathJax from typesetting names with dollar signs.
        return (
            '<div class="tex2jax_ignore mathjax_ignore" style="font: 14px sans-serif; overflow-wrap: anywhere">'
            f"{render_drawing(edges, focus, self.totals)}"
            f"<details><summary>{format_count(len(edge_table), len(edges))} edges as a list</summary>"
            f"{edge_table.to_html(header=False, index=False, border=0)}</details></div>"
        )

    def _get_name(self, id: Id, is_item: bool = False) -> str:
        return _format_text(self.names[is_item].get(id)) or str(id)


def _format_text(value: Any) -> str:
    if pd.isna(value) is True:
        return ""
    return f"{value:.3g}" if isinstance(value, float) else str(value)
