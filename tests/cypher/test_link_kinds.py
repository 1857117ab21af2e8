"""Every query that reports a kind of link, on every combination of relationships that a pair may have."""

import re
from collections import Counter
from pathlib import Path

import pytest

from tests.cypher.random_graphs import (
    ADDED_IN_PLACE,
    DERIVED,
    INFERRED,
    PAIRS_BY_FORM,
    STATED,
    create_graph,
)
from tests.cypher.tables import get_rows
from tests.other_schema import DEFAULT_NAMES

PAIRS = list({repr(pair): pair for pair in PAIRS_BY_FORM["mixed"]}.values())
HUB = len(PAIRS)  # linked to and from user i by the relationships of PAIRS[i]
KINDS = {user: kind for user, (_, kind, _) in enumerate(PAIRS) if kind}
KIND_COUNTS = Counter(KINDS.values())
STATED_COUNT = KIND_COUNTS["stated"] + KIND_COUNTS["dropped"]
EFFECTIVE_KINDS = {user: kind for user, (_, _, kind) in enumerate(PAIRS) if kind}


@pytest.fixture(scope="module")
def star(client):
    edges = [[HUB, HUB, *STATED], *[[HUB, 0, "RATED", {"rating": rating}] for rating in (1, 2)]]
    for user, (relationships, _, _) in enumerate(PAIRS):
        edges += [[*pair, *relationship] for pair in ([HUB, user], [user, HUB]) for relationship in relationships]
        edges += [[*pair, "PREDICTED_TRUST", DERIVED | {"rank": user}] for pair in ([HUB, user], [user, HUB])]
        edges.append([HUB, user, "SIMILAR", DERIVED | {"similarity": 0.9, "shared": 5, "best": True}])
    create_graph(client, list(range(HUB + 1)), edges)
    client.query(
        "CREATE (:TrustGraph {format: 1, generation: '', owns_trust: true, compared: 0, "
        "alpha: 0, beta: 0, min_shared: 2, k: 1, depth: 1})"
    )
    return client


def test_queries_report_pair_kind(star):
    assert dict(get_rows(star.cypher("trusted_by", user=HUB)[["truster", "link"]])) == KINDS
    published = star.cypher("published_trust", user=HUB)
    assert get_rows(published[["trustee", "link"]]) == [(user, KINDS.get(user)) for user in range(HUB)]
    changes = dict(get_rows(star.cypher("rewiring_changes", user=HUB)[["trustee", "change"]]))
    assert changes == {user: kind for user, kind in KINDS.items() if kind in ("added", "dropped")}


def test_counts_follow_pair_kind(star):
    dropped, added, distrust = (KIND_COUNTS[kind] for kind in ("dropped", "added", "distrust"))
    assert get_rows(star.cypher("most_trusted", n=1)) == [(HUB, None, STATED_COUNT, dropped, added)]
    assert get_rows(star.cypher("most_controversial", n=1)) == [(HUB, None, STATED_COUNT, distrust)]
    assert get_rows(star.cypher("cold_users", n=100))[-1] == (HUB, None, 1, STATED_COUNT, added)
    preview = dict(get_rows(star.cypher("rewire_preview")[["change", "links"]]))
    assert preview == {"keep": 2 * STATED_COUNT, "add": HUB - STATED_COUNT - distrust}
    summary = star.cypher("summary")[["ratings", "stated_links", "dropped_links", "added_links", "distrust_links"]]
    assert get_rows(summary) == [(1, 2 * STATED_COUNT, 2 * dropped, 2 * added, 2 * distrust)]


def test_trusted_follows_effective_trust(star):
    trusted = dict(get_rows(star.cypher("trusted", user=HUB, depth=1)[["trustee", "stated"]]))
    assert trusted == {user: kind == "stated" for user, kind in EFFECTIVE_KINDS.items()}


def test_documented_pattern_matches_effective_trust(star):
    page = (Path(__file__).parents[2] / "docs/cypher.md").read_text()
    pattern = re.search(r"^## Effective trust\n.*?```cypher\n(.*?)```", page, re.MULTILINE | re.DOTALL)[1]
    assert sorted(star.query(pattern, user=HUB)["trustee"]) == sorted(EFFECTIVE_KINDS)


def get_drawn_edges(client, user):
    """Return the kind, target and relationship type of each edge in the user's neighbourhood."""
    paths = client.cypher("neighbourhood", user=user).query("kind != 'user'")
    edges = [
        (kind, path.end_node[client.schema.user_id], path.relationships[0].type)
        for kind, path in get_rows(paths[["kind", "path"]])
    ]
    return [(kind, target, DEFAULT_NAMES.get(edge_type, edge_type)) for kind, target, edge_type in edges]


def test_neighbourhood_draws_one_relationship_of_pair_kind(star):
    type_by_kind = {"stated": "TRUSTS", "dropped": "DROPPED_TRUST", "distrust": "DISTRUSTS"}
    for user, (relationships, kind, _) in enumerate(PAIRS):
        added_type = "INFERRED_TRUST" if "INFERRED_TRUST" in dict(relationships) else "TRUSTS"
        links = [(kind, HUB, type_by_kind.get(kind, added_type))] if kind else []
        predictions = [("predicted", HUB, "PREDICTED_TRUST")] if kind in (None, "added") else []
        assert get_drawn_edges(star, user) == links + predictions


def test_neighbourhood_draws_similar_only_for_link_added_in_place(star):
    drawn_types = {target: edge_type for kind, target, edge_type in get_drawn_edges(star, HUB) if kind == "added"}
    assert drawn_types[PAIRS.index(([INFERRED], "added", "added"))] == "INFERRED_TRUST"
    assert drawn_types[PAIRS.index(([ADDED_IN_PLACE], "added", "added"))] == "SIMILAR"


def test_neighbourhood_omits_published_targets_that_user_has_since_rated_or_linked(star):
    star.query(
        "MATCH (user:User {id: $user}), (item:Item) "
        "CREATE (user)-[:RECOMMENDED {origin: $origin, rank: item.id}]->(item)",
        user=HUB,
        **DERIVED,
    )
    drawn = get_drawn_edges(star, HUB)
    assert [target for kind, target, _ in drawn if kind == "recommended"] == [1, 2, 3, 4, 5]
    unstated = [user for user in range(HUB) if KINDS.get(user) in (None, "added")]
    assert [target for kind, target, _ in drawn if kind == "predicted"] == unstated[:3]
