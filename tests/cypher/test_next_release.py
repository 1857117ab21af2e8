"""The job and every query of the library on Neo4j 2026.04, under Cypher 25.

Planning the queries takes a minute, so the other tests use that release only with `pytest --next-release`.
"""

import pytest

from tests.cypher.test_library import (  # noqa: F401 (collected here too, with this module's server)
    data,
    demo,
    test_plan_uses_index_seek_and_enumerates_no_paths,
    test_recommend_equals_model_with_over_100_neighbours,
)


@pytest.fixture(scope="module")
def server(neo4j_next):
    return neo4j_next


def test_server_is_the_next_release(client):
    assert client._database.driver.get_server_info().agent.startswith("Neo4j/2026.04.")
