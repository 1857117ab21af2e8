import pytest

import trustgraph as tg
from tests.graphs import clear_graph


@pytest.fixture(scope="module")
def server(neo4j_server):
    return neo4j_server


@pytest.fixture(scope="module")
def client(server):
    with tg.connect(server.uri, server.auth, refresh=False) as graph:
        clear_graph(graph)
        yield graph
        clear_graph(graph)
