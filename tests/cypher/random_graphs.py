"""Seeded random graphs in each form of rewiring, and the links that they contain by the documented rules."""

from dataclasses import dataclass
from itertools import product
from random import Random
from unicodedata import normalize

import pandas as pd
import pytest

import trustgraph as tg
from tests.graphs import clear_graph
from trustgraph.data.ids import canonicalize_id

STORED_IDS = [2, "7", 10, "-3", "31", 8.0, "007", "10a", "Zoe", "fay", normalize("NFD", "é"), "99999999999999999999"]
IDS = list(map(canonicalize_id, STORED_IDS))
# Neo4j plans a query again for each type and length of parameter, which takes far longer than running it.
INTEGER_IDS = [2, 7, 10, -3, 31, 8]
SCALES = [(1, 2, 3, 4, 5), (1, 5), (0.1, 0.3, 0.7), (-10.0, 0, 10), (1e6, 1e6 + 1, 1e6 + 3), (None,)]
SCALES += [tuple(rating * factor for rating in SCALES[0]) for factor in (1e-9, 1e9)]

DERIVED = {"origin": "trustgraph"}
STATED, DISTRUST = ("TRUSTS", {}), ("DISTRUSTS", {})
INFERRED, MARKER = ("INFERRED_TRUST", DERIVED), ("DROPPED_TRUST", DERIVED)
ADDED_IN_PLACE, MOVED = ("TRUSTS", DERIVED), ("DROPPED_TRUST", {})
ANNOTATED = DERIVED | {"note": "a second property makes it stated"}

# A pair's relationships, its kind, and the kind of link that effective trust follows on it.
COMMON_PAIRS = [
    *[([STATED], "stated", "stated")] * 4,
    ([("TRUSTS", ANNOTATED)], "stated", "stated"),
    ([DISTRUST], "distrust", None),
    ([STATED, DISTRUST], "distrust", None),
    ([("SIMILAR", {"similarity": 9})], None, None),
]
DEFAULT_FORM_PAIRS = [
    *[([INFERRED], "added", "added"), ([STATED, MARKER], "dropped", None)] * 2,
    ([("INFERRED_TRUST", {})], "added", "added"),
    ([INFERRED, STATED], "stated", "stated"),
    ([INFERRED, DISTRUST], "distrust", None),
    ([INFERRED, MARKER], None, None),
    ([MARKER], None, None),
    ([MARKER, DISTRUST], "distrust", None),
]
IN_PLACE_PAIRS = [
    *[([ADDED_IN_PLACE], "added", "added")] * 3,
    ([ADDED_IN_PLACE, ("TRUSTS", {"origin": "import"})], "stated", "stated"),
    ([ADDED_IN_PLACE, DISTRUST], "distrust", None),
    ([MOVED], "dropped", None),
    ([("DROPPED_TRUST", ANNOTATED)], "dropped", None),
    ([MOVED, STATED], "stated", "stated"),
    ([("DROPPED_TRUST", ANNOTATED), STATED], "stated", "stated"),
]
MIXED_PAIRS = [
    ([INFERRED, ADDED_IN_PLACE], "added", "added"),
    ([ADDED_IN_PLACE, MARKER], None, None),
    ([MOVED, MARKER], "dropped", None),
    ([MOVED, MARKER, STATED], "dropped", None),
    ([MOVED, INFERRED], "dropped", "added"),
]
PAIRS_BY_FORM = {
    "default": COMMON_PAIRS + DEFAULT_FORM_PAIRS,
    "in_place": COMMON_PAIRS + IN_PLACE_PAIRS,
    "mixed": COMMON_PAIRS + DEFAULT_FORM_PAIRS + IN_PLACE_PAIRS + MIXED_PAIRS,
}
CREATE_GRAPH = """
UNWIND $ids AS id
CREATE (user:User {id: id}), (item:Item {id: id})
WITH collect(user) AS users, collect(item) AS items
CREATE (robot:Robot)
FOREACH (user IN users | CREATE (user)-[:TRUSTS]->(robot)-[:TRUSTS]->(user)-[:RATED {rating: 77}]->(robot),
  (user)-[:INFERRED_TRUST]->(robot)-[:DISTRUSTS]->(user)-[:DROPPED_TRUST]->(robot))
FOREACH (item IN items | CREATE (robot)-[:RATED {rating: -77}]->(item))
WITH users, items
UNWIND $edges AS row
WITH row, users[row[0]] AS source, CASE row[2] WHEN $rating_type THEN items ELSE users END[row[1]] AS target
CREATE (source)-[edge:$(row[2])]->(target) SET edge = row[3]
"""


@dataclass(frozen=True)
class RandomGraph:
    random: Random
    pair_kinds: dict  # by (truster, trustee)
    effective_links: dict  # "stated" or "added", by (truster, trustee)
    stated_data: tg.Dataset
    effective_data: tg.Dataset


def for_random_graphs(count):
    """Parametrize a test by `seed` and `form`. The forms alternate, and so do the rating scales."""
    forms = list(PAIRS_BY_FORM)
    return pytest.mark.parametrize(("seed", "form"), [(seed, forms[seed % len(forms)]) for seed in range(count)])


def create_graph(client, ids, edges):
    """Replace the graph. `edges` are [source, target, type, properties], with indices into `ids`."""
    clear_graph(client)
    client.query(CREATE_GRAPH, ids=ids, edges=edges, rating_type="RATED")


def create_random_graph(client, seed, form):
    """Create ids of every type, parallel and contradictory relationships, self-links, and a foreign node."""
    random = Random(seed)
    scale = SCALES[seed % len(SCALES)]
    rating_density, link_density = random.choice([0.15, 0.5]), random.choice([0.16, 0.33])
    stored_ids = random.sample(STORED_IDS, len(STORED_IDS))
    edges, pair_kinds, effective_links = [[0, 0, "RATED", {"rating": scale[0]}]], {}, {}
    for indices in product(range(len(stored_ids)), repeat=2):
        for _ in range(random.choice([1, 1, 1, 2, 3]) if random.random() < rating_density else 0):
            edges.append([*indices, "RATED", {"rating": random.choice(scale), "time": random.choice([None, 1, 2])}])
        if random.random() < link_density:
            relationships, kind, effective_kind = random.choice(PAIRS_BY_FORM[form])
            edges += [[*indices, *relationship] for relationship in relationships]
            truster, trustee = (canonicalize_id(stored_ids[index]) for index in indices)
            if kind and truster != trustee:
                pair_kinds[truster, trustee] = kind
            if effective_kind and truster != trustee:
                effective_links[truster, trustee] = effective_kind
    create_graph(client, stored_ids, edges)

    ratings, nodes = client.pull().ratings[["user", "item", "rating"]], pd.DataFrame({"id": IDS})
    likes = scale[0] is None

    def build_dataset(trusted_pairs):
        links = [(*pair, 1) for pair in trusted_pairs]
        links += [(*pair, -1) for pair, kind in pair_kinds.items() if kind == "distrust"]
        trust = pd.DataFrame(links, columns=["truster", "trustee", "weight"])
        return tg.Dataset(ratings.iloc[:, : 3 - likes], trust, users=nodes, items=nodes, likes=likes)

    stated_pairs = [pair for pair, kind in pair_kinds.items() if kind in ("stated", "dropped")]
    return RandomGraph(random, pair_kinds, effective_links, build_dataset(stated_pairs), build_dataset(effective_links))
