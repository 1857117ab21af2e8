"""The queries that show stated links for and against a user."""

from datetime import UTC, datetime

from tests.cypher.random_graphs import DERIVED, create_graph
from tests.cypher.tables import get_rows

DAY = datetime(2024, 3, 1, tzinfo=UTC)
EDGES = [
    *[[0, contact, "TRUSTS", {"weight": contact}] for contact in (1, 2, 3)],
    [0, 3, "DROPPED_TRUST", DERIVED],
    [0, 4, "INFERRED_TRUST", DERIVED],
    [1, 5, "TRUSTS", {"weight": 9, "time": DAY.timestamp() - 1}],
    [1, 5, "TRUSTS", {"weight": 2, "time": DAY.timestamp()}],
    [2, 5, "DISTRUSTS", {"weight": 10, "time": 1000 * int(DAY.timestamp())}],
    [3, 5, "DISTRUSTS", {"time": DAY}],
    [4, 5, "DISTRUSTS", {}],
    [5, 0, "TRUSTS", {}],
    [0, 6, "DISTRUSTS", {"weight": 10}],
    [1, 6, "TRUSTS", {}],
]


def test_queries_report_signed_weights_times_and_opposing_paths(client):
    def get_path_ids(path):
        return [node[client.schema.user_id] for node in path.nodes]

    create_graph(client, list(range(7)), EDGES)
    columns = ["weight", "stated", "support_for", "support_against", "opposed_by"]
    opposed = client.cypher("trust_between", truster=0, trustee=5, depth=3)
    assert get_rows(opposed[columns]) == [(0.5, None, 1, 2, [2, 3])]
    assert list(map(get_path_ids, [opposed["route"][0], *opposed["opposing"][0]])) == [[0, 1, 5], [0, 2, 5], [0, 3, 5]]
    distrusted = client.cypher("trust_between", truster=0, trustee=6, depth=3)
    assert get_rows(distrusted[columns]) == [(0, -10, 1, 0, [])]
    assert list(map(get_path_ids, distrusted["opposing"][0])) == [[0, 6]]

    assert get_rows(client.cypher("trusted_by", user=5)[["truster", "weight", "time"]]) == [
        (1, 2, DAY), (2, -10, DAY), (3, -1, DAY), (4, -1, None),
    ]  # fmt: skip
    evidence = client.cypher("trust_evidence", truster=0, trustee=5)
    assert get_rows(evidence[["evidence", "person", "weight", "time", "contact_weight"]]) == [
        ("reverse", 5, 1, None, None), ("against", 2, -10, DAY, 2), ("against", 3, -1, DAY, 3), ("for", 1, 2, DAY, 1),
    ]  # fmt: skip
    assert list(map(get_path_ids, evidence["path"])) == [[5, 0], [0, 2, 5], [0, 3, 5], [0, 1, 5]]
