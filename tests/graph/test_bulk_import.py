from pathlib import Path

import pandas as pd
import pytest

import trustgraph as tg
from tests.graphs import clear_graph, dump_graph, make_links, make_ratings, make_two_cluster_ratings
from tests.servers import run_server
from trustgraph.client import bulk_import
from trustgraph.data.synthetic import generate_demo_dataset
from trustgraph.server.local import LocalServer

pytestmark = pytest.mark.default_schema


def assert_forget_by_uri_erases_the_homes_models(server, address):
    with tg.connect(home=server.home) as by_home:
        by_home.recommend("a")
    assert list(server.home.rglob("*.model"))
    with tg.connect(address.uri, address.auth) as by_uri:
        assert by_uri.forget("a") == 1
    tg.connect(home=server.home).close()
    assert not list(server.home.rglob("*.model"))


def assert_equals_run_over_bolt(graph, local, report_text, data, **options):
    clear_graph(graph)
    expected = graph.run(data, **options)
    assert expected.rewire.added and expected.rewire.dropped
    assert (report_text.strip(), dump_graph(local)) == (str(expected), dump_graph(graph))
    by_cypher_rule = graph.cypher("rewire", alpha=None, beta=None, min_shared=None, users=None)
    assert by_cypher_rule[["outcome", "dropped", "returned", "added", "removed"]].to_numpy().tolist() == [
        ["Rewired.", 0, 0, 0, 0]
    ]
    assert local.status()["fitted"].keys() == graph.status()["fitted"].keys()
    again = local.run(data, **options)
    assert (again.rewire.written, again.publish.written, local.status()["unfinished"]) == (0, 0, [])


def test_offline_import_equals_jobs_over_bolt(graph, tmp_path, monkeypatch, run_main, request):
    unusual_ids = make_ratings(**{'say "a,\nb"\\': {"007": 0.1, -7: -2, "é ": 1e-9}})
    users = pd.DataFrame({"id": ["a", "lone"], "name": ["Ann", "L"]})
    data = tg.Dataset(
        pd.concat([make_two_cluster_ratings(), unusual_ids]),
        make_links(("a", "b", 0.5, 1e9 + 0.5), ("b", 7, -1, None)),
        users=users,
    )
    monkeypatch.setattr(bulk_import, "MIN_EDGE_COUNT_BY_JOB", {"load": 1, "run": 1})
    server, demo = LocalServer(tmp_path / "a, home"), generate_demo_dataset()
    request.addfinalizer(server.stop)
    demo.ratings.to_csv("ratings.csv", index=False)
    demo.trust.to_csv("trust.csv", index=False)
    with monkeypatch.context() as patch:
        patch.setattr(bulk_import, "import_if_faster", None)  # which needs a running server
        output = run_main("run", "--ratings", "ratings.csv", "--trust", "trust.csv", "--home", server.home).stdout
    with run_server(server) as address, tg.connect(home=server.home) as local:
        assert_equals_run_over_bolt(graph, local, output, tg.Dataset(Path("ratings.csv"), Path("trust.csv")))
        assert not server.create_from(LocalServer(tmp_path))
        clear_graph(local)
        clear_graph(graph)
        expected = str(graph.load(data))
        before = local._database.read("internal/read_database_id")
        with tg.connect(address.uri, address.auth, refresh=False) as by_uri:
            orphaned_cache = by_uri._client.cache.directory
            orphaned_cache.mkdir(parents=True)
        assert str(local.load(data)) == expected
        assert local._database.read("internal/read_database_id") != before
        assert dump_graph(local) == dump_graph(graph)
        assert (local.status()["unfinished"], local.rewire().dropped) == ([], 1)
        assert not bulk_import.is_worthwhile(local._database, "load", data)
        assert not bulk_import.replace_server_data(local._database, server.home, tmp_path)
        assert_forget_by_uri_erases_the_homes_models(server, address)
        assert not orphaned_cache.exists()  # of the database id from before the import
        clear_graph(local)
        before, options = local._database.read("internal/read_database_id"), {"in_place": True, "method": "papers"}
        assert_equals_run_over_bolt(graph, local, str(local.run(data, **options)), data, **options)
        assert local._database.read("internal/read_database_id") != before
    assert not list(server.directory.glob("importing-*"))
