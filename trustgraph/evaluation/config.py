"""The options of an evaluation, with their defaults and validation."""

from dataclasses import dataclass
from datetime import date
from enum import StrEnum
from typing import Any, Literal, TypedDict, TypeVar

from trustgraph.errors import InputError
from trustgraph.settings import (
    DEFAULT_LIST_LENGTH,
    is_number,
    validate_field_names,
    validate_integer,
    validate_list_length,
)

Choice = TypeVar("Choice", bound=StrEnum)


class Task(StrEnum):
    """What the models are evaluated on."""

    ratings = "ratings"  # predict held-out ratings
    items = "items"  # rank items against held-out likes and high ratings
    links = "links"  # rank users against held-out trust links
    signs = "signs"  # classify held-out links as trust or distrust
    attack = "attack"  # measure the effect of a shilling attack

    @property
    def is_trust_task(self) -> bool:
        return self in (Task.links, Task.signs)

    @property
    def row_noun(self) -> str:
        """The name of the rows that are split."""
        return "trust links" if self.is_trust_task else "ratings"

    @property
    def metrics(self) -> list[str]:
        """The main metrics. The first ranks the models."""
        return {
            Task.ratings: ["rmse", "mae", "coverage"],
            Task.signs: ["auc", "macro_f1"],
            Task.attack: ["shift", "listed_after"],
        }.get(self, ["ndcg", "recall", "catalogue"])

    @property
    def lower_is_better(self) -> bool:
        return self in (Task.ratings, Task.attack)


class Split(StrEnum):
    """How the test rows are chosen."""

    folds = "folds"  # every row is held out once
    holdout = "holdout"  # a random fraction of the rows
    time = "time"  # the latest fraction of the rows, or those from a cutoff on
    newcomers = "newcomers"  # all the rows of a random fraction of the users


class Attack(StrEnum):
    """How the attack profiles get their filler ratings."""

    copy = "copy"  # each profile copies one real user's ratings
    mimic = "mimic"  # each profile gives popular items their mean ratings


@dataclass(frozen=True)
class EvaluationConfig:
    """The validated options of an evaluation. `tg.evaluate` documents them."""

    task: Task = Task.ratings
    split: Split = Split.folds
    folds: int = 5
    test_share: float = 0.2  # the fraction held out by a split other than folds
    seed: int = 0
    n: int = DEFAULT_LIST_LENGTH
    relevant: float | None = None  # the lowest held-out rating that is a hit; None for the training median
    max_users: int | None = None  # the number of users sampled in each fold; None for all
    attack: Attack = Attack.copy
    fake_share: float = 0.05  # attack profiles per real rater
    item: int | str | None = None  # the attack's target; None to sample a poorly rated item in each fold
    ring_density: float | None = None  # the fraction of the other attackers that each trusts; None for three of them
    attack_links: int = 5  # real users who trust an attacker
    camouflage_links: int = 1  # real users whom each attacker trusts
    windows: int = 1  # the number of consecutive test periods of a split by time
    cutoff: str | float | date | None = None  # the start of the first window; None to derive it from `test_share`

    def __post_init__(self) -> None:
        validated: dict[str, Any] = {
            "task": _validate_choice("task", self.task, Task),
            "split": _validate_choice("split", self.split, Split),
            "attack": _validate_choice("attack", self.attack, Attack),
            "folds": validate_integer("folds", self.folds, minimum=2),
            "windows": validate_integer("windows", self.windows),
            "seed": validate_integer("seed", self.seed, minimum=0),
            "attack_links": validate_integer("attack_links", self.attack_links, minimum=0),
            "camouflage_links": validate_integer("camouflage_links", self.camouflage_links, minimum=0),
            "n": validate_list_length(self.n),
        }
        vars(self).update(validated)
        if self.max_users is not None:
            validate_integer("max_users", self.max_users)
        for name in ("test_share", "fake_share"):
            if not (is_number(fraction := getattr(self, name)) and 0 < fraction < 1):
                raise InputError(f"{name} must be a number above 0 and below 1, not {fraction!r}.")
        if self.ring_density is not None and not (is_number(self.ring_density) and 0 < self.ring_density <= 1):
            raise InputError(f"ring_density must be a number above 0 and at most 1, not {self.ring_density!r}.")
        if self.relevant is not None and not is_number(self.relevant):
            raise InputError(f"relevant must be a rating, not {self.relevant!r}.")
        for name in ("windows", "cutoff"):
            if self.split is not Split.time and (value := getattr(self, name)) != getattr(EvaluationConfig, name):
                raise InputError(f"{name}={value!r} requires split='time', got split='{self.split}'.")

    @classmethod
    def from_keywords(cls, **options: Any) -> "EvaluationConfig":
        """Create the config from keyword arguments, and raise InputError for an unknown keyword."""
        validate_field_names(options, cls)
        return cls(**options)

    @property
    def fold_count(self) -> int:
        return self.folds if self.split is Split.folds else self.windows


TaskName = Literal["ratings", "items", "links", "signs", "attack"]


class EvaluationKeywords(TypedDict, total=False):
    """The fields of EvaluationConfig except `task`, to annotate keyword arguments with `Unpack`."""

    split: Split | Literal["folds", "holdout", "time", "newcomers"] | None
    folds: int
    test_share: float
    seed: int
    n: int
    relevant: float | None
    max_users: int | None
    attack: Attack | Literal["copy", "mimic"]
    fake_share: float
    item: int | str | None
    ring_density: float | None
    attack_links: int
    camouflage_links: int
    windows: int
    cutoff: str | float | date | None


def _validate_choice(name: str, value: Any, choices: type[Choice]) -> Choice:
    if value not in list(choices):
        raise InputError(f"{name} must be one of {', '.join(choices)}, not {value!r}.")
    return choices(value)
