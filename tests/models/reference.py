"""Small data sets for tests, and a pure Python reference implementation of similarity, rewiring and KNN."""

from collections import defaultdict
from math import floor
from statistics import correlation, fmean

import pandas as pd
from hypothesis import strategies as st

import trustgraph as tg


def build_dataset(ratings=None, trust=None):
    """From {(user, item): rating} and {(truster, trustee): weight}."""

    def build_frame(edges, *columns):
        return pd.DataFrame([(*pair, value) for pair, value in edges.items()], columns=columns) if edges else None

    return tg.Dataset(
        build_frame(ratings, "user", "item", "rating"), build_frame(trust, "truster", "trustee", "weight")
    )


def parse_dataset(text):
    """From text such as "a:x=4,y=2 a>b b!c": a rates x and y, a trusts b, and b distrusts c."""
    ratings, trust = {}, {}
    for token in text.split():
        user, _, rated = token.partition(":")
        if rated:
            ratings |= {(user, item): float(value) for item, value in (r.split("=") for r in rated.split(","))}
        else:
            trust[tuple(token.replace("!", ">").split(">"))] = -1 if "!" in token else 1
    return build_dataset(ratings, trust)


@st.composite
def random_datasets(draw):
    """Ratings and trust among up to 30 users, on several scales, with many ties."""
    random = draw(st.randoms(use_true_random=True))
    users, items = range(draw(st.integers(2, 30))), range(draw(st.integers(1, 9)))
    scale = draw(st.sampled_from([(1, 2, 3, 4, 5), (0.1, 0.3, 0.7), (-10, 0, 10), (1e6, 1e6 + 1, 1e6 + 3)]))
    rated, link_density = draw(st.sampled_from([0.6, 0.3])), draw(st.sampled_from([0.1, 0.3]))
    ratings = {(u, i): random.choice(scale) for u in users for i in items if random.random() < rated}
    weights = (1, 1, 1, 0.2, 7, -1)
    trust = {(u, v): random.choice(weights) for u in users for v in users if u != v and random.random() < link_density}
    return ratings | {(0, 0): scale[0]}, trust | {(0, 1): 1}


def round_to_9_decimals(value):
    return floor(value * 1e9 + 0.5) / 1e9


class ReferenceKNN:
    def __init__(self, ratings, trust):
        self.ratings, self.trust = ratings, trust
        self.rated = defaultdict(dict)
        for (user, item), rating in ratings.items():
            self.rated[user][item] = rating
        self.users = sorted({*self.rated, *(user for pair in trust for user in pair)})
        self.mean = fmean(ratings.values())
        self.similar = {}
        for a in self.users:
            for b in self.users:
                shared = self.rated[a].keys() & self.rated[b].keys()
                x, y = ([self.rated[user][item] for item in shared] for user in (a, b))
                if a != b and len(set(x)) > 1 and len(set(y)) > 1:
                    self.similar[a, b] = round_to_9_decimals(correlation(x, y)), len(shared)

    def find_most_similar(self, user, max_similar):
        ranked = sorted((-s * n / (n + 10), b) for (a, b), (s, n) in self.similar.items() if a == user and s > 0)
        return [other for _, other in ranked[:max_similar]]

    def rewire(self, alpha, beta, min_shared, max_similar):
        links = {}
        for pair, weight in self.trust.items():
            similarity, shared = self.similar.get(pair, (1, 0))
            if weight < 0 or similarity >= alpha or shared < min_shared:
                links[pair] = weight
        for user in self.users:
            for other in self.find_most_similar(user, max_similar):
                if self.similar[user, other][0] > beta and (user, other) not in self.trust:
                    links[user, other] = 1
        return links

    def find_neighbors(self, user, depth):
        """Return (neighbor, weight), nearest first: by trust, or by Pearson if `depth` is 0."""
        excluded = {user} | {b for (a, b), weight in self.trust.items() if a == user and weight < 0}
        similarity = {other: self.similar.get((user, other), (0, 0))[0] for other in self.users}
        weights = {} if depth else {v: s for v, s in similarity.items() if s > 0 and v not in excluded}
        frontier = {user}
        for distance in range(1, depth + 1):
            frontier = {b for (a, b), weight in self.trust.items() if a in frontier and weight > 0}
            frontier -= excluded | weights.keys()
            weights |= dict.fromkeys(frontier, 1 / distance)
        return sorted(weights.items(), key=lambda entry: (-entry[1], -similarity[entry[0]], entry[0]))

    def get_user_mean(self, user):
        return fmean(self.rated[user].values() or [self.mean])

    def sum_deviations(self, neighbors, item, k):
        """sum(w (r - mean)), sum(w), and the number of neighbours."""
        raters = [(v, w) for v, w in neighbors if item in self.rated[v]][:k]
        total = sum(w * (self.rated[v][item] - self.get_user_mean(v)) for v, w in raters)
        return total, sum(w for _, w in raters), len(raters)

    def predict(self, user, neighbors, item, k):
        total, weight, support = self.sum_deviations(neighbors, item, k)
        item_ratings = [rating for (_, rated), rating in self.ratings.items() if rated == item]
        biases = (sum(r - self.mean for r in rs) / (len(rs) + 10) for rs in (item_ratings, self.rated[user].values()))
        rating = self.get_user_mean(user) + total / weight if support else self.mean + sum(biases)
        return min(max(rating, min(self.ratings.values())), max(self.ratings.values())), support

    def recommend(self, user, neighbors, k):
        """(item, score) of everything that the user has not rated, best first."""
        top_neighbors, ranked = [(v, w) for v, w in neighbors if self.rated[v]][:100], []
        for item in {item for _, item in self.ratings} - self.rated[user].keys():
            total, weight, support = self.sum_deviations(top_neighbors, item, k)
            like_count = sum(r >= self.mean for (_, rated), r in self.ratings.items() if rated == item)
            ranked.append(
                (-round_to_9_decimals(total / (weight + 10)), not support, 0 if support else -like_count, item)
            )
        return [(item, -score) for score, _, _, item in sorted(ranked)]
