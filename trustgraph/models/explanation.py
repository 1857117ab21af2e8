"""The users who contributed to a prediction, as a table, a sentence and a picture."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from html import escape
from itertools import pairwise
from os import PathLike

import numpy as np
import pandas as pd

from trustgraph.data.dataset import Dataset, add_name_column
from trustgraph.data.edges import Edges
from trustgraph.data.ids import Id, to_id_array
from trustgraph.errors import InputError
from trustgraph.models.algorithms.bfs import TrustAdjacency, find_shortest_paths
from trustgraph.models.query import QueryBatch
from trustgraph.models.rewiring import is_added
from trustgraph.pictures import Picture
from trustgraph.settings import MAX_DEPTH


@dataclass(frozen=True, eq=False, repr=False)
class Explanation:
    """A predicted rating or link score, decomposed into the contributions of other users.

    Attributes:
        user: The user for whom the prediction was made.
        table: One row per contributing user: `person`, `rating` (for an item) or `reason` (for a link), `weight`,
            `contribution`, `path` (the ids on a shortest trust path) and `links` ("stated" or "added" per hop).
            From `explain_trust`, also `time`, `contact_weight` and `contact_time`, and a hop may be "distrust".
        sentence: A summary in English.
        baseline: The prediction minus all contributions.
        item: The item, if a rating was predicted.
        rating: The predicted rating.
        trustee: The trustee, if a link was scored.
        score: The link's score.
        names: The display names of users and of items, by id.
    """

    user: Id
    table: pd.DataFrame
    sentence: str
    baseline: float
    item: Id | None = None
    rating: float | None = None
    trustee: Id | None = None
    score: float | None = None
    names: tuple[Mapping[Id, str], Mapping[Id, str]] | None = None

    def __repr__(self) -> str:
        """Return the sentence and the table."""
        if self.table.empty:
            return self.sentence
        return f"{self.sentence}\n\n{self.readable.to_string(index=False, float_format='{:.3f}'.format)}"

    @property
    def readable(self) -> pd.DataFrame:
        """`table`, with `path` and `links` formatted as text, and times in whole seconds."""
        times = self.table.select_dtypes("datetimetz")
        return format_paths(self.table).assign(**{name: column.dt.floor("s") for name, column in times.items()})

    @property
    def picture(self) -> Picture:
        """The graph of the prediction, its contributors and their trust paths."""
        edges = pd.DataFrame(self._iter_edges(), columns=["source", "target", "kind", "label"], dtype=object)
        return Picture(edges.drop_duplicates(["source", "target", "kind"]), self.names, self.user)

    def save(self, path: str | PathLike[str]) -> None:
        """Write `picture` as a self-contained HTML file.

        Args:
            path: The file to create or replace.

        Raises:
            InputError: `path` is not writable.
        """
        self.picture.save(path)

    def _repr_html_(self) -> str:
        table = "" if self.table.empty else self.readable.to_html(index=False, border=0)
        return f"<p>{escape(self.sentence)}</p>{self.picture._repr_html_()}{table}"

    def _iter_edges(self) -> Iterator[tuple]:
        if self.item is not None:
            yield self.user, self.item, "recommended", self.rating
        elif "contact_weight" not in self.table:  # an assessment draws only stated links
            yield self.user, self.trustee, "predicted", self.score
        for row in self.table.to_dict("records"):
            for (truster, trustee), kind in zip(pairwise(row["path"]), row["links"], strict=True):
                weight_column = "weight" if truster == row["person"] else "contact_weight"
                yield truster, trustee, kind, row[weight_column] if "contact_weight" in row else None
            if self.item is not None:
                if not row["path"]:
                    yield self.user, row["person"], "similar", row["weight"]
                yield row["person"], self.item, "rated", row["rating"]


def format_paths(table: pd.DataFrame) -> pd.DataFrame:
    """Return `table` with the lists in `path` and `links` joined into text."""
    return table.assign(
        path=[" > ".join(map(str, path)) for path in table["path"]],
        links=[", ".join(links) for links in table["links"]],
    )


def build_rating_explanation(
    data: Dataset, user: Id, item: Id, rating: float, baseline: float, table: pd.DataFrame, summary: str
) -> Explanation:
    """Build the explanation of a predicted rating. `summary` follows the rating in its sentence."""
    user_names, item_names = data.names
    table = add_name_column(
        table[["person", "rating", "weight", "contribution", "path", "links"]], "person", user_names
    )
    sentence = f"{user_names.get(user, user)} would rate {item_names.get(item, item)} about {rating:.2f}: {summary}."
    if len(table):
        top_row = table["contribution"].abs().idxmax()
        top_user, top_rating = table["person"][top_row], table["rating"][top_row]
        sentence += f" The largest part is from {user_names.get(top_user, top_user)}, who rated it {top_rating:g}."
    return Explanation(user, table, sentence, baseline, item=item, rating=rating, names=data.names)


def build_link_explanation(
    data: Dataset, user: Id, trustee: Id, score: float, baseline: float, table: pd.DataFrame, summary: str, source: str
) -> Explanation:
    """Build the explanation of a link's score. `summary` follows the score in its sentence."""
    user_names = data.names[0]
    link = f"The link from {user_names.get(user, user)} to {user_names.get(trustee, trustee)}"
    sentence = f"{link} scores {score:.3f}. {summary}"
    if source == "fallback":
        sentence += " This is a fallback: the model has no data on one or both users."
    table = add_name_column(table, "person", user_names)
    return Explanation(user, table, sentence, baseline, trustee=trustee, score=score, names=data.names)


def validate_single_id(value: Id, parameter: str) -> np.ndarray:
    """Return `value` as an array of one canonical id, or raise InputError."""
    ids = to_id_array(value, parameter)
    if len(ids) != 1:
        raise InputError(f"explain expects one pair at a time, but {parameter} contains {len(ids)} ids.")
    return ids


def find_trust_paths(
    data: Dataset, user: Id, query: QueryBatch, target_users: np.ndarray,
    depth: int = MAX_DEPTH, query_data: Dataset | None = None,
) -> pd.DataFrame:  # fmt: skip
    """Return `person`, a shortest `path` of ids from `user`, and its `links`, for each index in `target_users`.

    `query` contains only `user`. Each link is "stated" or "added". Both lists are empty for an unreachable user.
    """
    ids, trust = data.user_ids.ids, TrustAdjacency.from_dataset(data)
    index_paths = find_shortest_paths(trust, int(query.user_indices[0]), query.trusts, target_users, depth)
    paths = [[user, *ids[indices].tolist()] if indices else [] for indices in index_paths]
    hops = list({hop for path in paths for hop in pairwise(path)})
    kinds = _classify_links(data, hops) | _classify_links(query_data or data, [hop for hop in hops if hop[0] == user])
    links = [[kinds[hop] for hop in pairwise(path)] for path in paths]
    return pd.DataFrame({"person": ids[target_users], "path": paths, "links": links})


def _classify_links(data: Dataset, hops: list[tuple[Id, Id]]) -> dict[tuple[Id, Id], str]:
    sources, targets = (data.user_ids.get_indices(to_id_array([hop[end] for hop in hops])) for end in (0, 1))
    added_flags = is_added(data, Edges(sources, targets, np.ones(len(hops))))
    return {hop: "added" if added else "stated" for hop, added in zip(hops, added_flags, strict=True)}
