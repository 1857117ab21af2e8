from tests.graphs import make_ratings


def test_cold_users_omits_a_forgotten_user_whose_node_stays(graph):
    graph.load(make_ratings(kept={"x": 1}, secret={"x": 2}))
    graph.query("MATCH (user:User {id: 'secret'}) CREATE (user)-[:PLACED]->(:Order)")
    graph.forget("secret")
    assert graph.cypher("cold_users")["user"].tolist() == ["kept"]
