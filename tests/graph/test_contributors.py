"""Who is behind a published item, in Cypher."""

import numpy as np
import pytest

from tests.graphs import make_links, make_ratings, read_edges

ESCAPED_ID = "b|%7C x"


@pytest.fixture
def published(graph):
    ratings = {"a": {"x": 3, "y": 1}, "c": {"z": 3, "x": 2}, ESCAPED_ID: {"z": 5, "y": 1}, "7": {"z": 1, "x": 4}}
    trust = make_links(("a", ESCAPED_ID), (ESCAPED_ID, "c"), ("a", 7))
    graph.run(ratings=make_ratings(**ratings), trust=trust, method="papers")
    return graph


def test_contributors_equal_explain_at_time_of_publishing(published):
    expected = published.explain("a", "z", model="trust").table
    expected = expected.sort_values("contribution", key=np.abs, ascending=False, kind="stable")
    published.rate("c", "y", 5)
    actual = published.cypher("published_contributors", user="a")
    assert list(actual["person"]) == list(expected["person"]) == [ESCAPED_ID, 7, "c"]
    assert list(actual["contribution"]) == pytest.approx(list(expected["contribution"]), rel=0.005)
    assert [len(path) + 1 for path in actual["path"]] == list(map(len, expected["path"]))
    assert published.cypher("published_contributors", user="a", item="unknown").empty


def test_forget_erases_contributor_who_has_withdrawn_rating(published):
    published.unrate(ESCAPED_ID, "z")
    published.forget([ESCAPED_ID, 7])
    values = [edge["contributors"] for edge in read_edges(published, "RECOMMENDED").values()]
    assert {entry.split(" ", 1)[1] for value in values for entry in value.split("|")[1:]} <= {"a", "c"}
    assert list(published.cypher("published_contributors", user="a", item="z")["person"]) == ["c"]
