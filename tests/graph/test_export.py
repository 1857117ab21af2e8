from datetime import datetime
from zoneinfo import ZoneInfo

import pandas as pd
import pytest

import trustgraph as tg
from tests.graphs import clear_graph, dump_graph, make_links, make_ratings, make_two_cluster_ratings


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_export_loads_back_to_the_same_graph(graph, tmp_path, suffix):
    unusual_ids = make_ratings(**{"=1+1": {"007": 1, 7: 2}, "NA": {'a, "b"': 0.1}})
    users = pd.DataFrame({"id": ["a", "lone"], "name": ["=Ann", None], "age": [3, 4]})
    graph.load(
        pd.concat([make_two_cluster_ratings(), unusual_ids]),
        make_links(("a", "b", 0.5, 1e9), ("b", 7, -1, 1e9 + 0.5)),
        users=users,
    )
    graph.run(method="papers")
    before = dump_graph(graph)
    written = graph.export(tmp_path, suffix).set_index("file")["rows"]
    assert written[str(tmp_path / f"recommendations.{suffix}")] == graph.status()["recommended"]
    with pytest.raises(tg.TrustGraphError, match="exists"):
        graph.export(tmp_path, suffix)

    clear_graph(graph)
    graph.run(**{name: tmp_path / f"{name}.{suffix}" for name in ("ratings", "trust", "users")}, method="papers")
    assert dump_graph(graph) == before
    if suffix == "csv":
        cells = [pd.read_csv(path, dtype=str).stack() for path in tmp_path.glob("*.csv")]
        assert not pd.concat(cells).str.startswith("=").any()


NODE_PROPERTIES = """{
  zip: '12345', version: '1.10', flag: 'true', blank: '', missing: 'NULL', tags: ['p', 'q'], parts: ['a;b', ''],
  none: [], sizes: [1, 2], ratio: 2.0, huge: 9007199254740993, ok: false, name: 7, Title: 'T', user_id: 'x',
  item_id: 'y', `a:int`: 'b', born: date('2024-01-31'), days: [date('2024-01-31'), date('1500-02-01')],
  seen: datetime('2024-01-02T03:00:00.123456789+01:00[Europe/Paris]'), utc: datetime('2024-01-02T03:00:00Z'),
  offset: datetime('2024-01-02T03:00:00-05:30'), local: localdatetime('2024-01-02T03:00:00'),
  opens: localtime('09:30:00.000000001'), closes: time('17:00:00+02:00'), span: duration('P1M-2DT3.5S'),
  position: point({latitude: 59.9, longitude: 10.7}), corners: [point({x: 1, y: 2, z: 3})], mixed: 1
}"""
GRAPH_WITH_PROPERTIES = f"""
CREATE (a:User {{id: 'a'}}), (b:User {{id: 'b', mixed: 'one', ratio: 0.5}}), (c:User {{id: 'c'}}), (x:Item {{id: 1}})
SET a += {NODE_PROPERTIES}, x += {NODE_PROPERTIES}
CREATE (a)-[:TRUSTS {{note: 'met, "once"', weight: 2, tags: ['p'], time: 1700000000123}}]->(b),
  (b)-[:TRUSTS {{score: -1.5}}]->(a), (a)-[:DISTRUSTS {{weight: 0.5, since: date('2020-02-29')}}]->(c),
  (a)-[:RATED {{rating: 5, time: datetime('2024-01-02T03:00:00+01:00[Europe/Paris]'), review: '007'}}]->(x),
  (b)-[:RATED {{rating: 3.5}}]->(x)
"""


def dump_stated_graph(graph):
    """Compares in Cypher's own text form, which distinguishes every type."""
    query = """
    CALL () {
      MATCH (e:User|Item) RETURN e, [e.id] AS ids
      UNION MATCH (a:User)-[e]->(b) RETURN e, [a.id, type(e), b.id] AS ids
    }
    UNWIND keys(e) AS key
    RETURN ids, key, valueType(e[key]) AS type, toStringList([] + e[key]) AS value
    """
    return sorted(map(repr, graph.query(query).to_numpy().tolist()))


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_export_keeps_the_type_of_every_property(graph, tmp_path, suffix):
    graph.query(GRAPH_WITH_PROPERTIES)
    expected = dump_stated_graph(graph)
    graph.export(tmp_path, suffix)
    clear_graph(graph)
    graph.load(**{name: tmp_path / f"{name}.{suffix}" for name in ("ratings", "trust", "users", "items")})
    assert dump_stated_graph(graph) == expected


def test_relationship_properties_merge_with_live_writes(graph):
    def read_link():
        return graph.query("MATCH ()-[e:TRUSTS]->() RETURN e.weight AS weight, e.note AS note").to_numpy().tolist()

    links = pd.DataFrame({"from": ["a"], "to": "b", "weight": 2, "properties.weight": 2, "properties.note": "first"})
    graph.load(trust=links)
    graph.query("MATCH ()-[e:TRUSTS]->() SET e.note = 'live'")
    graph.load(trust=links)
    assert read_link() == [[2, "live"]]
    graph.load(trust=links.assign(weight=3, **{"properties.note": "second"}))
    assert read_link() == [[3, "second"]]


def test_zoned_datetime_of_a_frame_is_stored(graph):
    moment = datetime(2024, 1, 2, 3, tzinfo=ZoneInfo("Europe/Paris"))
    graph.load(items=pd.DataFrame({"id": [1], "native": pd.Series([moment], dtype=object), "pandas": [moment]}))
    stored = graph.query("MATCH (i:Item) RETURN toString(i.native) AS native, toString(i.pandas) AS pandas")
    assert stored.to_numpy().tolist() == [["2024-01-02T03:00:00+01:00[Europe/Paris]"] * 2]


def test_guessed_key_is_checked_against_the_graph(graph):
    graph.load(make_ratings(a={1: 5}))
    items = pd.DataFrame({"serial": [1], "title": "Red"})
    with pytest.raises(tg.InputError, match="--items-option item-column=serial"):
        graph.load(items=items)
    graph.load(items=items, items_options={"item_column": "serial"})
    assert graph.query("MATCH (i:Item) RETURN i.id AS id, i.title AS title").to_numpy().tolist() == [[1, "Red"]]
