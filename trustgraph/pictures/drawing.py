"""Draws a picture's nodes and edges as SVG, with Matplotlib."""

import io
import warnings
from collections import Counter, defaultdict
from collections.abc import Mapping
from itertools import pairwise
from typing import Literal, NamedTuple

import matplotlib.style
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.markers import CARETLEFT, CARETRIGHT
from matplotlib.patches import PathPatch, Rectangle
from matplotlib.path import Path
from matplotlib.textpath import text_to_path

from trustgraph.pictures.layout import Edge, Node, Position, compute_layout, select_edges

# Horizontal lengths are in points, and vertical ones in rows.
FONT_SIZE, ROW_HEIGHT, BOX_PADDING, COLUMN_GAP = 12, 22, 5, 52
BOX_HEIGHT = 0.82
MIN_SCALE, MAX_SCALE = 0.85, 1.4  # pixels per point. On a narrower screen the picture scrolls, to stay legible
MAX_CAPTION_LENGTH = 22
USER_COLOUR, FOCUS_COLOUR, ITEM_COLOUR = "#dcebf8", "#8fc3ee", "#fdebc8"


class EdgeStyle(NamedTuple):
    description: str
    colour: str
    line_style: Literal["solid", "dashed", "dotted"] = "solid"
    targets_item: bool = False


EDGE_STYLES = {
    "stated": EdgeStyle("trusts (stated)", "#1f6fb2"),
    "added": EdgeStyle("trusts (added by rewiring)", "#1a9c6b"),
    "dropped": EdgeStyle("trusted (dropped by rewiring)", "#8a8f98", "dashed"),
    "distrust": EdgeStyle("distrusts", "#d1352b"),
    "similar": EdgeStyle("is similar to", "#1a9c6b", "dotted"),
    "predicted": EdgeStyle("is likely to trust", "#8e5bc4", "dashed"),
    "rated": EdgeStyle("rated", "#c9a15a", targets_item=True),
    "recommended": EdgeStyle("is recommended", "#e8710a", "dashed", targets_item=True),
}


def format_count(count: int, total: int) -> str:
    return f"{total:,}" if count == total else f"{count:,} of {total:,}"


class _Column(NamedTuple):
    left: float
    right: float


def render_drawing(edges: list[Edge], focus: Node, totals: Mapping[str, int]) -> str:
    """Return the legend and the SVG. `totals` has the number of edges of each kind of which `edges` is a sample."""
    drawn = select_edges(edges, focus)
    positions, routes = compute_layout(drawn, focus)
    rows = [row for route in (positions.values(), *routes.values()) for _, row in route]
    top, bottom = min(rows) - 0.6, max(rows) + 0.6
    text_settings = {"svg.fonttype": "none", "text.parse_math": False, "font.size": FONT_SIZE}
    with matplotlib.style.context(["default", text_settings]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # the browser's fonts draw the text, not Matplotlib's
        columns = _compute_columns(positions)
        has_right_loop = any(start[0] == end[0] == max(columns) for start, *_, end in routes.values())
        width = columns[max(columns)].right + (COLUMN_GAP / 2 if has_right_loop else 1)
        figure = Figure(figsize=(width / 72, (bottom - top) * ROW_HEIGHT / 72))
        axes = figure.add_axes((0, 0, 1, 1), xlim=(0, width), ylim=(bottom, top))
        axes.set_axis_off()
        _draw_edges(axes, routes, columns)
        _draw_nodes(axes, positions, columns, focus)
        text = io.StringIO()
        figure.savefig(text, format="svg", metadata=dict.fromkeys(["Creator", "Date", "Format", "Type"]))
    legend = _render_legend(Counter(edge.kind for edge in drawn), {**Counter(edge.kind for edge in edges), **totals})
    style = f"width: 100%; height: auto; min-width: {MIN_SCALE * width:.0f}px; max-width: {MAX_SCALE * width:.0f}px"
    return f'{legend}<div style="overflow-x: auto"><svg style="{style}"{text.getvalue().partition("<svg")[2]}</div>'


def _get_caption(node: Node) -> str:
    name = " ".join(node.name.split())
    return name if len(name) <= MAX_CAPTION_LENGTH else name[: MAX_CAPTION_LENGTH - 1] + "…"


def _compute_columns(positions: dict[Node, Position]) -> dict[int, _Column]:
    """Make each column as wide as its longest caption, so that most pictures fit a phone."""
    text_widths: defaultdict[int, float] = defaultdict(float)
    for node, (column, _) in positions.items():
        width = text_to_path.get_text_width_height_descent(_get_caption(node), FontProperties(), ismath=False)[0]
        text_widths[column] = max(text_widths[column], width)
    columns, left = {}, 1.0
    for column in range(min(text_widths), max(text_widths) + 1):
        columns[column] = _Column(left, left + text_widths[column] + 2 * BOX_PADDING)
        left = columns[column].right + COLUMN_GAP
    return columns


def _draw_nodes(axes: Axes, positions: dict[Node, Position], columns: dict[int, _Column], focus: Node) -> None:
    for node, (column, y) in positions.items():
        colour = ITEM_COLOUR if node.is_item else FOCUS_COLOUR if node == focus else USER_COLOUR
        left, right = columns[column]
        axes.add_patch(Rectangle((left, y - BOX_HEIGHT / 2), right - left, BOX_HEIGHT, color=colour))
        axes.text((left + right) / 2, y, _get_caption(node), ha="center", va="center")


def _draw_edges(axes: Axes, routes: dict[Edge, list[Position]], columns: dict[int, _Column]) -> None:
    out_degrees, in_degrees = Counter(edge.source for edge in routes), Counter(edge.target for edge in routes)
    pair_counts = Counter(frozenset(edge[:2]) for edge in routes)
    drawn_counts: Counter[frozenset] = Counter()
    for edge, route in routes.items():
        pair, style = frozenset(edge[:2]), EDGE_STYLES[edge.kind]
        drawn_counts[pair] += 1
        offset = (drawn_counts[pair] / (pair_counts[pair] + 1) - 0.5) * BOX_HEIGHT  # separates the edges of one pair
        points = [point for hop in pairwise(route) for point in _compute_curve(*hop, offset, columns)]
        codes = [Path.LINETO, Path.CURVE4, Path.CURVE4, Path.CURVE4] * (len(route) - 1)
        path = Path(points, [Path.MOVETO, *codes[1:]])
        axes.add_patch(PathPatch(path, fill=False, color=style.colour, linestyle=style.line_style))
        points_right = points[-2][0] < points[-1][0]
        axes.plot(*points[-1], marker=CARETRIGHT if points_right else CARETLEFT, markersize=5, color=style.colour)
        # The label goes at the less crowded end.
        (x, y), (adjacent_x, _) = points[:2] if out_degrees[edge.source] < in_degrees[edge.target] else points[:-3:-1]
        x += (1 if adjacent_x > x else -1) * (7 + 14 * (drawn_counts[pair] - 1))
        if len(route) > 2 and min(out_degrees[edge.source], in_degrees[edge.target]) > 1:  # both ends are crowded
            (x, y), adjacent_x = points[3], points[4][0]
        background = {"facecolor": "white", "edgecolor": "none", "pad": 0.5}
        axes.text(x, y, edge.label, ha="left" if adjacent_x > x else "right", va="center", size=11, bbox=background)


def _compute_curve(
    start: Position, end: Position, offset: float, columns: dict[int, _Column]
) -> list[tuple[float, float]]:
    """Return a Bézier curve between the facing sides of two boxes, or around the right of two in one column."""

    def get_end_points(position: Position, other: Position) -> list[tuple[float, float]]:
        (left, right), y = columns[position[0]], position[1] + offset
        x, direction = (right, 1) if position[0] <= other[0] else (left, -1)
        return [(x, y), (x + direction * COLUMN_GAP / 2, y)]

    return get_end_points(start, end) + get_end_points(end, start)[::-1]


def _render_legend(drawn: Counter[str], totals: Mapping[str, int]) -> str:
    entries = [
        f'<li><span style="display: inline-block; width: 2em; margin: 0.25em 0.4em 0.25em 0; '
        f'border-top: 2px {line_style} {colour}"></span>{description}: {format_count(drawn[kind], totals[kind])}</li>'
        for kind, (description, colour, line_style, _) in EDGE_STYLES.items()
        if kind in totals
    ]
    style = "display: flex; flex-wrap: wrap; gap: 0.2em 1.5em; list-style: none; padding: 0"
    return f'<ul style="{style}">{"".join(entries)}</ul>'
