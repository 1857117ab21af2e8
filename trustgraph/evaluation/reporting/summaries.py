"""Builds the report sections for the results of `evaluate` and `tune`."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import pandas as pd

from trustgraph.data.dataset import Dataset
from trustgraph.evaluation.comparison import CONFIDENCE_LEVEL
from trustgraph.evaluation.config import EvaluationConfig, Task
from trustgraph.evaluation.evaluate import WITHOUT_TRUST
from trustgraph.evaluation.reporting import charts
from trustgraph.evaluation.reporting.definitions import COLUMN_DEFINITIONS, METRIC_NOUNS
from trustgraph.evaluation.reporting.report import ReportSection, format_metric
from trustgraph.evaluation.splits import NEW_ITEMS
from trustgraph.evaluation.tune import Tuning
from trustgraph.settings import MIN_WARM_USER_ROW_COUNT

_TITLES = {
    Task.ratings: "Predicting ratings",
    Task.items: "Recommending {n} items",
    Task.links: "Suggesting {n} people to trust",
    Task.signs: "Telling trust from distrust",
    Task.attack: "Fake accounts that {attack} ratings, as many as {fake_share:.1%} of the raters",
}
_GAIN_COLUMNS = ["baseline", "gain", "gain_low", "gain_high"]
_MIN_RELATIVE_DIFFERENCE = 0.001  # below it, two metric values are described as equal


def describe_dataset(data: Dataset) -> str:
    return (
        f"{len(data.user_ids):,} users, {len(data.item_ids):,} items, {len(data.rated):,} "
        f"{'likes' if data.likes else 'ratings'} and {len(data.stated):,} stated links."
    )


def build_evaluation_section(table: pd.DataFrame, config: EvaluationConfig) -> ReportSection:
    """Build the section for the `table` that `evaluate` returned for `config`."""
    row_noun = "links of their own" if config.task.is_trust_task else "ratings"
    conclusions = (
        *_describe_best_model(table, config.task),
        *_describe_gain(table, config.task),
        *_describe_effect_of_trust(table, config.task),
    )
    description = [
        *conclusions,
        table.attrs["split"],
        f"In training, cold users have fewer than {MIN_WARM_USER_ROW_COUNT} {row_noun}, and new users have none.",
    ]
    by_group = _build_display_table(table, config.task)
    if (by_group["users"] == NEW_ITEMS).any():
        description.append("New items have no training rating.")
    if empty_groups := list(dict.fromkeys(table["users"][~table["users"].isin(by_group["users"])])):
        description.append(f"Groups with no test rows: {', '.join(empty_groups)}.")
    if "gain" in table:
        description.append(
            f"The gain is the improvement in {config.task.metrics[0]} over the group's best baseline, "
            f"with its paired {CONFIDENCE_LEVEL:.0%} confidence interval."
        )
        gains = [_format_gain(row) for row in by_group.itertuples()]
        by_group = by_group.drop(columns=_GAIN_COLUMNS).assign(gain=gains)
    by_group["seconds"] = by_group["seconds"].map("{:.2f}".format)
    chart = partial(charts.draw_dot_plot, by_group, "model", "users", config.task.metrics)
    definitions = tuple((name, COLUMN_DEFINITIONS[name]) for name in by_group if name in COLUMN_DEFINITIONS)
    title = _TITLES[config.task].format_map(vars(config))
    return ReportSection(config.task, title, " ".join(description), table, chart, by_group, conclusions, definitions)


def _build_display_table(table: pd.DataFrame, task: Task) -> pd.DataFrame:
    """Return the groups that have test rows, each best first, with the main metrics before the other defined ones."""
    groups = [rows for name, rows in table.groupby("users", sort=False) if name == "all" or rows["tested"].any()]
    by_group = pd.concat(_sort_best_first(rows, task) for rows in groups).drop(columns="split")
    defined = [name for name in by_group if by_group[name].notna().any() or name in _GAIN_COLUMNS]
    return by_group[list(dict.fromkeys(["model", "users", *task.metrics, *defined]))]


def _sort_best_first(rows: pd.DataFrame, task: Task) -> pd.DataFrame:
    return rows.sort_values(task.metrics[0], ascending=task.lower_is_better, kind="stable")


def _rank_models(table: pd.DataFrame, task: Task) -> pd.DataFrame:
    """Return the rows over all users that have the main metric, by model and best first."""
    return _sort_best_first(table[table["users"] == "all"], task).dropna(subset=task.metrics[0]).set_index("model")


def _format_difference(value: float, reference: float, task: Task) -> str:
    """Format how `value` compares with `reference`, such as "3.1% better"."""
    if abs(value - reference) <= _MIN_RELATIVE_DIFFERENCE * abs(reference):
        return "about the same"
    direction = "better" if (value < reference) == task.lower_is_better else "worse"
    return f"{abs(value / reference - 1):.1%} {direction}" if min(value, reference) > 0 else direction


def _describe_best_model(table: pd.DataFrame, task: Task) -> list[str]:
    metric = task.metrics[0]
    values = _rank_models(table, task)[metric]
    if values.empty:
        return [f"The {metric} is undefined on these test rows."]
    best, noun = values.index[0], f"{METRIC_NOUNS.get(metric, 'value')} ({metric})"
    sentences = [f"The best {noun} over all users is {format_metric(values[best])}, from {best}."]
    rivals = [model for model in values.index[1:] if not model.endswith(WITHOUT_TRUST)]
    if rivals := [model for model in rivals if model + WITHOUT_TRUST != best]:
        difference = _format_difference(values[rivals[0]], values[best], task)
        sentences.append(f"Next is {rivals[0]}, with {format_metric(values[rivals[0]])}, which is {difference}.")
    return sentences


def _describe_effect_of_trust(table: pd.DataFrame, task: Task) -> Iterator[str]:
    """Yield a sentence for each model that was also fitted without trust."""
    rows, metric = _rank_models(table, task), task.metrics[0]
    for model in rows.index[(rows.index + WITHOUT_TRUST).isin(rows.index)]:
        value, reference = rows[metric][model], rows[metric][model + WITHOUT_TRUST]
        difference = _format_difference(value, reference, task)
        verdict = "helps" if "better" in difference else "harms" if "worse" in difference else "does not change"
        if abs(value - reference) < rows.get(f"{metric}_sd", {}).get(model, 0) and verdict in ("helps", "harms"):
            verdict = f"may {verdict[:-1]}"
            difference += ", but by less than the folds vary"
        yield (
            f"Trust {verdict} {model}: its {metric} is {format_metric(value)} with trust "
            f"and {format_metric(reference)} without, so with trust it is {difference}."
        )


def _describe_gain(table: pd.DataFrame, task: Task) -> list[str]:
    """Return a sentence that compares the best model with the best baseline, if there are both."""
    rows = table[(table["users"] == "all") & ~table["model"].isin(table.attrs["baselines"])]
    if "gain" not in rows or (rows := rows.dropna(subset="gain_low")).empty:
        return []
    row = rows.loc[rows["gain"].idxmax()]
    verdict = "better than" if row.gain_low > 0 else "worse than" if row.gain_high < 0 else "not clearly different from"
    return [
        f"{row.model} is {verdict} the best baseline, {row.baseline}: "
        f"its gain in {task.metrics[0]} is {_format_gain(row)}."
    ]


def _format_gain(row: Any) -> str:
    if pd.isna(row.gain) or row.model == row.baseline:
        return "best baseline" if row.model == row.baseline else "-"
    interval = "" if pd.isna(row.gain_low) else f" ({format_metric(row.gain_low)} to {format_metric(row.gain_high)})"
    return format_metric(row.gain) + interval


def build_tuning_sections(tuning: Tuning) -> Iterator[ReportSection]:
    """Yield a section for each model, with its best trials and the chosen settings' test metric."""
    for model, metric, current, tuned in tuning.check.itertuples(index=False):
        trials = tuning.trials[tuning.trials["model"] == model].dropna(axis=1, how="all")
        top_trials = trials.filter([*tuning.best, metric, f"{metric}_sd", "coverage"]).head(5)
        split_note = ", split by time" if trials["split"].iloc[0] == "time" else ""
        current_note = "" if pd.isna(current) else f"{format_metric(current)} with the current settings and "
        description = (
            f"The best of {len(trials)} trials on the validation rows{split_note}. On rows that were set aside, the "
            f"{metric} is {current_note}{format_metric(tuned)} with the chosen settings."
        )
        yield ReportSection(model, f"Tuning {model}", description, trials, summary_table=top_trials)
