"""No result is silently wrong or stale, and no limit ends in a hang or a crash."""

import itertools
import multiprocessing
import time
from types import SimpleNamespace

import neo4j
import pandas as pd
import pytest

import trustgraph as tg
from tests.graphs import dump_graph, get_pairs, make_links, make_ratings, make_two_cluster_ratings, read_edges
from tests.other_schema import translate
from trustgraph.client import jobs, model_manager
from trustgraph.data.synthetic import generate_demo_dataset
from trustgraph.store import batches, database, deletion

STARS = """
CREATE (a:User {id: 'a'})-[:TRUSTS]->(b:User {id: 'b'}), (a)-[:RATED {stars: 5}]->(x:Item {id: 'x'}),
  (b)-[:RATED {stars: 5}]->(x), (b)-[:RATED {stars: 1}]->(:Item {id: 'y'}), (b)-[:RATED {stars: 5}]->(:Item {id: 'z'})
"""


def test_rating_under_another_name_is_refused_until_declared_a_like(graph):
    graph.query(STARS)
    before = dump_graph(graph)
    for call in (graph.run, lambda: graph.recommend("a"), lambda: graph.recommend("a", model="trust")):
        with pytest.raises(tg.GraphError, match="4 have 'stars'"):
            call()
    assert dump_graph(graph) == before
    graph.run(likes=True, method="papers")
    assert len(graph.recommend("a", model="trust")) == 2


def test_likes_with_a_timestamp_or_a_note_are_accepted(graph):
    graph.query(STARS.replace("stars: 5", "created: timestamp()").replace("stars: 1", "note: 'gift'"))
    assert graph.pull().likes


def test_negative_weight_under_another_name_is_refused(graph):
    graph.query("CREATE (:User {id: 'a'})-[:TRUSTS {score: -10}]->(:User {id: 'b'})")
    with pytest.raises(tg.GraphError, match="negative 'score'"):
        graph.run()


def test_edges_that_the_models_ignore_are_refused_or_counted(graph, caplog):
    graph.query("CREATE (u:User {id: 'a'}) FOREACH (id IN [1, 2, 3] | CREATE (u)-[:RATED {rating: id}]->(:Movie))")
    before = dump_graph(graph)
    for job in (graph.run, graph.rewire, graph.publish, graph.fit):
        with pytest.raises(
            tg.GraphError, match=translate(graph, r"3 of 3 RATED edges.*\(:User\)-\[:RATED\]->\(:Movie\)")
        ):
            job()
    assert (dump_graph(graph), graph.status()["ratings"]) == (before, 0)
    graph.run(make_two_cluster_ratings(), method="papers")
    graph.rewire()
    assert translate(graph, "3 of 24 RATED edges are ignored") in caplog.text


def test_export_omits_published_pairs_that_were_stated_since(graph, tmp_path):
    graph.run(generate_demo_dataset(), method="papers", n=3)
    item = graph.cypher("published_recommendations", user="ann")["item"][0]
    trustee = graph.cypher("published_trust", user="ann")["trustee"][1]
    graph.query("MATCH (u:User {id: 'ann'}), (i:Item {id: $id}) CREATE (u)-[:RATED {rating: 1}]->(i)", id=item)
    graph.distrust("ann", trustee)
    graph.export(tmp_path)
    for name, stated in (("recommendations", item), ("predicted_trust", trustee)):
        exported = pd.read_csv(tmp_path / f"{name}.csv")
        assert ("ann", stated) not in get_pairs(exported)
        assert exported[exported.iloc[:, 0] == "ann"]["rank"].tolist() == [1, 2]


@pytest.mark.parametrize("by_reset", [pytest.param(True, marks=pytest.mark.default_schema), False])
def test_replaced_graph_never_serves_deleted_items(graph, neo4j_server, monkeypatch, by_reset):
    monkeypatch.setattr("trustgraph.client.query_executor.FULL_REFIT_MAX_EDGE_COUNT", 0)
    graph.load(make_two_cluster_ratings())
    with tg.connect(neo4j_server.uri, neo4j_server.auth, refresh=False) as other:
        assert other.recommend("a")["item"].tolist() == ["new"]
        if by_reset:
            graph.reset(everything=True)
            graph.load(make_two_cluster_ratings().replace("new", "newer"))
        else:
            graph.query("MATCH (item:Item {id: 'new'}) SET item.id = 'newer'")
        assert other.recommend("a")["item"].tolist() == ["newer"]


def test_clock_that_steps_back_does_not_publish_an_older_model(graph, monkeypatch):
    graph.load(make_two_cluster_ratings())
    graph.publish(1, "pearson", "rrmc")
    earlier = itertools.count(1e9, -1000)
    monkeypatch.setattr(model_manager, "time", SimpleNamespace(time=earlier.__next__, monotonic=time.monotonic))
    graph.rate("a", "new", 1)
    graph.publish(1, "pearson", "rrmc")
    assert ("a", "new") not in read_edges(graph, "RECOMMENDED")


def test_refresh_during_a_run_does_not_replace_the_jobs_model(graph, monkeypatch):
    graph.load(make_two_cluster_ratings())
    write_rewiring = jobs.JobRunner._write_rewiring

    def refresh_first(runner, plan):
        graph.refresh("trust")  # fits on trust that is not yet rewired
        return write_rewiring(runner, plan)

    monkeypatch.setattr(jobs.JobRunner, "_write_rewiring", refresh_first)
    graph.run(method="papers")
    assert read_edges(graph, "RECOMMENDED")["a", "new"]["source"] == "trust"


def test_models_in_memory_are_bounded(graph):
    graph.load(make_two_cluster_ratings(), make_links(("a", "c")))
    graph.recommend("a")
    for k in range(1, 51):
        graph.recommend(n=1, model=tg.PearsonKNN(k=k))
    names = [cached.model.name for cached in graph._client.models.cached_models]
    assert sorted(names) == ["pearson"] * model_manager.MAX_MODELS_PER_NAME + ["rating-blend"]


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_callers_driver_is_refused_after_a_fork(graph, neo4j_server):
    graph.load(make_two_cluster_ratings())
    with neo4j.GraphDatabase.driver(neo4j_server.uri, auth=neo4j_server.auth) as driver:
        client = tg.connect(driver=driver)

        def use_client():
            with pytest.raises(tg.ServerError, match="fork"):
                client.status()

        worker = multiprocessing.get_context("fork").Process(target=use_client)
        worker.start()
        worker.join()
        assert (worker.exitcode, client.status()["users"]) == (0, 4)


@pytest.mark.parametrize("erase", [lambda graph: graph.reset(everything=True), lambda graph: graph.forget("hub")])
@pytest.mark.default_schema
def test_deletion_is_done_in_bounded_transactions(graph, monkeypatch, erase):
    graph.load(
        make_ratings(hub=dict.fromkeys(map(str, range(50)), 1)), make_links(*((user, "hub") for user in range(50)))
    )
    monkeypatch.setattr(batches, "EDGES_PER_BATCH", 10)
    monkeypatch.setattr(deletion, "NODES_PER_BATCH", 10)
    counters = []

    def run_and_count(self, runner, query, /, **parameters):
        result = self.stream(runner, query, **parameters)
        records = list(result)
        counters.append(result.consume().counters)
        return records

    monkeypatch.setattr(database.Database, "run", run_and_count)
    erase(graph)
    assert sum(each.relationships_deleted for each in counters) == 100
    assert max(max(each.relationships_deleted, each.nodes_deleted) for each in counters) == 10
