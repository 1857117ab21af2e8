"""A graph that an application built."""

import pytest

import trustgraph as tg
from tests.graphs import dump_graph, get_pairs, make_links, make_ratings, read_edges
from tests.other_schema import translate

CREATE_FOREIGN_GRAPH = """
CREATE (a:User:Admin {id: '7', name: 'Ann'}), (b:User {id: '8'}), (c:User {id: 9}), (shop:Shop {id: 1})
CREATE (a)-[:TRUSTS {since: date('2020-02-02'), origin: 'crm'}]->(b), (a)-[:TRUSTS {weight: 2}]->(b)
CREATE (a)-[:SIMILAR {similarity: 5}]->(b), (a)-[:RECOMMENDED]->(shop), (a)-[:TRUSTS]->(shop), (c)-[:TRUSTS]->(c)
FOREACH (n IN range(1, 5) |
  CREATE (item:Item {id: toString(n)}), (a)-[:RATED {rating: n}]->(item), (b)-[:RATED {rating: 6 - n}]->(item),
    (c)-[:RATED {rating: n, time: datetime('2021-01-01')}]->(item))
CREATE (extra:Item {id: 'extra'})
CREATE (c)-[:RATED {rating: 5, time: 1600000000000}]->(extra), (c)-[:RATED {rating: 4, time: 1700000000000}]->(extra)
"""


def read_index_names(graph):
    return sorted(graph.query("SHOW INDEXES YIELD name")["name"])


@pytest.fixture
def foreign_graph(unindexed_graph):
    unindexed_graph.query(CREATE_FOREIGN_GRAPH)
    return unindexed_graph


def test_queries_do_not_modify_a_foreign_graph(foreign_graph):
    before = dump_graph(foreign_graph), read_index_names(foreign_graph)
    data = foreign_graph.pull()
    assert (get_pairs(data.trust), data.ratings.query("item == 'extra'")["rating"].tolist()) == ({(7, 8)}, [4])
    assert data.ratings["time"].max().year == 2023  # from milliseconds
    assert foreign_graph.trusted(7)["trustee"].tolist() == [8]
    assert foreign_graph.recommend("7", model="pearson")["item"].tolist() == ["extra"]
    assert "would drop 1 of 1" in str(foreign_graph.rewire(dry_run=True))
    assert foreign_graph.cypher("rewire")["outcome"][0].startswith("Nothing changed")
    assert (dump_graph(foreign_graph), read_index_names(foreign_graph)) == before


def test_run_keeps_foreign_trust_and_reset_restores_the_graph(foreign_graph):
    before = dump_graph(foreign_graph), read_index_names(foreign_graph)
    report = foreign_graph.run(method="papers")
    assert (report.rewire.applied, report.rewire.dropped) == (True, 1)
    assert [edge for edge in dump_graph(foreign_graph) if "'TRUSTS'" in edge] == [
        e for e in before[0] if "'TRUSTS'" in e
    ]
    assert read_edges(foreign_graph, "RECOMMENDED")["7", "extra"]["source"] == "trust"

    foreign_graph.rewire(in_place=True)
    assert get_pairs(foreign_graph.pull(rewired=True).trust) == {(7, 9), (9, 7)}
    assert foreign_graph.rewire().written == 0  # still in place
    foreign_graph.reset()
    assert (dump_graph(foreign_graph), read_index_names(foreign_graph)) == before


def test_writes_match_integer_ids_stored_as_text(foreign_graph):
    foreign_graph.query("CREATE INDEX application_index FOR (user:User) ON user.id")
    try:
        foreign_graph.load(make_ratings(**{"7": {1: 2, "extra": 3}, "10": {1: 1}}), make_links((8, 7)))
        foreign_graph.rate(8, 1, 3)
        foreign_graph.trust(7, 9)
        assert set(foreign_graph.query("MATCH (u:User) RETURN u.id AS id")["id"]) == {"7", "8", 9, 10}
        assert foreign_graph.status()["items"] == 6
        assert foreign_graph.forget(8) == 1
    finally:
        foreign_graph.query("DROP INDEX application_index")


@pytest.mark.parametrize(
    ("invalid_write", "message"),
    [
        ("CREATE (:User {id: 7})", "1 User nodes with the id of another"),
        (
            "MATCH (a {id: 9}) CREATE (a)-[:RATED]->(:Item), (:Item {id: [1]}), (:Item)",
            "2 Item nodes whose id is missing",
        ),
        ("MATCH (a {id: '8'}), (b {id: 9}) CREATE (a)-[:TRUSTS {weight: -1}]->(b)", "1 links whose weight"),
        ("MATCH ({id: '8'})-[r:RATED]->() SET r.rating = '4'", "5 ratings that are not numbers"),
        ("MATCH ({id: '8'})-[r:RATED]->() REMOVE r.rating", "5 RATED edges with no rating"),
    ],
)
def test_invalid_data_error_has_a_count_and_a_query(foreign_graph, invalid_write, message):
    foreign_graph.query(invalid_write)
    before = dump_graph(foreign_graph), read_index_names(foreign_graph)
    with pytest.raises(tg.TrustGraphError, match=translate(foreign_graph, message)) as error:
        foreign_graph.run(make_ratings(z={"x": 1}))
    assert len(foreign_graph.query(str(error.value).partition("\n")[2])) == int(message[0])
    assert (dump_graph(foreign_graph), read_index_names(foreign_graph)) == before
