"""An application's graph works in place, under its own names."""

import json
import tomllib
from dataclasses import asdict, replace
from zipfile import ZipFile

import pandas as pd
import pytest

import trustgraph as tg
from tests.graphs import make_links, make_ratings, make_two_cluster_ratings
from trustgraph.store.query_library import Query

pytestmark = pytest.mark.default_schema

SCHEMA = tg.GraphSchema(
    user_label="Shop `Customer`",
    user_id="e mail",
    item_label="Product",
    item_id="sku",
    rating_type="WROTE 'REVIEW'",
    rating_property="stars",
    trust_type="FOLLOWS",
    distrust_type="BLOCKS",
    weight_property="strength",
    time_property="at",
)
CREATE_SHOP = """
UNWIND $ratings AS row
MERGE (customer:`Shop ``Customer``` {`e mail`: row.user, id: 'not the key'})
MERGE (product:Product {sku: row.item, title: toUpper(row.item)})
CREATE (customer)-[:`WROTE 'REVIEW'` {stars: row.rating, at: datetime('2024-01-01')}]->(product)
WITH count(*) AS rating_count
MATCH (a {`e mail`: 'a'}), (b {`e mail`: 'b'})
CREATE (a)-[:FOLLOWS {strength: 2, at: datetime('2024-01-01')}]->(b), (b)-[:BLOCKS]->(a), (a)-[:PLACED]->(:Order),
  (:User {name: 'unrelated'}), (:`Shop ``Customer``` {guest: true})
"""


def dump_everything(graph):
    nodes = graph.query("MATCH (n) RETURN elementId(n), labels(n), properties(n)")
    edges = graph.query("MATCH (a)-[e]->(b) RETURN elementId(a) + elementId(b), type(e), properties(e)")
    rows = sorted(
        repr((*row[:2], sorted(row[2].items()))) for frame in (nodes, edges) for row in frame.to_numpy(object)
    )
    return rows, sorted(graph.query("SHOW INDEXES YIELD name")["name"])


def write_schema_file(path, schema):
    path.write_text("\n".join(f"{key} = {json.dumps(name or False)}" for key, name in asdict(schema).items()))
    return path


@pytest.fixture
def connect_to_shop(graph, unindexed_graph, neo4j_server):
    graph.query(CREATE_SHOP, ratings=make_two_cluster_ratings().to_dict("records"))
    yield lambda schema=SCHEMA: tg.connect(neo4j_server.uri, neo4j_server.auth, schema=schema, refresh=False)
    graph.reset()


def test_every_job_query_and_write_works_and_reset_restores_the_graph(graph, connect_to_shop, tmp_path):
    before = dump_everything(graph)
    with connect_to_shop() as shop:
        report = shop.run(method="papers")
        assert (report.rewire.dropped, report.rewire.added, report.publish.recommended) == (1, 4, 3)
        assert set(graph.query("SHOW CONSTRAINTS YIELD name")["name"]) == {"trustgraph_lock_id"}
    with connect_to_shop(None) as shop:  # the first job stored the schema
        assert shop.schema == SCHEMA
        assert shop.run(method="papers").publish.written == 0
        for model in ("blend", "trust"):
            assert shop.recommend("a", model=model)[["item", "title"]].to_numpy().tolist() == [["new", "NEW"]]
        assert shop.trusted("a")["trustee"].tolist() == ["c"]
        assert shop.cypher("published_recommendations", user="a")["item"].tolist() == ["new"]
        assert "NEW" in shop.neighbourhood("a")._repr_html_()
        assert (shop.status()["users"], shop.status()["ratings"]) == (4, 21)
        shop.export(tmp_path)
        assert pd.read_csv(tmp_path / "users.csv")["id"].sort_values().tolist() == list("abcd")
        assert shop.load(tmp_path / "ratings.csv", tmp_path / "trust.csv").table["unchanged"].tolist() == [21, 2]
        assert shop.rewire(in_place=True).written > 0
        with pytest.raises(tg.InputError, match="everything"):
            shop.reset(everything=True)
        shop.reset()
    assert dump_everything(graph) == before


def test_writes_use_the_applications_names_and_types_and_delete_no_node(graph, connect_to_shop):
    with connect_to_shop() as shop:
        shop.rate(7, "v", 4)
        shop.distrust(7, "c", 3)
        shop.load(make_ratings(**{"8": {9: 2}}).assign(time="2025-01-01"), make_links((8, "a", 2, "2025-01-01")))
        written = graph.query(
            "MATCH (n)-[e]->() WHERE n.`e mail` IN ['7', '8'] "
            "RETURN type(e), valueType(coalesce(e.stars, e.strength)), valueType(e.at), size(keys(e))"
        )
        assert sorted(written.iloc[:, 0]) == ["BLOCKS", "FOLLOWS", "WROTE 'REVIEW'", "WROTE 'REVIEW'"]
        assert set(map(tuple, written.iloc[:, 1:].to_numpy())) == {("INTEGER NOT NULL", "ZONED DATETIME NOT NULL", 2)}
        assert (shop.unrate(8, 9), shop.untrust(8, "a"), shop.forget("d")) == (1, 1, 1)
        assert graph.query("MATCH (n {`e mail`: 'd'}) RETURN COUNT { (n)--() }").iloc[0, 0] == 0
        assert "d" not in set(shop.reputation()["user"])
        with pytest.raises(tg.GraphError, match="its trust_type is 'FOLLOWS', not 'KNOWS'"):
            connect_to_shop(replace(SCHEMA, trust_type="KNOWS"))


def test_schema_may_lack_ratings_distrust_weights_and_times(graph, connect_to_shop):
    schema = replace(SCHEMA, rating_property=None, distrust_type=None, weight_property=None, time_property=None)
    with connect_to_shop(schema) as shop:
        assert shop.run().publish.recommended == 3
        shop.rate("a", "new")
        shop.load(trust=make_links(("c", "d", 1, "2025-01-01")))
        data = shop.pull()
        assert (data.likes, data.trust.to_numpy().tolist()) == (True, [["a", "b", 1], ["c", "d", 1]])
        for write, parameter in [
            (lambda: shop.rate("a", "v", 3), "rating_property"),
            (lambda: shop.distrust("a", "c"), "distrust_type"),
            (lambda: shop.trust("a", "c", 2), "weight_property"),
            (lambda: shop.load(trust=make_links(("a", "c", -1))), "distrust_type"),
        ]:
            with pytest.raises(tg.InputError, match=parameter):
                write()
        assert "trustgraph_no_" not in repr(dump_everything(graph)[0])


def test_graph_that_looks_empty_gets_a_proposed_schema(graph, connect_to_shop):
    before = dump_everything(graph)
    for call in (graph.run, lambda: graph.recommend("a"), lambda: graph.trusted("a")):
        with pytest.raises(tg.GraphError, match=r"Order, Product.*BLOCKS, FOLLOWS, PLACED") as error:
            call()
    assert tg.GraphSchema(**tomllib.loads(str(error.value).partition("\n")[2])) == SCHEMA
    with connect_to_shop(replace(SCHEMA, item_label="Article")) as shop, pytest.raises(tg.GraphError, match="Product"):
        shop.run()
    with connect_to_shop(replace(SCHEMA, rating_type="TYPO")) as shop, pytest.raises(tg.GraphError, match="'TYPO'"):
        shop.run()
    assert dump_everything(graph) == before


def test_commands_and_browser_files_use_the_schema(graph, connect_to_shop, run_main, server_env, tmp_path):
    schema_file = write_schema_file(tmp_path / "shop.toml", SCHEMA)
    run_main("run", "--schema", schema_file, "--method", "papers", env=server_env)
    assert "b -BLOCKS-> a" in run_main("cypher", "neighbourhood", "user=b", env=server_env).stdout
    run_main("browser-files", tmp_path, env=server_env)
    with ZipFile(tmp_path / "trustgraph-queries.zip") as queries:
        query = Query.parse("trusted", queries.read("trustgraph/trusted.cypher").decode())
    assert graph.query(query.text, user="a", depth=1)["trustee"].tolist() == ["c"]
    assert "{e mail}" in json.loads((tmp_path / "trustgraph.grass").read_text())["node.Shop `Customer`"]["caption"]


@pytest.mark.parametrize(
    "names",
    [{"user_label": ""}, {"user_id": None}, {"item_id": 7}, {"trust_type": "RATED"}, {"rating_type": "RECOMMENDED"}],
    ids=str,
)
def test_invalid_schema_error_names_the_parameter(names):
    with pytest.raises(tg.InputError, match=next(iter(names))):
        tg.GraphSchema(**names)


@pytest.mark.parametrize(("text", "message"), [("user_label = Customer", "line 1"), ("users = 'Customer'", "'users'")])
def test_invalid_schema_file_is_an_input_error(tmp_path, text, message):
    (tmp_path / "schema.toml").write_text(text)
    with pytest.raises(tg.InputError, match=message):
        tg.connect(home=tmp_path, schema=tmp_path / "schema.toml")
