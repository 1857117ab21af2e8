"""Jobs after the first: what they skip, what they keep, and that they miss no write."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import trustgraph as tg
from tests.graphs import dump_graph, make_links, make_ratings, make_two_cluster_ratings, read_edges
from trustgraph.client import jobs, list_stability
from trustgraph.data.synthetic import generate_demo_dataset
from trustgraph.store.derived_edges import DerivedEdgeWriter
from trustgraph.store.list_digests import ListBlock, ListDigests


def count_calls(monkeypatch, owner, name):
    calls, function = [], getattr(owner, name)
    monkeypatch.setattr(owner, name, lambda *args, **kwargs: calls.append(args) or function(*args, **kwargs))
    return calls


def make_block(users, targets_by_user, scores):
    rows = [(user, each, rank, scores[each]) for user in users for rank, each in enumerate(targets_by_user[user], 1)]
    edges = pd.DataFrame(rows, columns=["source_index", "target_index", "rank", "score"])
    return ListBlock(np.array(users, int), edges.astype({"source_index": int, "target_index": int, "rank": int}))


@pytest.mark.parametrize(
    ("stored", "is_kept"),
    [([0, 1], True), ([1, 0], True), ([0, 2], True), ([0, 3], False), ([0, 4], False), ([0], False), ([], False)],
)
def test_list_is_kept_if_complete_allowed_and_nearly_best(stored, is_kept):
    scores = [0.5, 0.49, 0.46, 0.4, 0.5]  # target 4 is disallowed, and so not ranked
    best = make_block([7], {7: [0, 1, 2, 3]}, scores)
    assert list_stability.compare_lists(make_block([7], {7: stored}, scores), best, 2)[1].tolist() == [is_kept]


@given(st.integers(0, 2**32), st.sampled_from([0.02, 0.1, 0.5]))
def test_interrupted_publish_selects_the_same_lists_again(seed, outdated_fraction):
    random, user_count, scores = np.random.default_rng(seed), 100, [0.9, 0.1]
    is_bad, is_changed = random.random((2, user_count)) < [[outdated_fraction], [0.1]]

    def find_outdated(is_rewritten):
        stored = {user: [int(is_bad[user] and not is_rewritten[user])] for user in range(user_count)}
        return list_stability.find_outdated_users(
            lambda users, n: [make_block(users, dict.fromkeys(users, (0, 1)), scores)],
            lambda users: [make_block(users, stored, scores)],
            1, is_changed, is_rewritten, seed,
        )  # fmt: skip

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(list_stability, "SAMPLE_SIZE", 30)
        outdated = find_outdated(np.zeros(user_count, bool))
        assert {*np.flatnonzero(is_bad & is_changed)} <= {*outdated} <= {*np.flatnonzero(is_bad)}
        assert outdated_fraction < 0.5 or len(outdated) == is_bad.sum()
        is_rewritten = np.isin(np.arange(user_count), outdated[: random.integers(len(outdated) + 1)])
        assert find_outdated(is_rewritten).tolist() == outdated.tolist()


def test_unchanged_run_reads_no_list_and_fits_no_model(graph, monkeypatch):
    data = tg.Dataset(make_two_cluster_ratings(), make_links(("a", "b")))
    first = graph.run(data)
    published_at = graph.status()["published"]
    graph.query("CREATE (:Shop)")
    calls = [
        count_calls(monkeypatch, DerivedEdgeWriter, "read_blocks"),
        count_calls(monkeypatch, DerivedEdgeWriter, "_write_diff"),
        count_calls(monkeypatch, graph._client.models, "get_current_models"),
        count_calls(monkeypatch, jobs, "read_snapshot"),
    ]
    second = graph.run(data)
    assert list(map(len, calls)) == [0, 0, 0, 1]
    assert second.publish.table.equals(first.publish.table.assign(written=0))
    assert graph.status()["published"] > published_at


def test_run_misses_no_plain_cypher_write(graph):
    graph.run(make_two_cluster_ratings(), make_links(("a", "b")))
    expected = dump_graph(graph)
    for edge_types, change in [
        ("SIMILAR", "SET edge.similarity = 0.5"),
        ("RECOMMENDED|PREDICTED_TRUST", "SET edge.rank = 'x'"),
        ("SIMILAR|RECOMMENDED|PREDICTED_TRUST", "DELETE edge"),
    ]:
        graph.query(f"MATCH ({{id: 'a'}})-[edge:{edge_types}]->() {change}")
        graph.run()
        assert dump_graph(graph) == expected
    graph.query("MATCH ({id: 'a'})-[edge:RATED]->() SET edge.rating = 6 - edge.rating")  # no count changes
    graph.run()
    assert read_edges(graph, "SIMILAR")["a", "b"]["similarity"] == 1


def test_load_that_only_adds_gives_the_snapshot_that_a_read_gives(graph, monkeypatch):
    graph.run(make_two_cluster_ratings(), make_links(("a", "b")), method="papers")
    reads = count_calls(monkeypatch, jobs, "read_snapshot")
    added_ratings = make_ratings(b={"new": 1}, aa={"v": 1, "w": 2, "first": 3}).assign(time=1.5e9)
    graph.run(added_ratings, make_links(("a", "c", 0.5), ("b", "d", -1), ("aa", "b", 1)), method="papers")
    assert len(reads) == 1
    fits = count_calls(monkeypatch, graph._client.models, "get_current_models")
    again = graph.run(method="papers")
    assert (again.rewire.written, again.publish.written, fits) == (0, 0, [])


def test_lists_are_stable_and_an_interrupted_run_converges(graph, monkeypatch):
    data = generate_demo_dataset()
    graph.run(data, n=3)
    before = read_edges(graph, "RECOMMENDED")
    graph.rate(*(rated_pair := next(pair for pair in before if pair[0] == "ann")), 1)
    planned, write = [], jobs.PublishPlan.write

    def fail_before_digests(*arguments):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(jobs.PublishPlan, "write", lambda plan, lock: planned.append(plan) or write(plan, lock))
        patch.setattr(ListDigests, "write", fail_before_digests)
        graph.publish(3)
    after = read_edges(graph, "RECOMMENDED")
    graph.publish(3)
    assert read_edges(graph, "RECOMMENDED") == after
    rewritten_users = {user for (user, item), edge in after.items() if before.get((user, item)) != edge}
    assert rated_pair not in after and "ann" in rewritten_users and len(rewritten_users) < len(data.user_ids) / 2
    assert len(rewritten_users) == len(planned[0]._outdated_users[0])

    graph.publish(3, refit=True)
    best = tg.RatingBlend().fit(graph.pull()).recommend(n=3).set_index(["user", "item"])["score"]
    assert {pair: edge["score"] for pair, edge in read_edges(graph, "RECOMMENDED").items()} == best.to_dict()
