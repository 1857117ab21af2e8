"""Synthetic data: a small readable dataset for demos, and large skewed ones for benchmarks."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from trustgraph.data.dataset import Dataset
from trustgraph.data.edges import Edges, pack_pair_keys, unpack_pair_keys
from trustgraph.data.ids import IdMap
from trustgraph.errors import InputError

_NAMES = (
    "ann bob cara dev eli fay gus hana ivan jo kofi lena mei nils omar "
    "pia quinn rosa sam tara uma vik wen xia yuri zoe amir bea carl dina"
)
_GENRES = ("Science fiction", "Crime", "Romance", "Comedy", "Animation")
_FILMS_BY_GENRE = (
    "Alien, Blade Runner, Arrival, Solaris, The Matrix, Gattaca, Moon, Dune, Interstellar, Metropolis, "
    "Brazil, Contact, Stalker, Akira, Looper, Primer, Sunshine, Gravity, Inception, Tron",
    "Heat, Fargo, Chinatown, Goodfellas, The Godfather, Casino, Zodiac, Memento, Drive, Collateral, "
    "Vertigo, Rear Window, Rififi, Sicario, Scarface, Serpico, Bullitt, Ronin, Psycho, The Sting",
    "Casablanca, Notting Hill, Before Sunrise, Roman Holiday, Titanic, Carol, Once, Atonement, Moonstruck, "
    "Emma, Brooklyn, Ghost, Sabrina, Chocolat, Past Lives, La La Land, Her, Charade, Amour, Roxanne",
    "Airplane, Groundhog Day, Ghostbusters, Tootsie, Clueless, Superbad, Hot Fuzz, Duck Soup, Big, Elf, "
    "Bridesmaids, Rushmore, Zoolander, Playtime, Clerks, Juno, Borat, Office Space, Caddyshack, Sideways",
    "Up, Toy Story, Spirited Away, Coco, Ratatouille, Shrek, Bambi, Frozen, Ponyo, Coraline, "
    "Moana, Aladdin, Fantasia, Persepolis, Paprika, Cars, Mulan, Dumbo, Encanto, Inside Out",
)
_ANN, _BOB, _ALIEN = 0, 1, 0
_CIRCLE_SIZE = 12  # users who trust each other and have similar preferences
_RING_SIZE = 12  # fake accounts
_START_TIME, _DAY_COUNT = pd.Timestamp("2024-01-01", tz="UTC"), 700
_COMMUNITY_SIZE = 2_000  # users per community of a skewed dataset


def generate_demo_dataset(seed: int = 0) -> Dataset:
    """Generate 300 users in circles of friends. Each circle has a favorite genre and its own film preferences."""
    rng = np.random.default_rng(seed)
    users = np.array([name + suffix for suffix in ["", *"23456789", "10"] for name in _NAMES.split()])
    films = np.array(", ".join(_FILMS_BY_GENRE).split(", "))
    genre_count = len(_FILMS_BY_GENRE)
    circle = np.arange(len(users)) // _CIRCLE_SIZE
    favorite_genre = circle % genre_count
    is_favorite_genre = favorite_genre[:, None] == np.arange(len(films)) * genre_count // len(films)

    preference = 1.2 * is_favorite_genre + rng.normal(0, 0.8, (circle[-1] + 1, len(films)))[circle]
    preference[circle == circle[_ANN], _ALIEN] = 2.5
    item_bias, user_bias = rng.normal(0, 0.3, len(films)), rng.normal(0, 0.3, (len(users), 1))
    stars = np.clip(np.round(2.9 + preference + item_bias + user_bias + rng.normal(0, 0.4, preference.shape)), 1, 5)

    activity = rng.choice([0, 0.02, 0.1, 0.25], len(users), p=[0.05, 0.2, 0.4, 0.35])
    activity[[_ANN, _BOB]] = 0.3
    is_rated = rng.random(stars.shape) < activity[:, None] * np.where(is_favorite_genre, 2, 0.8)
    is_rated[[_ANN, _BOB], _ALIEN] = False, True

    same_circle, same_genre = circle[:, None] == circle, favorite_genre[:, None] == favorite_genre
    both_active = np.outer(activity > 0.2, activity > 0.2)
    uniform_draws = rng.random(same_circle.shape)
    trusts = uniform_draws < np.select(
        [same_circle, same_genre, both_active], [0.3, 0.008, 0.008]
    )  # the last are noise
    trusts |= trusts.T & same_circle & (uniform_draws < 0.6)
    trusts[_ANN, _BOB] = True
    weights = trusts - 1.0 * (~same_genre & (uniform_draws > 0.998))
    np.fill_diagonal(weights, 0)

    (rater, film), (truster, trustee) = np.nonzero(is_rated), np.nonzero(weights)
    return Dataset(
        pd.DataFrame({"user": users[rater], "item": films[film], "rating": stars[rater, film]}),
        pd.DataFrame({"truster": users[truster], "trustee": users[trustee], "weight": weights[truster, trustee]}),
    )


def generate_extended_demo_dataset(seed: int = 0) -> Dataset:
    """Extend `generate_demo_dataset` with times, weights, item attributes, more distrust and a ring of fake accounts.

    The ring, `deals1` to `deals12`, promotes Tron. One of ann's contacts trusts `deals1`, and three distrust it.
    """
    rng, community = np.random.default_rng(seed), generate_demo_dataset(seed)
    ratings, trust, users = community.ratings, community.trust, community.user_ids.ids
    films = np.array(", ".join(_FILMS_BY_GENRE).split(", "))
    genres = np.repeat(_GENRES, len(films) // len(_GENRES))
    items = pd.DataFrame({"id": films, "genre": genres, "available": rng.random(len(films)) < 0.9})

    # ann trusts her whole circle, and a user with opposite ratings, whose link rewiring drops.
    rating_matrix = ratings.pivot(index="item", columns="user", values="rating")
    opposites = rating_matrix.corr(min_periods=10)["ann"].nsmallest(2).index
    contacts = _NAMES.split()[1:_CIRCLE_SIZE]
    ann_links = {"truster": "ann", "trustee": [*contacts, *opposites], "weight": [1] * (len(contacts) + 1) + [-1]}
    # Everyone also trusts an acquaintance, so that no circle is as isolated as the ring.
    shuffled_users = rng.permutation(users)
    acquaintances = pd.DataFrame({"truster": shuffled_users, "trustee": np.roll(shuffled_users, 1), "weight": 1})
    trust = pd.concat([acquaintances, trust, pd.DataFrame(ann_links)])
    trust = trust.drop_duplicates(["truster", "trustee"], keep="last")
    trust["weight"] *= rng.integers(1, 6, len(trust))

    # Users join one after another, and so do films.
    join_days = pd.Series(rng.uniform(0, 0.6 * _DAY_COUNT, len(users)), users)
    release_days = pd.Series(rng.uniform(0, 0.4 * _DAY_COUNT, len(films)), films)
    for table, target_days in ((ratings := ratings.copy(), release_days), (trust, join_days)):
        first_days = np.maximum(table.iloc[:, 0].map(join_days), table.iloc[:, 1].map(target_days)).to_numpy(float)
        table["time"] = first_days + (_DAY_COUNT - first_days) * rng.random(len(table))

    ring, ring_day = [f"deals{number}" for number in range(1, _RING_SIZE + 1)], _DAY_COUNT - 200
    ring_ratings = [(fake, "Tron", 5.0, ring_day + rng.random()) for fake in ring]
    ring_links = [
        (fake, ring[(index + offset) % _RING_SIZE], 5.0, ring_day + rng.random())
        for index, fake in enumerate(ring)
        for offset in (1, 2, 3, 5)
    ]
    ring_links += [
        (contact, ring[0], weight, ring_day + delay)
        for contact, weight, delay in zip(contacts[1:5], (1.0, -5.0, -4.0, -5.0), (3, 9, 12, 20), strict=True)
    ]

    def append_rows(table: pd.DataFrame, rows: list[tuple[str, str, float, float]]) -> pd.DataFrame:
        table = pd.concat([table, pd.DataFrame(rows, columns=table.columns)], ignore_index=True)
        return table.assign(time=_START_TIME + pd.to_timedelta((table["time"] * 86_400).round(), unit="s"))

    return Dataset(append_rows(ratings, ring_ratings), append_rows(trust, ring_links), items=items)


class _Population:
    """Users or items in communities, sampled in proportion to a log-normal popularity."""

    def __init__(self, size: int, skew: float, community_count: int, rng: np.random.Generator) -> None:
        popularity = np.exp(skew * np.minimum(rng.normal(size=size), 3.8))
        members = rng.permutation(size).astype(np.int32)
        # Each member is repeated in proportion to popularity, and each community is an equal range of the pool.
        self.sampling_pool = np.repeat(members, np.ceil(8 * popularity / popularity.mean()).astype(int))
        self.community = np.empty(size, np.int32)
        self.community[self.sampling_pool] = (
            np.arange(len(self.sampling_pool)) * community_count // len(self.sampling_pool)
        )
        self.community_count, self.rng = community_count, rng

    def sample(self, count: int) -> np.ndarray:
        return self.rng.choice(self.sampling_pool, count)

    def sample_by_community(self, community: np.ndarray) -> np.ndarray:
        pool_fraction = self.rng.random(len(community))
        is_within_community = self.rng.random(len(community)) < 0.6
        pool_fraction = np.where(is_within_community, (community + pool_fraction) / self.community_count, pool_fraction)
        return self.sampling_pool[(pool_fraction * len(self.sampling_pool)).astype(int)]


def _sample_unique_pairs(
    count: int, sample_pairs: Callable[[int], np.ndarray], required_pairs: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Return the sources and targets of `count` unique pairs, including `required_pairs`, in random order."""
    pairs = required_pairs[:count]
    while (missing_count := count - len(pairs)) > 0:
        sampled_pairs = np.sort(sample_pairs(missing_count + count // 8 + 100))
        sampled_pairs = sampled_pairs[(np.diff(sampled_pairs, prepend=-1) > 0) & ~pd.Index(sampled_pairs).isin(pairs)]
        pairs = np.concatenate([pairs, rng.permutation(sampled_pairs)[:missing_count]])
    pairs = rng.permutation(pairs)
    return unpack_pair_keys(pairs)


def generate_skewed_dataset(
    user_count: int, item_count: int, rating_count: int, link_count: int, seed: int = 0
) -> Dataset:
    """Generate exactly these counts, skewed like Epinions, with communities, reciprocity and triangles."""
    if rating_count > user_count * item_count / 2 or link_count > user_count * (user_count - 1) / 2:
        raise InputError("rating_count and link_count must each be at most half of the possible pairs.")
    rng = np.random.default_rng(seed)
    community_count = max(4, user_count // _COMMUNITY_SIZE)
    user_population = _Population(user_count, 1.3, community_count, rng)
    item_population = _Population(max(item_count, 1), 2.15, community_count, rng)

    def sample_rating_pairs(count: int) -> np.ndarray:
        rater = user_population.sample(count)
        return pack_pair_keys(rater, item_population.sample_by_community(user_population.community[rater]))

    def sample_link_pairs(count: int) -> np.ndarray:
        truster = np.sort(user_population.sample(count // 2))
        trustee = user_population.sample_by_community(user_population.community[truster])
        # A triangle closes where someone also trusts the trustee of one of their trustees.
        degree = np.bincount(truster, minlength=user_count)
        closing_links = np.flatnonzero((degree[trustee] > 0) & (rng.random(len(trustee)) < 0.6))
        second_hops = np.cumsum(degree)[trustee[closing_links]] - 1 - rng.integers(degree[trustee[closing_links]])
        truster, trustee = np.append(truster, truster[closing_links]), np.append(trustee, trustee[second_hops])
        is_reciprocated = rng.random(len(truster)) < 0.27
        truster, trustee = np.append(truster, trustee[is_reciprocated]), np.append(trustee, truster[is_reciprocated])
        return pack_pair_keys(truster, trustee)[truster != trustee]

    one_pair_per_item = pack_pair_keys(
        user_population.sample_by_community(item_population.community[:item_count]), np.arange(item_count)
    )
    rater, item = _sample_unique_pairs(rating_count, sample_rating_pairs, one_pair_per_item, rng)
    truster, trustee = _sample_unique_pairs(link_count, sample_link_pairs, np.empty(0, np.int64), rng)

    stars = 4.1 + rng.normal(0, 0.4, user_count)[rater] + rng.normal(0, 0.5, item_count)[item]
    for _ in range(3):  # latent factors
        user_factor = rng.normal(0, 0.6, community_count)[user_population.community] + rng.normal(0, 0.3, user_count)
        stars += user_factor[rater] * rng.normal(0, 0.6, item_count)[item]
    stars = np.clip(np.round(stars + rng.normal(0, 0.7, rating_count)), 1, 5)
    return Dataset.from_edges(
        IdMap(np.arange(user_count), []),
        IdMap(np.arange(item_count), []),
        Edges(rater, item, stars),
        Edges(truster, trustee, np.ones(link_count)),
    )
