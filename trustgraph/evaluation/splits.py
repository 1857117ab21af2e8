"""Train/test splits. The training data contains nothing from a test row, including ids that only test rows have."""

from dataclasses import dataclass, replace
from fractions import Fraction

import numpy as np
import pandas as pd
from propcache import cached_property

from trustgraph.data.dataset import Dataset
from trustgraph.data.edges import Edges
from trustgraph.data.ids import UNKNOWN, IdMap, sort_unique
from trustgraph.data.repeats import is_first_seen_before, rewind_edges
from trustgraph.errors import InputError
from trustgraph.evaluation.config import EvaluationConfig, Split, Task
from trustgraph.evaluation.time_windows import find_cutoff_times, format_time
from trustgraph.settings import MIN_WARM_USER_ROW_COUNT

NEW_ITEMS = "new items"  # the group of test rows whose item has no training rating
_SPLIT_DESCRIPTIONS = {
    Split.folds: "Means over {folds} random folds (seed {seed}), ± their standard deviation.",
    Split.holdout: "A random {test_share:.0%} of the rows is held out (seed {seed}).",
    Split.newcomers: "All the rows of {test_share:.0%} of the users are held out (seed {seed}).",
}


@dataclass(frozen=True)
class Fold:
    """Training data, and test rows as parallel arrays of `users`, `targets` (both ids) and `values`."""

    config: EvaluationConfig
    index: int
    train: Dataset
    users: np.ndarray
    targets: np.ndarray
    values: np.ndarray

    def create_rng(self) -> np.random.Generator:
        """Return a generator whose seed depends on the fold but not on the model."""
        return np.random.default_rng([self.config.seed, self.index])

    def sample_users(self, users: np.ndarray) -> np.ndarray:
        """Return the unique `users`, subsampled to at most `config.max_users`."""
        unique_users = pd.unique(users)
        return unique_users[np.sort(self.create_rng().permutation(len(unique_users))[: self.config.max_users])]

    def select_test_rows(self, selector: np.ndarray | slice = slice(None)) -> "Fold":
        """Return this fold with only the test rows that `selector` selects, subsampled by user."""
        users, targets, values = self.users[selector], self.targets[selector], self.values[selector]
        is_sampled = pd.Index(users).isin(self.sample_users(users))
        return replace(self, users=users[is_sampled], targets=targets[is_sampled], values=values[is_sampled])

    def get_group_masks(self, users: np.ndarray) -> dict[str, np.ndarray]:
        """Return masks over `users` for the groups "all", "cold" and "new" (no training rows)."""
        adjacency = self.train.by_truster if self.config.task.is_trust_task else self.train.by_user
        training_counts = np.append(adjacency.degrees, 0)[self.train.user_ids.get_indices(users)]
        return {
            "all": training_counts >= 0,
            "cold": training_counts < MIN_WARM_USER_ROW_COUNT,
            "new": training_counts == 0,
        }

    def find_new_items(self, items: np.ndarray) -> np.ndarray:
        """Return a mask of the `items` that have no training rating."""
        return np.append(self.train.by_item.degrees, 0)[self.train.item_ids.get_indices(items)] == 0

    @cached_property
    def test_group_masks(self) -> dict[str, np.ndarray]:
        return self.get_group_masks(self.users)


def get_task_edges(data: Dataset, task: Task) -> Edges:
    """Return the rows that are split: the links for a trust task, and otherwise the ratings."""
    return data.stated if task.is_trust_task else data.rated


def find_relevant_rows(values: np.ndarray, train: Dataset, relevant: float | None) -> np.ndarray:
    """Return a mask of the `values` that are likes or at least `relevant`, by default the median rating of `train`."""
    return np.isnan(values) | (values >= (np.median(train.rated.value) if relevant is None else relevant))


def build_fold(data: Dataset, config: EvaluationConfig, index: int = 0) -> Fold:
    """Build fold or window `index`."""
    is_trust_task, noun = config.task.is_trust_task, config.task.row_noun
    edges = get_task_edges(data, config.task)
    if len(edges) < max(config.fold_count, 2):
        raise InputError(
            f"Too few rows to split: there are {len(edges)} {noun}, "
            f"and {config.fold_count if config.fold_count > 1 else 'the training and test'} folds need one each."
        )
    if config.split is Split.time:
        return build_time_fold(data, config, index, *find_cutoff_times(edges, config)[index : index + 2])
    if config.split is Split.newcomers:
        is_held_out = _select_newcomer_rows(edges, data.rated if is_trust_task else data.stated, config)
    else:
        fraction = Fraction(1, config.folds) if config.split is Split.folds else config.test_share
        is_held_out = _sample_fraction(len(edges), fraction, config.seed, index)
    if is_held_out.all():
        raise InputError(f"Too few rows to split: all {len(edges)} {noun} would be held out.")
    rated, stated = (data.rated, edges[~is_held_out]) if is_trust_task else (edges[~is_held_out], data.stated)
    return _create_fold(data, config, index, _build_training_dataset(data, rated, stated), edges[is_held_out])


def build_time_fold(data: Dataset, config: EvaluationConfig, index: int, start_time: float, end_time: float) -> Fold:
    """Train on the data as it was before `start_time`, and test on the pairs first seen from then until `end_time`."""
    rated = rewind_edges(data.rated, start_time, data.rated_events)
    stated = rewind_edges(data.stated, start_time, data.stated_events)
    train = _build_training_dataset(data, rated, stated[stated.value != 0])  # 0 is a withdrawal

    def select_earlier_events(events: Edges, old_targets: IdMap, new_targets: IdMap) -> Edges:
        events = events.reindex((data.user_ids, old_targets), (train.user_ids, new_targets))
        return events[~(events.times >= start_time) & (events.source != UNKNOWN) & (events.target != UNKNOWN)]

    # `tune` splits the training data again.
    train.rated_events = select_earlier_events(data.rated_events, data.item_ids, train.item_ids)
    train.stated_events = select_earlier_events(data.stated_events, data.user_ids, train.user_ids)
    edges = get_task_edges(data, config.task)
    is_held_out = is_first_seen_before(edges, end_time) & ~is_first_seen_before(edges, start_time)
    return _create_fold(data, config, index, train, edges[is_held_out])


def _create_fold(data: Dataset, config: EvaluationConfig, index: int, train: Dataset, test_edges: Edges) -> Fold:
    target_ids = data.user_ids if config.task.is_trust_task else data.item_ids
    users, targets = data.user_ids.ids[test_edges.source], target_ids.ids[test_edges.target]
    return Fold(config, index, train, users, targets, test_edges.value)


def describe_split(data: Dataset, config: EvaluationConfig) -> str:
    """Return a sentence that says which rows of `data` are held out."""
    if config.split is not Split.time:
        return _SPLIT_DESCRIPTIONS[config.split].format_map(vars(config))
    edges = get_task_edges(data, config.task)
    start_time = find_cutoff_times(edges, config)[0]
    description = (
        f"Split by time: the latest {np.mean(edges.first_times >= start_time):.0%} of the {config.task.row_noun}, "
        f"from {format_time(start_time)} UTC on, are held out"
    )
    if config.windows == 1:
        return f"{description}."
    return f"{description} in {config.windows} rolling windows. Figures are means ± their standard deviation."


def _sample_fraction(row_count: int, fraction: float | Fraction, seed: int, index: int = 0) -> np.ndarray:
    """Return a random mask. For 1/k it is `permutation(row_count) % k == index`, so a holdout equals fold 0."""
    numerator, denominator = Fraction(fraction).limit_denominator(10**6).as_integer_ratio()
    return (np.random.default_rng(seed).permutation(row_count) - index) * numerator % denominator < max(numerator, 1)


def _select_newcomer_rows(edges: Edges, other_edges: Edges, config: EvaluationConfig) -> np.ndarray:
    """Return a mask of all the `edges` of randomly chosen users, who also have `other_edges` if any user does."""
    users = np.intersect1d(edges.source, other_edges.source)
    if not len(users):
        users = sort_unique(edges.source)
    return np.isin(edges.source, users[_sample_fraction(len(users), config.test_share, config.seed)])


def _build_training_dataset(data: Dataset, rated: Edges, stated: Edges) -> Dataset:
    """Return a Dataset of these edges and their users and items, and of all items that have a row of attributes."""
    user_ids = data.user_ids.select_used(rated.source, stated.source, stated.target)
    item_ids = data.item_ids.select_used(rated.target)
    if data.items is not None:
        item_ids |= IdMap.from_ids(data.items["id"])
    train = Dataset.from_edges(
        user_ids,
        item_ids,
        rated.reindex((data.user_ids, data.item_ids), (user_ids, item_ids)),
        stated.reindex((data.user_ids, data.user_ids), (user_ids, user_ids)),
    )
    train.items = data.items
    if data.users is not None:
        train.users = data.users[user_ids.get_indices(data.users["id"].to_numpy()) != UNKNOWN]
    return train
