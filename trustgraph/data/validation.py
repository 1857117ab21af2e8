"""Heuristics that detect valid data that is probably not what its owner intended."""

import re
import unicodedata
from typing import Protocol

import numpy as np

from trustgraph.data.edges import Edges
from trustgraph.data.ids import IdMap

_LIST_SEPARATOR = re.compile("[,;|]")


class RatingsAndTrust(Protocol):
    """The attributes of Dataset that validation reads."""

    user_ids: IdMap
    rated: Edges
    stated: Edges


def build_unmatched_trust_warning(data: RatingsAndTrust) -> str | None:
    """Return a warning if `data` has both ratings and trust, but no user appears in both."""
    if not len(data.rated) or not len(data.stated):
        return None
    has_rating, has_link = np.zeros((2, len(data.user_ids)), bool)
    has_rating[data.rated.source] = has_link[data.stated.source] = has_link[data.stated.target] = True
    if (has_rating & has_link).any():
        return None
    trust_examples, rating_examples = (
        ", ".join(map(repr, data.user_ids.ids[mask][:3].tolist())) for mask in (has_link, has_rating)
    )
    return (
        "No trust id matches a rater, so trust has no effect on ratings. "
        f"The trust has ids such as {trust_examples}, and the ratings have {rating_examples}. "
        "Use the same id for each user in both."
    )


def matches_no_id(keys: np.ndarray, known_ids: IdMap) -> bool:
    """Return whether there are both `keys` and `known_ids`, and they have no id in common."""
    return len(keys) > 0 and len(known_ids) > 0 and not (known_ids.get_indices(keys) >= 0).any()


def build_similar_ids_warning(ids: IdMap, plural_noun: str) -> str | None:
    """Return a warning if two ids differ only in letter case, character width or a trailing period."""
    lines = "\n".join([*ids.texts, ""])
    if lines in (folded := _fold_lines(lines), folded.upper()):
        return None
    first_id_by_folded: dict[str, str] = {}
    for text in ids.texts:
        if (other := first_id_by_folded.setdefault(_fold_lines(f"{text}\n"), text)) != text:
            return f"{other!r} and {text!r} are two {plural_noun}, since ids are compared exactly."
    return None


def build_id_list_warning(ids: IdMap, other_ids: IdMap | None) -> str | None:
    """Return a warning if one of `ids` looks like a list of them.

    Either its parts are ids too, or it has a separator that none of `other_ids`, the same kind of id, has.
    """
    if not any(map("".join(ids.texts).__contains__, ",;|")):
        return None
    known_texts = set(map(str, (ids | (other_ids or ids)).ids.tolist()))
    is_unusual = other_ids is not None and not _LIST_SEPARATOR.search("".join(other_ids.texts))
    for text in filter(_LIST_SEPARATOR.search, ids.texts):
        if is_unusual or known_texts.issuperset(map(str.strip, _LIST_SEPARATOR.split(text))):
            return f"{text!r} is read as one id. If it is a list, give its column a plural name, such as friends."
    return None


def _fold_lines(lines: str) -> str:
    return unicodedata.normalize("NFKC", lines).casefold().replace(".\n", "\n")


def find_rating_outliers(ratings: np.ndarray) -> np.ndarray:
    """Return a mask of the ratings that lie at least the length of the rating scale outside it."""
    sample = np.sort(ratings[:: len(ratings) // 100_000 + 1])
    if len(sample) < 4:
        return np.zeros(len(ratings), bool)
    # Up to 5% at each end may be sentinel values, such as 99 for "not rated".
    trimmed_count = max(1, len(sample) // 20)
    low, high = sample[trimmed_count], sample[-1 - trimmed_count]
    margin = max(high - low, abs(high), abs(low), 5)
    return (ratings <= low - margin) | (ratings >= high + margin)
