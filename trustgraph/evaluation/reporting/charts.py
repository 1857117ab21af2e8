"""Charts as PNG bytes, with one panel for each metric. A narrow chart, for a phone, stacks its panels."""

import io
import textwrap
from typing import TYPE_CHECKING, Any

import pandas as pd

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

COLOURS = ["#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#333333"]  # colour-blind safe
MARKERS = "os^Dvx+"
NARROW_WIDTH_INCHES = 3.8  # about 360 CSS pixels, so that text keeps its size
MAX_NARROW_LABEL_LENGTH = 18


def draw_line_chart(
    table: pd.DataFrame, x: str, series: str, metrics: list[str], log_axes: str = "", is_narrow: bool = False
) -> bytes:
    """Draw a line along column `x` for each value of column `series`. `log_axes` may contain "x" and "y"."""
    figure, panels = _create_panels(metrics, 3.8, is_narrow)
    for panel, metric in zip(panels, metrics, strict=True):
        for series_index, (name, rows) in enumerate(table.groupby(series, sort=False)):
            panel.plot(rows[x], rows[metric], label=name, markerfacecolor="none", **_get_series_style(series_index))
        panel.set(xlabel=x, **{f"{axis}scale": "log" for axis in log_axes})
        panel.set_xticks(ticks := table[x].unique(), [f"{tick:g}" for tick in ticks])
        panel.set_xticks([], minor=True)
    _add_legend(figure, panels[0], None, is_narrow)
    return _encode_png(figure)


def draw_dot_plot(
    table: pd.DataFrame, label: str, series: str | None, metrics: list[str], is_narrow: bool = False
) -> bytes:
    """Draw a row for each value of column `label`, with a dot and error bar for each value of column `series`."""
    labels = pd.Index(table[label].unique())
    groups = list(table.groupby(series, sort=False)) if series else [("", table)]
    tick_labels = [textwrap.fill(str(text), MAX_NARROW_LABEL_LENGTH) for text in labels] if is_narrow else list(labels)
    line_count = max(str(text).count("\n") + 1 for text in tick_labels)
    row_height = max(0.25 + 0.08 * len(groups), 0.19 * line_count)
    figure, panels = _create_panels(metrics, 1 + len(labels) * row_height, is_narrow)
    for panel, metric in zip(panels, metrics, strict=True):
        for series_index, (name, rows) in enumerate(groups):
            y_positions = labels.get_indexer(rows[label]) + 0.22 * (series_index - (len(groups) - 1) / 2)
            standard_deviations = rows.get(f"{metric}_sd")
            panel.errorbar(
                rows[metric],
                y_positions,
                xerr=standard_deviations,
                label=name,
                linestyle="none",
                **_get_series_style(series_index),
            )
        panel.set(ylim=(len(labels) - 0.5, -0.5))
        panel.set_yticks(range(len(labels)), tick_labels, parse_math=False)
        panel.tick_params(labelleft=is_narrow or panel is panels[0])
        panel.locator_params(axis="x", nbins=4)
    if series:
        _add_legend(figure, panels[0], series, is_narrow)
    return _encode_png(figure)


def _add_legend(figure: "Figure", panel: "Axes", title: str | None, is_narrow: bool) -> None:
    location: Any = "outside upper center" if is_narrow else "outside right upper"
    figure.legend(*panel.get_legend_handles_labels(), title=title, loc=location, ncols=1 + is_narrow, frameon=False)


def _get_series_style(series_index: int) -> dict[str, Any]:
    return {"color": COLOURS[series_index], "marker": MARKERS[series_index], "markersize": 5}


def _create_panels(metrics: list[str], height: float, is_narrow: bool) -> tuple["Figure", list["Axes"]]:
    from matplotlib.figure import Figure  # slow to import, and most evaluations draw no chart

    size = (NARROW_WIDTH_INCHES, height * len(metrics)) if is_narrow else (3 + 3.6 * len(metrics), height)
    figure = Figure(figsize=size, layout="constrained")
    panels = list(figure.subplots(*((len(metrics), 1) if is_narrow else (1, len(metrics))), squeeze=False).flat)
    for panel, metric in zip(panels, metrics, strict=True):
        panel.set_title(metric)
        panel.grid(color="#e8e8e8")
        panel.spines[["top", "right"]].set_visible(False)
    return figure, panels


def _encode_png(figure: "Figure") -> bytes:
    buffer = io.BytesIO()
    figure.savefig(buffer, format="png", dpi=120)
    return buffer.getvalue()
