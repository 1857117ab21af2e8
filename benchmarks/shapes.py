"""Generated data: Epinions' skew at two sizes, and worst-case shapes."""

from collections.abc import Callable

import numpy as np
import pandas as pd

import trustgraph as tg
from trustgraph.data.edges import Edges
from trustgraph.data.synthetic import generate_skewed_dataset

COPY_COUNT = 10
EPINIONS_COUNTS = np.array([50_000, 140_000, 660_000, 490_000])  # users, items, ratings, links


def generate_epinions_like(scale_factor: int = 1) -> tg.Dataset:
    return generate_skewed_dataset(*(scale_factor * EPINIONS_COUNTS).tolist())


def replicate_users(data: tg.Dataset) -> tg.Dataset:
    """Copies of the users of `data`, with their ratings and links, who share its items. Ids must be integers.

    The first copy keeps its ids. Each item gets COPY_COUNT times as many raters.
    """
    id_offsets = (data.user_ids.ids.max() + 1) * np.arange(COPY_COUNT)
    ratings, trust = data.ratings, data.trust
    return tg.Dataset(
        pd.concat(ratings.assign(user=ratings["user"] + offset) for offset in id_offsets),
        pd.concat(
            trust.assign(truster=trust["truster"] + offset, trustee=trust["trustee"] + offset) for offset in id_offsets
        ),
    )


def add_popular_item(data: tg.Dataset) -> tg.Dataset:
    """`data` with one more item, which nineteen users in twenty rated."""
    rng = np.random.default_rng(0)
    users = data.user_ids.ids[rng.random(len(data.user_ids)) < 0.95]
    popular_item_ratings = pd.DataFrame({"user": users, "item": -1, "rating": rng.choice(data.rated.value, len(users))})
    return tg.Dataset(pd.concat([data.ratings, popular_item_ratings]), data.trust)


def _generate_hub_user_data() -> tg.Dataset:
    """User 0 trusts 200,000 others, and one user in ten trusts user 0."""
    data = generate_skewed_dataset(200_001, *EPINIONS_COUNTS[1:].tolist())
    other_users = np.arange(1, 200_001, dtype=np.int32)
    links = data.stated[(data.stated.source > 0) & (data.stated.target > 0)]
    source, target = (
        np.r_[links.source, 0 * other_users, other_users[::10]],
        np.r_[links.target, other_users, 0 * other_users[::10]],
    )
    return data.with_edges(stated=Edges(source, target, np.ones(len(source))))


def _generate_long_id_data() -> tg.Dataset:
    data, format_long_id = generate_epinions_like(), "urn:example:shop:{:040}".format
    ratings, trust = data.ratings, data.trust
    for frame in (ratings, trust):
        frame[frame.columns[:2]] = frame.iloc[:, :2].map(format_long_id)
    return tg.Dataset(ratings, trust)


BASE_SHAPE, LARGE_SHAPE = "like Epinions", "ten times"
SHAPES: dict[str, Callable[[], tg.Dataset]] = {
    BASE_SHAPE: generate_epinions_like,
    LARGE_SHAPE: lambda: generate_epinions_like(10),
    "long ids": _generate_long_id_data,
    "dense": lambda: generate_skewed_dataset(6_000, 3_700, 1_000_000, 50_000),
    "popular item": lambda: add_popular_item(generate_epinions_like()),
    "hub user": _generate_hub_user_data,
}
