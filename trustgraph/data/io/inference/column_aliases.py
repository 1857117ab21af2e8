"""The known aliases of each column role, and the roles that each kind of source has."""

import re
import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from propcache import cached_property

from trustgraph.data.io.inference.typed_headers import list_name_forms, split_type_suffix
from trustgraph.data.io.options import ReadOptions

USER_NOUNS = "user customer member reviewer rater person account buyer client profile reader visitor"
ITEM_NOUNS = "item movie product film book article song track artist business game app recipe anime show video"
_TRUSTER_NOUNS = "truster trustor follower source src from fromnode fromuser sourceuser user1 usera node1 u1"
_TRUSTEE_NOUNS = (
    "trustee trusted trusteduser followee followed following follows friend ratee "
    "target dst dest destination to tonode touser targetuser user2 userb node2 u2"
)
_ROLES_BY_KIND = {
    "ratings": ("user", "item", "rating", "time", "event"),
    "trust": ("truster", "trustee", "weight", "trust_time", "type"),
}


def _build_id_aliases(nouns: str) -> tuple[str, str]:
    """Return two alias groups, so that `user_id` takes priority over `user` and `user_name`."""
    return re.sub(r"\w+", r"\g<0>id", nouns), re.sub(r"\w+", r"\g<0> \g<0>name", nouns)


_USER_ALIASES, _ITEM_ALIASES = _build_id_aliases(USER_NOUNS), _build_id_aliases(ITEM_NOUNS)
_TIME_ALIASES = (
    "timestamp datetime ts unixtime unixreviewtime ratedat updatedat",
    "date ratingdate reviewdate daterated updated",
    "time createdat created since when reviewtime",
)
_TITLE_ALIASES = "title movietitle booktitle"
_RATING_ALIASES = "rating ratings stars star starrating userrating ratingvalue movierating bookrating overall"
_WEIGHT_ALIASES = "weight trustvalue trustweight trustscore"
_EVENT_ALIASES = "event eventtype eventname action actiontype behavior behaviortype interaction interactiontype"
# For each role, groups of space-separated aliases in descending priority.
_ALIASES_BY_ROLE = {
    "user": (*_USER_ALIASES, "uid u author login email", "source sourceid from startid uname"),
    "item": (*_ITEM_ALIASES, "parentasin", "iid i sku asin isbn", _TITLE_ALIASES, "target targetid to endid mid"),
    "rating": (_RATING_ALIASES, "score rate grade vote liked", "value weight r"),
    "time": _TIME_ALIASES,
    "event": (_EVENT_ALIASES, "type", "kind"),
    "truster": (*_build_id_aliases(_TRUSTER_NOUNS), *_USER_ALIASES, "start startid followers trusters"),
    "trustee": (
        *_build_id_aliases(_TRUSTEE_NOUNS),
        *_USER_ALIASES,
        "end endid friends friendids followees trustees trusts",
    ),
    "weight": (_WEIGHT_ALIASES, "sign", "trust value strength rating score level"),
    "trust_time": _TIME_ALIASES,
    "type": ("type typer reltype relationshiptype relationtype edgetype linktype", "relationship relation"),
    "name": ("name", re.sub(r"\w+", r"\g<0>name", f"full display {USER_NOUNS} {ITEM_NOUNS}")),
    "title": ("title", re.sub(r"\w+", r"\g<0>title", ITEM_NOUNS)),
}


def normalize_column_name(name: str) -> str:
    """Normalize a name: `userId`, `USER ID`, `# user_id` and RecBole's `user_id:token` all give `userid`."""
    return re.sub(r"[\W_]", "", split_type_suffix(name)[0].casefold())


@dataclass(frozen=True)
class SourceSpec(ReadOptions):
    """The reading options of one source, and its kind, which determines the columns to look for."""

    kind: str = "ratings"  # or "trust", "users" or "items"
    own_options: frozenset[str] = frozenset()  # the names of those that were set for this source alone
    has_other_sources: bool = False

    @property
    def roles(self) -> tuple[str, ...]:
        return _ROLES_BY_KIND.get(self.kind, (self.kind[:-1], "name", "title"))

    @property
    def id_roles(self) -> tuple[str, ...]:
        """The roles of the id columns, which every row must fill."""
        return self.roles[: 2 if self.kind in _ROLES_BY_KIND else 1]

    def format_option(self, name: str, value: Any) -> str:
        """Format an option for an error message. One that would affect another source is restricted to this one."""
        is_edge_option = self.kind in _ROLES_BY_KIND and name.endswith(("_column", "likes"))
        if name not in self.own_options and (is_edge_option or not self.has_other_sources):
            return super().format_option(name, value)
        return self.format_own_option(name, value)

    def format_own_option(self, name: str, value: Any) -> str:
        argument = shlex.quote(f"{name.replace('_', '-')}={value}")
        return f"--{self.kind}-option {argument} ({self.kind}_options={ {name: value}!r} in Python)"

    def get_column_option(self, role: str) -> str | None:
        """Return the column name or number that the options assign to `role`, if any."""
        return None if (choice := getattr(self, f"{role}_column", None)) is None else str(choice)

    @cached_property
    def aliases(self) -> dict[str, list[set[str]]]:
        """The normalized aliases of each role, in groups of descending priority. The first is the option's name."""
        aliases = {}
        for role in self.roles:
            chosen_name, groups = normalize_column_name(self.get_column_option(role) or ""), _ALIASES_BY_ROLE[role]
            if (role,) == self.id_roles:
                groups = ("keyid", groups[0], "id", *groups[1:], "name")
            aliases[role] = [set(group.split()) for group in ("" if chosen_name.isdecimal() else chosen_name, *groups)]
        return aliases

    @cached_property
    def known_names(self) -> set[str]:
        return {name for groups in self.aliases.values() for group in groups for name in group}

    def resolve_name(self, name: str) -> str:
        """Return the known alias that the column `name` stands for, or else its normalized form."""
        candidates = list(map(normalize_column_name, list_name_forms(name, self.kind)))
        return next((each for each in candidates if each in self.known_names), candidates[0])

    def count_known_names(self, row: Sequence[str]) -> int:
        """Count the cells of `row` that are known aliases. Single letters are excluded: they may be ids."""
        return sum(len(name) > 1 for name in self.known_names.intersection(map(self.resolve_name, row)))
