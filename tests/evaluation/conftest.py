import pytest

from trustgraph.data.synthetic import generate_demo_dataset


@pytest.fixture(scope="session")
def demo_data():
    return generate_demo_dataset()
