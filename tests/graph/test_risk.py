"""Assessments, sybil groups and published reputation, through the client."""

import json

import pandas as pd
import pytest

from tests.graphs import make_links, read_edges
from tests.models.rings import add_ring, generate_community
from trustgraph.store import reputation_edges

DAY = pd.Timestamp("2024-03-01", tz="UTC")
STATEMENTS = [("ann", "bob", 5), ("ann", "cy", 2), ("ann", "dee", 1), ("bob", "eve", -10), ("cy", "eve", -3)]
STATEMENTS += [("dee", "eve", 1), ("ann", "max", -10)]


def test_assessment_shows_opposing_evidence_in_python_cypher_and_commands(graph, run_main, server_env, tmp_path):
    graph.load(trust=make_links(*[(*row, DAY) for row in STATEMENTS]))
    table = graph.assess_trust("ann", ["eve", "max", "nobody"])
    assert table["source"].tolist() == ["evidence", "stated", "unknown"]
    assert table["score"][0] < 0.5 and table["score"][1] == 0 and pd.isna(table["score"][2])

    trust = graph.trust_between("ann", "eve")
    assert (trust.weight, trust.stated, trust.support_for, trust.opposed_by) == (0.5, None, 1, ["bob", "cy"])
    assert graph.trust_between("ann", ["max"])[["weight", "stated"]].to_numpy().tolist() == [[0, -10]]
    columns = ["person", "weight", "contact_weight"]
    evidence = graph.cypher("trust_evidence", truster="ann", trustee="eve")
    assert graph.explain_trust("ann", "eve").table[columns].to_numpy().tolist() == evidence[columns].to_numpy().tolist()

    (row,) = json.loads(run_main("assess-trust", "ann", "eve", "--format", "json", env=server_env).stdout)
    assert (row["support_for"], row["support_against"], row["stated"]) == (1, 2, None)
    output = run_main("explain-trust", "ann", "eve", "--save", "eve.html", env=server_env).stdout
    assert "ann > bob > eve" in output and "2024-03-01" in output
    assert "distrusts" in (tmp_path / "eve.html").read_text()


def test_stale_model_counts_a_new_warning_about_the_trustee(graph, monkeypatch):
    monkeypatch.setattr("trustgraph.client.query_executor.FULL_REFIT_MAX_EDGE_COUNT", 0)
    monkeypatch.setattr(graph._client.models, "_refresh_in_background", False)
    graph.load(trust=make_links(("ann", "bob"), ("ann", "cy"), ("bob", "eve")))
    before = graph.assess_trust("ann", "eve")
    graph.distrust("cy", "eve")
    after = graph.assess_trust("ann", "eve")
    assert graph.stale_model_names == ["assessor"]
    assert after["support_against"].item() == 1 and after["score"].item() < before["score"].item()


def test_publish_writes_reputation_and_groups_as_derived_edges(graph, run_main, server_env, monkeypatch):
    def publish():
        graph.publish(rating_model="trust", link_model="rrmc")
        return graph.query("MATCH (run:TrustGraphRun {job: 'publish'}) RETURN run.reputation_written").iloc[0, 0]

    ratings = pd.DataFrame({"user": [0], "item": ["x"], "rating": [5]})
    graph.load(ratings, add_ring(generate_community(60), first_id=60, size=12, attack_link_count=2))
    assert publish() == 72
    pd.testing.assert_frame_equal(graph.cypher("most_reputable", n=100).drop(columns="name"), graph.reputation())
    groups, columns = graph.find_sybil_groups(), ["group", "score", "size", "links_inside", "links_in"]
    assert groups["user"].tolist() == list(range(60, 72))
    assert graph.cypher("sybil_groups")[columns].to_numpy().tolist() == groups[columns][:1].to_numpy().tolist()
    assert graph.cypher("sybil_group")["kind"].value_counts().to_dict() == {"inside": 48, "in": 2}
    assert graph.cypher("published_reputation", user=60)[["users", "sybil_group"]].to_numpy().tolist() == [[72, 1]]
    assert len(run_main("find-sybil-groups", "--format", "csv", env=server_env).stdout.splitlines()) == 13
    assert publish() == 0

    monkeypatch.setattr(reputation_edges, "EXACT_RANK_COUNT", 0)
    graph.trust(0, 1, 1.05)
    assert 0 < publish() < 72 / 3
    assert graph.forget(5) and publish() > 0
    graph.restore()
    assert len(graph.cypher("most_reputable", n=100)) == 71


@pytest.mark.default_schema
def test_orphaned_reputation_is_deleted_and_reset_leaves_none(graph):
    graph.load(trust=make_links(("a", "b"), ("b", "c")))
    graph.publish(rating_model="trust", link_model="rrmc")
    graph.query("MATCH (user:User {id: 'c'}) REMOVE user:User SET user:Former")
    graph.query("CREATE (:Shop {id: 'shop'})-[:REPUTATION]->(:Former {id: 'd'})")
    graph.rewire()
    assert {target for _, target in read_edges(graph, "REPUTATION")} == {"a", "b", "d"}
    graph.reset()
    assert set(read_edges(graph, "REPUTATION")) == {("shop", "d")}
    assert graph.query("MATCH (node:TrustGraphReputation) RETURN node").empty
