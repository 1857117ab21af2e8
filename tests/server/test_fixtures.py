from neo4j import GraphDatabase


def test_server_fixture_has_expected_version(request, neo4j_server):
    version = "2026.04" if request.config.getoption("--next-release") else "5.26"
    with GraphDatabase.driver(neo4j_server.uri, auth=neo4j_server.auth) as driver:
        assert driver.get_server_info().agent.startswith(f"Neo4j/{version}.")
