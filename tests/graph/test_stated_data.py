"""No job, load or `forget` loses what users stated, or touches the application's data."""

import datetime as dt
import time

import neo4j.time
import pandas as pd
import pytest

import trustgraph as tg
from tests.graphs import dump_graph, dump_node_properties, get_pairs, make_links, make_ratings, read_edges
from tests.other_schema import translate
from trustgraph.store import merge_base
from trustgraph.store.merge_base import read_merge_base

RISING, FALLING = (
    dict(zip("uvwxyz", [1, 2, 3, 4, 5, 5], strict=True)),
    dict(zip("uvwxyz", [5, 4, 3, 2, 1, 1], strict=True)),
)
RATINGS, LINKS = make_ratings(ann=RISING, bob=RISING, cy=FALLING), make_links(("ann", "cy", 10))
MATCH_USERS = "MATCH (ann:User {id: 'ann'}), (bob:User {id: 'bob'}), (cy:User {id: 'cy'}) "


@pytest.fixture
def rewired(graph):
    """Rewiring adds ann -> bob and drops ann -> cy."""
    graph.run(RATINGS, LINKS, method="papers")
    return graph


@pytest.fixture
def create_index(graph):
    """Creates an index or constraint named `application`, which is dropped after the test."""
    yield graph.query
    graph.query("DROP CONSTRAINT application IF EXISTS")
    graph.query("DROP INDEX application IF EXISTS")


def rating_row(rating, time):
    return pd.DataFrame({"user": ["a"], "item": ["x"], "rating": [rating], "time": [time]})


def test_plain_match_reads_stated_trust(rewired):
    assert read_edges(rewired, "TRUSTS") == {("ann", "cy"): {"weight": 10}}
    assert read_edges(rewired, "DROPPED_TRUST") == {("ann", "cy"): {"origin": "trustgraph"}}
    assert rewired.trusted("ann")["trustee"].tolist() == ["bob"]


def test_plain_merge_on_an_added_pair_survives_restore(rewired):
    rewired.query(MATCH_USERS + "MERGE (ann)-[r:TRUSTS]->(bob) ON CREATE SET r.weight = 7")
    rewired.restore()
    assert read_edges(rewired, "TRUSTS")["ann", "bob"] == {"weight": 7}


def test_plain_delete_survives_restore(rewired):
    rewired.query(MATCH_USERS + "MATCH (ann)-[r:TRUSTS]->(cy) DELETE r")
    assert rewired.pull().trust.empty
    rewired.restore()
    assert (read_edges(rewired, "TRUSTS"), read_edges(rewired, "DROPPED_TRUST")) == ({}, {})


@pytest.mark.parametrize("in_place", [False, True])
@pytest.mark.parametrize("runs_again", [False, True])
def test_plain_merge_on_a_dropped_pair_keeps_its_weight(graph, in_place, runs_again):
    graph.run(RATINGS, LINKS, method="papers", in_place=in_place)
    graph.query(MATCH_USERS + "MERGE (ann)-[r:TRUSTS]->(cy) SET r.note = 'again'")
    assert graph.pull().trust["weight"].tolist() == [10]
    if runs_again:
        graph.run(method="papers")
    graph.restore()
    assert read_edges(graph, "TRUSTS") == {("ann", "cy"): {"weight": 10, "note": "again"}}


@pytest.mark.parametrize("sync", [False, True])
@pytest.mark.default_schema
def test_reload_keeps_deletions_and_counts_each_conflict(graph, sync):
    sources = {
        "ratings": RATINGS.assign(time="2020-01-01"),
        "trust": make_links(("ann", "bob"), ("cy", "ann")).assign(time="2020-01-01"),
        "users": pd.DataFrame({"id": ["cy"], "name": ["Cyrus"]}),
    }
    graph.load(**sources)
    graph.untrust("ann", "bob")
    graph.unrate("ann", "u")
    graph.forget("cy")
    graph.query("MATCH (:User {id: 'bob'})-[r:RATED]->(:Item {id: 'v'}) DELETE r")
    graph.rate("bob", "new", 3)
    before = dump_graph(graph)
    report = graph.load(**sources, sync=sync)
    assert dump_graph(graph) == before
    assert (report.ratings.outdated, report.ratings.live_kept, report.ratings.live_only) == (1, 1, 1)
    assert (report.ratings.blocked, report.trust.blocked, report.trust.outdated, report.new_users) == (6, 1, 1, 0)
    assert report.conflicts.query("conflict == 'live_kept'")[["source", "target"]].to_numpy().tolist() == [["bob", "v"]]
    assert "1 left out, since a live write changed or deleted the pair, such as bob -> v" in str(report)

    report = graph.load(**sources, sync=sync, overwrite=True)
    assert (report.ratings.added, report.ratings.removed, report.ratings.live_overwritten) == (2, sync, 2 + sync)
    assert "cy" not in dump_node_properties(graph).lower()
    assert (graph.remove_tombstone(["cy", "ann"]), graph.load(**sources).ratings.added) == (1, 6)


def test_row_dated_after_forget_is_loaded(graph):
    graph.load(rating_row(1, "2020-01-01"))
    graph.forget("a")
    assert graph.load(rating_row(2, time.time() + 3600)).ratings.added == 1


def test_reload_does_not_recreate_a_node_that_the_application_deleted(graph):
    graph.load(RATINGS, LINKS)
    graph.query("MATCH (node:User|Item) WHERE node.id IN ['cy', 'u'] DETACH DELETE node")
    before = dump_graph(graph)
    graph.load(RATINGS, LINKS)
    assert dump_graph(graph) == before
    assert graph.forget("cy") == 0  # but the merge base had rows of theirs
    assert len(read_merge_base(graph._database, "ratings")) == 12
    assert len(read_merge_base(graph._database, "links")) == 0


def test_reload_keeps_a_block(graph):
    graph.load(trust=make_links(("a", "b")))
    graph.distrust("a", "b")
    assert graph.load(trust=make_links(("a", "b"))).trust.live_kept == 1
    assert (set(read_edges(graph, "DISTRUSTS")), read_edges(graph, "TRUSTS")) == ({("a", "b")}, {})


def test_withdrawal_without_a_base_wins_over_a_new_undated_row(graph):
    graph.rate("a", "x", 4)
    graph.unrate("a", "x")
    assert graph.load(make_ratings(a={"x": 4})).ratings.live_kept == 1
    assert graph.load(make_ratings(a={"x": 3})).ratings.live_overwritten == 1
    assert graph.query("MATCH (t:TrustGraphTombstone) RETURN t").empty


def test_future_date_gets_a_warning_and_does_not_win(graph):
    graph.load(rating_row(1, "2099-01-01"))
    graph.rate("a", "x", 5)
    assert "more than a day in the future" in str(graph.load(rating_row(1, "2099-01-01")))
    assert read_edges(graph, "RATED")["a", "x"]["rating"] == 5


def test_sync_keeps_live_writes(rewired):
    rewired.distrust("ann", "bob")
    rewired.run(RATINGS, LINKS, sync=True, method="papers")
    assert set(read_edges(rewired, "DISTRUSTS")) == {("ann", "bob")}
    assert rewired.trusted("ann").empty


def test_merge_base_survives_splitting_into_chunks(graph, monkeypatch):
    monkeypatch.setattr(merge_base, "ROWS_PER_CHUNK", 4)
    rows = make_ratings(**{f"user {number}": {"x": 1, "y": 2} for number in range(30)})
    for row_count in (10, 60):
        graph.load(rows[:row_count])
        assert len(read_merge_base(graph._database, "ratings")) == row_count
    assert graph.query("MATCH (chunk:TrustGraphBase) RETURN count(*)").iloc[0, 0] > 7
    assert graph.load(rows[20:], sync=True).ratings.removed == 20
    assert graph.load(rows).ratings.added == 20


@pytest.mark.parametrize("erase", [lambda graph: graph.forget(["ann", "bob", "cy"]), lambda graph: graph.reset(True)])
@pytest.mark.default_schema
def test_application_nodes_and_edges_are_never_deleted(rewired, erase):
    rewired.query(
        MATCH_USERS + "SET ann:Customer, bob:Customer CREATE (ann)-[:PLACED]->(:Order {id: 1}), (ann)-[:SIMILAR]->(bob)"
    )
    erase(rewired)
    remaining = rewired.query("MATCH (a)-[e]->(b) RETURN a.id AS a, type(e) AS type, b.id AS b ORDER BY type")
    assert remaining.to_numpy().tolist() == [["ann", "PLACED", 1], ["ann", "SIMILAR", "bob"]]
    assert rewired.query("MATCH (u:User:Customer) RETURN u.id AS id ORDER BY id")["id"].tolist() == ["ann", "bob"]
    assert rewired.query("MATCH (u:User {id: 'cy'}) RETURN u").empty


def test_forgotten_user_whose_node_stays_is_in_no_model_list_or_export(rewired, tmp_path):
    rewired.query("MATCH (ann:User {id: 'ann'}) SET ann:Customer, ann.name = 'Ann'")
    rewired.forget("ann")
    rewired.run(RATINGS, LINKS)
    assert rewired.query("MATCH (:Customer)--() RETURN 1").empty
    assert rewired.pull().user_ids.ids.tolist() == ["bob", "cy"]
    rewired.export(tmp_path)
    for path in [*tmp_path.iterdir(), *rewired._client.cache.directory.rglob("*.model")]:
        assert b"ann" not in path.read_bytes().lower().replace(b"cannot", b"")


@pytest.mark.parametrize(
    ("stored_time", "expected"),
    [
        ("datetime('2020-01-01T00:00:00Z')", neo4j.time.DateTime.from_iso_format("2021-02-03T04:05:06.500+00:00")),
        ("localdatetime('2020-01-01T00:00:00')", neo4j.time.DateTime(2021, 2, 3, 4, 5, 6, 500_000_000)),
        ("date('2020-01-01')", neo4j.time.Date(2021, 2, 3)),
        ("'2020-01-01T00:00:00Z'", "2021-02-03T04:05:06.500000Z"),
        ("1577836800000", 1612325106500),
        ("1577836800", 1612325106),
        ("'1577836800'", "1612325106"),
        ("1577836800000.0", 1612325106500.0),
    ],
)
def test_writes_keep_the_type_and_unit_of_each_property(graph, stored_time, expected):
    graph.query(
        f"CREATE (:Item {{id: 'y'}})<-[:RATED {{rating: 3, time: {stored_time}}}]-(:User {{id: 'a'}})"
        f"-[:TRUSTS {{weight: 2, time: {stored_time}}}]->(:User {{id: 'b'}})"
    )
    sources = rating_row(4, "2021-02-03 04:05:06.5"), make_links(("b", "a", 3, "2021-02-03 04:05:06.5"))
    graph.load(*sources)
    assert (graph.load(*sources, overwrite=True).table["unchanged"] == 1).all()
    graph.rate(["a", "new"], "y", 5)
    graph.trust("a", ["b", "c"], 4)
    graph.distrust("c", "a", 1)
    assert read_edges(graph, "RATED")["a", "x"]["time"] == read_edges(graph, "TRUSTS")["b", "a"]["time"] == expected
    types = graph.query("MATCH ()-[e]->() RETURN DISTINCT valueType(coalesce(e.rating, e.weight)), valueType(e.time)")
    assert (len(types), types.iloc[0, 0]) == (1, "INTEGER NOT NULL")
    data = graph.pull()
    live_times = [*data.ratings.query("item == 'y'")["time"], *data.trust.query("truster != 'b'")["time"]]
    assert all(abs(dt.datetime.now(dt.UTC) - each) < dt.timedelta(hours=25) for each in live_times)


@pytest.mark.parametrize(
    ("schema", "emails", "message"),
    [
        ("CONSTRAINT application FOR (n:User) REQUIRE n.email IS UNIQUE", ["new@x", "new@x"], "email of User 'b'"),
        ("CONSTRAINT application FOR (n:User) REQUIRE n.email IS UNIQUE", ["a@x", "old@x"], "'old@x'.*'old'"),
        ("CONSTRAINT application FOR (n:Customer) REQUIRE n.email IS UNIQUE", ["old@x", None], "'application'"),
        ("CONSTRAINT application FOR ()-[r:RATED]-() REQUIRE r.rating IS UNIQUE", [None, None], "of RATED"),
        ("INDEX application FOR (n:User) ON n.email", ["a" * 9000, None], "exceeds"),
    ],
)
def test_load_that_violates_an_index_writes_nothing(graph, create_index, schema, emails, message):
    graph.query("CREATE (:User:Customer {id: 'old', email: 'old@x'}), (:User:Customer {id: 'a'})")
    create_index(f"CREATE {schema}")
    before = dump_graph(graph)
    with pytest.raises(tg.InputError, match=translate(graph, message)):
        graph.load(make_ratings(a={"x": 1}, b={"x": 1}), users=pd.DataFrame({"id": ["a", "b"], "email": emails}))
    assert dump_graph(graph) == before
    valid = pd.DataFrame({"id": ["a", "old"], "email": ["a@x", "old@x"]})
    assert graph.load(make_ratings(a={"x": 1}), users=valid).described == 1


@pytest.mark.parametrize("spelling", ["Zoe\u0308", "Zo\u00eb"])
@pytest.mark.parametrize("is_from_file", [True, False])
@pytest.mark.default_schema
def test_id_is_found_in_either_unicode_form(graph, tmp_path, spelling, is_from_file):
    if is_from_file:
        (tmp_path / "ratings.csv").write_text("user,item,rating\nZoe\u0308,x,4\n", encoding="utf-8")
        graph.load(tmp_path / "ratings.csv")
    else:
        graph.query("CREATE (:User {id: $id})-[:RATED {rating: 4}]->(:Item {id: 'x'})", id="Zoe\u0308")
    graph.rate(spelling, "y", 2)
    graph.trust(spelling, "bob")
    assert (graph.status()["users"], graph.unrate(spelling, "x"), graph.untrust(spelling, "bob")) == (2, 1, 1)
    assert graph.forget(spelling) == 1
    assert "Zo" not in dump_node_properties(graph)


def test_forget_finds_an_id_that_the_file_padded_unless_that_spelling_exists(graph, tmp_path):
    (tmp_path / "ratings.csv").write_text("user,item,rating\n ann ,x,4\n bob ,x,4\n")
    graph.load(tmp_path / "ratings.csv")
    graph.rate(" bob ", "x", 1)
    assert graph.forget([" ann ", " bob "]) == 2
    assert graph.pull().user_ids.ids.tolist() == ["bob"]


def test_two_nodes_whose_ids_differ_in_unicode_form_both_open(graph):
    graph.query(
        "CREATE (x:Item {id: 'x'}), (:Item {id: 'y'})<-[:RATED {rating: 2}]-(:User {id: 'b'}) "
        "FOREACH (id IN $ids | CREATE (:User {id: id})-[:RATED {rating: 4}]->(x))",
        ids=["Zoe\u0308", "Zo\u00eb"],
    )
    graph.run(method="papers")
    assert {("Zoe\u0308", "y"), ("Zo\u00eb", "y")} <= read_edges(graph, "RECOMMENDED").keys()
    assert graph.forget("Zo\u00eb") == 2


def test_forget_of_an_unknown_user_changes_nothing(graph):
    graph.run(RATINGS, LINKS)
    before = dump_node_properties(graph), sorted(graph._client.cache.directory.rglob("*.model"))
    assert graph.forget("nobody") == 0
    assert (dump_node_properties(graph), sorted(graph._client.cache.directory.rglob("*.model"))) == before
    assert len(before[1]) == 2


@pytest.mark.parametrize(
    "arguments", [("a", [101, 102], {101: 4, 102: 2}), ("a", {101, 102}, [4, 2]), ("a\ud800", 101, 4)], ids=ascii
)
def test_ambiguous_or_invalid_arguments_write_nothing(graph, arguments):
    with pytest.raises(tg.InputError, match=r"rating|item|user"):
        graph.rate(*arguments)
    assert graph.query("MATCH (n) RETURN n").empty


def test_one_column_frame_is_used_by_its_values(graph):
    graph.rate("a", pd.DataFrame({"item": ["x", "y"]}), pd.Series([4, 2], index=[7, 8]))
    graph.rate("b", "z", 1)
    assert get_pairs(graph.recommend("b", exclude=pd.DataFrame({"item": ["x"]}))) == {("b", "y")}


def test_older_file_does_not_undo_a_withdrawal_after_a_sync(graph):
    graph.load(rating_row(1, "2020-01-01"))
    graph.unrate("a", "x")
    graph.load(make_ratings(b={"x": 1}), sync=True)
    assert graph.load(rating_row(1, "2020-01-01")).ratings.outdated == 1


def test_file_that_repeats_a_live_write_with_an_earlier_time_owns_it(graph):
    other_rows = RATINGS.assign(time=1.6e9)
    graph.load(other_rows)
    graph.rate("a", "x", 5)
    assert graph.load(pd.concat([other_rows, rating_row(5, time.time() - 60)])).ratings.outdated == 0
    assert graph.load(other_rows, sync=True).ratings.removed == 1


@pytest.mark.parametrize(
    "write", [lambda graph: graph.rate("a", "x", 4), lambda graph: graph.load(rating_row(4, 1.7e9))]
)
def test_write_changes_only_the_latest_of_parallel_ratings(graph, write):
    graph.query(
        "CREATE (u:User {id: 'a'})-[:RATED {rating: 5, time: 1.5e9}]->(i:Item {id: 'x'}), "
        "(u)-[:RATED {rating: 3, time: 1.6e9}]->(i)"
    )
    write(graph)
    assert graph.query("MATCH ()-[r]->() RETURN r.rating AS value ORDER BY r.time")["value"].tolist() == [5, 4]


def test_reloaded_attributes_keep_live_changes_and_each_propertys_type(graph):
    def read_properties():
        return graph.query("MATCH (i:Item) RETURN properties(i) AS properties ORDER BY i.id")["properties"].tolist()

    graph.query("CREATE (:Item {id: 'x', zip: '1', released: date('2020-01-01')})")
    items = pd.DataFrame({"id": ["x", "y"], "available": True, "zip": 12345, "released": "2021-02-03"})
    graph.load(items=items)
    graph.query("MATCH (x:Item {id: 'x'}), (y:Item {id: 'y'}) SET x.available = false DELETE y")
    assert graph.load(items=items).described == 0
    expected = {"id": "x", "available": False, "zip": "12345", "released": neo4j.time.Date(2021, 2, 3)}
    assert read_properties() == [expected]
    graph.load(items=items.assign(zip=7))
    assert read_properties() == [expected | {"zip": "7"}]
    graph.load(items=items, overwrite=True)
    assert [properties["available"] for properties in read_properties()] == [True, True]


@pytest.mark.parametrize("trace", ["model", "log"])
def test_forget_erases_a_user_whom_the_application_has_deleted(graph, trace):
    graph.load(RATINGS)
    if trace == "model":
        graph.query("MATCH (item:Item {id: 'u'}) CREATE (:User {id: 'secret'})-[:RATED {rating: 1}]->(item)")
        graph.recommend("ann")
    else:
        graph.rate("secret", "u", 1)
    graph.query("MATCH (user:User {id: 'secret'}) DETACH DELETE user")
    assert graph.forget("secret") == 0
    assert "secret" not in dump_node_properties(graph)
    assert not list(graph._client.cache.directory.rglob("*.model"))
