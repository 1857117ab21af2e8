"""What a job did, or would do."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import pandas as pd

from trustgraph.data.io.report import ReadReport
from trustgraph.data.validation import build_unmatched_trust_warning
from trustgraph.errors import InputError
from trustgraph.settings import Settings
from trustgraph.store.load import EdgePlan, LoadPlan

MAX_EXAMPLE_COUNT = 3  # of each kind of conflict

_CONFLICT_DESCRIPTIONS = {
    "outdated": "older than the graph's and left out",
    "live_kept": "left out, since a live write changed or deleted the pair",
    "live_overwritten": "applied over a live change",
    "live_only": "not in the file, and kept as live changes",
    "blocked": "of forgotten users, left out",
}
_COUNT_DESCRIPTIONS = _CONFLICT_DESCRIPTIONS | {"gone": "no longer in the file but kept (sync removes them)"}


@dataclass(frozen=True)
class Counts:
    """What a load does to the ratings, or to the links.

    Attributes:
        added: Rows that created an edge.
        changed: Rows that changed one.
        unchanged: Rows that the graph already agreed with.
        outdated: Rows left out because the graph has a later time for the pair.
        removed: Edges deleted by a weight of 0, or by `sync`.
        gone: Edges that `sync` would delete, since the file no longer has them.
        live_kept: Rows left out because of a live change, where no time decides.
        live_overwritten: Of the added, changed and removed edges, those that replaced a live change.
        live_only: Edges that the file lacks, and that stay because they are live changes.
        blocked: Rows left out because a user of theirs was forgotten.
    """

    added: int = 0
    changed: int = 0
    unchanged: int = 0
    outdated: int = 0
    removed: int = 0
    gone: int = 0
    live_kept: int = 0
    live_overwritten: int = 0
    live_only: int = 0
    blocked: int = 0


def _get_conflict_masks(plan: EdgePlan) -> dict[str, tuple[np.ndarray, np.ndarray]]:
    """Return, for each kind of conflict, a mask over the rows and one over the graph's unlisted edges."""
    merge = plan.merge
    no_rows, no_edges = np.zeros(len(plan.rows), bool), np.zeros(len(merge.unlisted), bool)
    return {
        "outdated": (merge.is_outdated, no_edges),
        "live_kept": (merge.is_rejected & ~merge.is_outdated, no_edges),
        "live_overwritten": (merge.overwrites_live_change, merge.unlisted_is_live & merge.unlisted_is_deleted),
        "live_only": (no_rows, merge.unlisted_is_live & ~merge.unlisted_is_deleted),
        "blocked": (merge.is_blocked, no_edges),
    }


def _count_outcomes(plan: EdgePlan) -> Counts:
    merge = plan.merge
    is_new, is_withdrawal = np.isnan(merge.graph_value), np.isnan(plan.rows.value)
    masks = _get_conflict_masks(plan) | {
        "added": (merge.is_applied & is_new,),
        "changed": (merge.is_applied & ~is_new & ~is_withdrawal,),
        "unchanged": (~(merge.is_applied | merge.is_rejected | merge.is_blocked),),
        "removed": (merge.is_applied & is_withdrawal, merge.unlisted_is_deleted),
        "gone": (~merge.unlisted_is_live & ~merge.unlisted_is_deleted,),
    }
    return Counts(**{name: sum(int(mask.sum()) for mask in parts) for name, parts in masks.items()})


def _build_conflict_examples(load_plan: LoadPlan) -> pd.DataFrame:
    examples: list[tuple[Any, ...]] = []
    for kind, plan in load_plan.plans.items():
        source_ids, target_ids, unlisted = (
            load_plan.user_ids.ids,
            load_plan.get_target_ids(plan.kind).ids,
            plan.merge.unlisted,
        )
        for conflict, (row_mask, unlisted_mask) in _get_conflict_masks(plan).items():
            if conflict == "blocked":  # a report, which may be logged, must not name a forgotten user
                continue
            rows, edges = (
                np.flatnonzero(row_mask)[:MAX_EXAMPLE_COUNT],
                np.flatnonzero(unlisted_mask)[:MAX_EXAMPLE_COUNT],
            )
            found = [(plan.rows, row, plan.rows.value[row], plan.merge.graph_value[row]) for row in rows]
            found += [(unlisted, edge, np.nan, unlisted.value[edge]) for edge in edges]
            examples += [
                (kind, conflict, source_ids[table.source[index]], target_ids[table.target[index]], *values)
                for table, index, *values in found[:MAX_EXAMPLE_COUNT]
            ]
    return pd.DataFrame(examples, columns=["kind", "conflict", "source", "target", "file_value", "graph_value"])


@dataclass(frozen=True, repr=False)
class LoadReport:
    """What a load did, or would do. It prints as a summary.

    Attributes:
        counts: The Counts of "ratings" and "trust", for those that were given.
        files: How each source was read, with its repeated and skipped rows.
        new_users: The number of users created.
        new_items: The number of items created.
        warnings: Signs that the data is not what was meant.
        conflicts: A few examples of each kind of conflict: kind, conflict, source, target, file_value, graph_value.
            A missing value means no edge, and a like has the value 1.
        described: The number of users and items whose attributes changed.
        dry_run: Whether nothing was written.
    """

    counts: Mapping[str, Counts]
    files: Mapping[str, ReadReport]
    new_users: int
    new_items: int
    warnings: list[str]
    conflicts: pd.DataFrame
    described: int = 0
    dry_run: bool = True

    @property
    def ratings(self) -> Counts:
        """The counts of the ratings."""
        return self.counts.get("ratings", Counts())

    @property
    def trust(self) -> Counts:
        """The counts of the links."""
        return self.counts.get("trust", Counts())

    @property
    def table(self) -> pd.DataFrame:
        """A row for the ratings and one for the trust: kind, the fields of Counts, repeated, skipped."""
        rows = []
        for kind, counts in self.counts.items():
            read = self.files.get(kind, ReadReport("", "", 0))
            rows.append(
                {"kind": kind, **asdict(counts), "repeated": read.repeated, "skipped": sum(read.skipped.values())}
            )
        return pd.DataFrame(rows)

    def __repr__(self) -> str:
        lines = ["A dry run, which writes nothing."] * self.dry_run + [str(report) for report in self.files.values()]
        for kind, counts in self.counts.items():
            shown = {name: count for name, count in asdict(counts).items() if count or name in ("added", "changed")}
            totals = [
                f"{count:,} {_COUNT_DESCRIPTIONS.get(name, name)}"
                for name, count in shown.items()
                if name not in _CONFLICT_DESCRIPTIONS
            ]
            lines.append(f"{kind.title()}: {', '.join(totals)}")
            lines += [
                self._format_conflict(kind, name, shown[name]) for name in _CONFLICT_DESCRIPTIONS if name in shown
            ]
        attributes = f" With new attributes: {self.described:,}." if self.described else ""
        lines.append(f"New users: {self.new_users:,}. New items: {self.new_items:,}.{attributes}")
        return "\n".join(lines + self.warnings)

    def _format_conflict(self, kind: str, conflict: str, count: int) -> str:
        examples = self.conflicts[(self.conflicts["kind"] == kind) & (self.conflicts["conflict"] == conflict)]
        pairs = ", ".join(f"{source} -> {target}" for source, target in examples[["source", "target"]].to_numpy())
        return f"  {count:,} {_CONFLICT_DESCRIPTIONS[conflict]}" + (f", such as {pairs}" if pairs else "")


def build_load_report(plan: LoadPlan, force: bool = True) -> LoadReport:
    """Build the report of a dry run. Without `force`, a sync that would be refused has that among its warnings."""
    warnings = [warning] if (warning := build_unmatched_trust_warning(plan.combined)) else []
    for kind, edge_plan in plan.plans.items():
        if count := edge_plan.merge.future_time_count:
            warnings.append(
                f"{kind.title()}: the time of {count:,} is more than a day in the future. Such a date is stored, "
                "but does not decide between the file and the graph."
            )
    try:
        if not force:
            plan.validate_removals()
    except InputError as error:
        warnings.append(str(error))
    counts = {kind: _count_outcomes(edge_plan) for kind, edge_plan in plan.plans.items()}
    new_counts = len(plan.new_users), len(plan.new_items)
    return LoadReport(counts, plan.data.reports, *new_counts, warnings, _build_conflict_examples(plan))


@dataclass(frozen=True, repr=False)
class RewireReport:
    """What rewiring did, or would do. It prints as a summary.

    Attributes:
        settings: The settings that were used.
        stated: The number of stated trust links.
        changes: truster, trustee, change ("dropped" or "added"), similarity, shared.
        written: The number of edges that this run created, moved, changed or deleted.
        applied: Whether the graph was rewired, which it is not in a dry run.
        in_place: Whether that adds and drops the TRUSTS edges themselves.
    """

    settings: Settings
    stated: int
    changes: pd.DataFrame
    written: int = 0
    applied: bool = False
    in_place: bool = False

    @property
    def dropped(self) -> int:
        """The number of stated links that are dropped."""
        return int((self.changes["change"] == "dropped").sum())

    @property
    def added(self) -> int:
        """The number of links that are added."""
        return len(self.changes) - self.dropped

    @property
    def table(self) -> pd.DataFrame:
        """One row: alpha, beta, stated, dropped, added, written, applied, in_place."""
        counts = {
            name: getattr(self, name) for name in ("stated", "dropped", "added", "written", "applied", "in_place")
        }
        return pd.DataFrame([{"alpha": self.settings.alpha, "beta": self.settings.beta} | counts])

    def __repr__(self) -> str:
        drops, adds = ("drops", "adds") if self.applied else ("would drop", "would add")
        outcome = f"{self.written:,} edges written." if self.applied else "Nothing was written."
        return (
            f"Rewiring {'in place ' * self.in_place}at alpha {self.settings.alpha:g} and beta {self.settings.beta:g} "
            f"{drops} {self.dropped:,} of {self.stated:,} stated links and {adds} {self.added:,}. {outcome}"
        )


@dataclass(frozen=True, repr=False)
class PublishReport:
    """What was published. It prints as a summary, and its fields are properties of the job's run node.

    Attributes:
        rating_model: The model of the RECOMMENDED edges, with its options.
        link_model: The model of the PREDICTED_TRUST edges, with its options.
        recommended: The number of RECOMMENDED edges.
        predicted_trust: The number of PREDICTED_TRUST edges.
        written: The number of edges that this run created, changed or deleted.
    """

    rating_model: str
    link_model: str
    recommended: int
    predicted_trust: int
    written: int

    @property
    def table(self) -> pd.DataFrame:
        """One row, with a column for each attribute."""
        return pd.DataFrame([asdict(self)])

    def __repr__(self) -> str:
        return (
            f"Published {self.recommended:,} RECOMMENDED edges from {self.rating_model} and "
            f"{self.predicted_trust:,} PREDICTED_TRUST edges from {self.link_model}. {self.written:,} edges written."
        )


@dataclass(frozen=True, repr=False)
class RunReport:
    """The report of each stage of `run`. It prints as a summary.

    Attributes:
        load: What was loaded, or None if no source was given.
        rewire: What rewiring did.
        publish: What was published.
    """

    load: LoadReport | None
    rewire: RewireReport
    publish: PublishReport

    @property
    def table(self) -> pd.DataFrame:
        """A row for each count of each stage: step, what, value."""
        records_by_stage = {name: report.table.to_dict("records") for name, report in vars(self).items() if report}
        rows = [
            (record.get("kind", stage), column, value)
            for stage, records in records_by_stage.items()
            for record in records
            for column, value in record.items()
            if column != "kind"
        ]
        return pd.DataFrame(rows, columns=["step", "what", "value"])

    def __repr__(self) -> str:
        return "\n".join(repr(report) for report in vars(self).values() if report)
