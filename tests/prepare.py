"""`python -m tests.prepare` fetches both Neo4j releases and compiles the kernels, so that no test worker waits."""

from concurrent.futures import ThreadPoolExecutor

from tests.servers import NEXT_RELEASE
from trustgraph.cli.demo import compile_kernels
from trustgraph.data.synthetic import generate_extended_demo_dataset
from trustgraph.server.config import Release
from trustgraph.server.jars import fetch_jars

if __name__ == "__main__":
    with ThreadPoolExecutor(1) as pool:
        downloads = pool.map(fetch_jars, [release.pins_file for release in (Release(), NEXT_RELEASE)])
        compile_kernels(generate_extended_demo_dataset())
        list(downloads)
