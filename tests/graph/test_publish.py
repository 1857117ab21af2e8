import pandas as pd
import pytest

import trustgraph as tg
from tests.graphs import clear_graph, dump_graph, make_links, make_ratings, make_two_cluster_ratings, read_edges
from trustgraph.client.contributors import recommend_with_contributors
from trustgraph.data import limits
from trustgraph.data.synthetic import generate_demo_dataset


def as_edges(frame, *properties):
    rows = frame.to_dict("records")
    source, target = frame.columns[:2]
    return {(row[source], row[target]): {"origin": "trustgraph"} | {p: row[p] for p in properties} for row in rows}


def assert_published(graph, rating_model, link_model):
    lists = rating_model.recommend()
    lists["contributors"] = pd.concat(recommend_with_contributors(rating_model, None, 10))["contributors"].to_numpy()
    assert read_edges(graph, "RECOMMENDED") == as_edges(lists, "rank", "score", "rating", "source", "contributors")
    assert read_edges(graph, "PREDICTED_TRUST") == as_edges(link_model.suggest_trust(), "rank", "score")


def test_papers_job_on_filmtrust_writes_what_the_models_give(graph, public_data):
    data = tg.Dataset(public_data / "filmtrust/ratings.txt", public_data / "filmtrust/trust.txt")
    graph.run(data, method="papers", alpha=0.2, max_similar=10)
    rewired = tg.rewire(data, alpha=0.2, max_similar=10)
    assert graph.pull(rewired=True).fingerprint == rewired.fingerprint
    assert_published(graph, tg.TrustKNN().fit(rewired), tg.RRMC().fit(data))
    again = graph.run(method="papers")
    assert (again.rewire.written, again.publish.written) == (0, 0)
    graph.restore()
    assert graph.pull(rewired=True).fingerprint == data.fingerprint


def test_default_job_publishes_the_blends(graph):
    data = generate_demo_dataset()
    graph.run(data)
    assert_published(graph, tg.RatingBlend().fit(data), tg.LinkBlend().fit(data))
    status = graph.status()
    assert (set(status["fitted"]), status["unfinished"]) == ({"rating-blend", "link-blend"}, [])
    assert status["published"] > status["fitted"]["rating-blend"]


def test_small_change_writes_little_and_ends_as_a_run_from_scratch(graph):
    graph.load(generate_demo_dataset())
    first = graph.run(method="papers", n=5, depth=1)
    graph.rate("ann", "Alien", 1)
    graph.query("MATCH (a)-[e:RECOMMENDED]->(b) WITH * LIMIT 1 CREATE (a)-[c:RECOMMENDED]->(b) SET c = properties(e)")
    graph.query("MATCH ()-[e:PREDICTED_TRUST]->() WITH e LIMIT 1 DELETE e")
    second = graph.run(method="papers", n=5)
    assert 0 < second.rewire.written < first.rewire.written / 10
    assert 0 < second.publish.written < first.publish.written / 3
    changed, data = dump_graph(graph), graph.pull()
    clear_graph(graph)
    graph.run(data, method="papers", n=5, depth=1)
    assert dump_graph(graph) == changed


@pytest.mark.parametrize("method", ["blend", "papers"])
def test_job_runs_on_ratings_alone_and_on_trust_alone(graph, method):
    assert graph.run(make_two_cluster_ratings(), method=method).publish.recommended == 3
    clear_graph(graph)
    report = graph.run(trust=make_links(("a", "b"), ("b", "c"), ("d", "a")), method=method)
    assert (report.publish.recommended, ("a", "c") in read_edges(graph, "PREDICTED_TRUST")) == (0, True)


@pytest.mark.parametrize("bad", [{"rank": 99}, {"alpha": 0.9}, {"n": 0}, {"method": "magic"}, {"depth": 4}, {"foo": 1}])
def test_bad_option_stops_the_job_before_it_loads(graph, bad):
    with pytest.raises(tg.TrustGraphError, match=next(iter(bad))):
        graph.run(make_two_cluster_ratings(), make_links(("a", "b")), **bad)
    assert graph.query("MATCH (n) RETURN n").empty


@pytest.mark.default_schema
def test_reset_leaves_what_was_stated_and_the_job_can_run_again(graph):
    graph.load(make_two_cluster_ratings(), make_links(("a", "b", 0.5)))
    loaded = dump_graph(graph, with_metadata=False)
    graph.run(method="papers")
    done = dump_graph(graph)
    graph.reset()
    assert dump_graph(graph) == loaded
    assert graph.query("MATCH (run:TrustGraphRun) RETURN run").empty
    graph.run(method="papers")
    assert dump_graph(graph) == done
    graph.query("CREATE (:Shop)")
    graph.reset(everything=True)
    assert graph.query("MATCH (n) RETURN labels(n) AS labels")["labels"].tolist() == [["Shop"]]


def test_settings_that_would_write_too_many_edges_are_refused_before_writing(graph, monkeypatch):
    monkeypatch.setattr(limits, "MAX_DERIVED_EDGE_COUNT", 10**7)
    many_users = make_ratings(**{str(user): {"x": 1, "y": 2} for user in range(30_000)})
    for options, message in [
        ({"n": 2000}, "60,000,000 edges"),
        ({"n": 10**6}, "100000"),
        ({"max_similar": None}, "pairs"),
    ]:
        with pytest.raises(tg.TrustGraphError, match=message):
            graph.run(many_users, **options)
    assert graph.query("MATCH (n) RETURN n").empty
