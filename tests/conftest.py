import gc
import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from trustgraph.cli.main import GC_ALLOCATION_THRESHOLD

pytest_plugins = ["tests.servers", "tests.graphs", "tests.other_schema"]

SLOW_FILES = {"test_local", "test_bulk_import", "test_browser", "test_stateful", "test_faults"}

settings.register_profile(
    "quick", max_examples=25, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("quick")

gc.set_threshold(GC_ALLOCATION_THRESHOLD)  # as a command does

# Tests must never reach someone's real graph.
for variable in [name for name in os.environ if name.startswith("NEO4J_") or name == "TRUSTGRAPH_HOME"]:
    del os.environ[variable]


@pytest.fixture(scope="session")
def public_data():
    if "TRUSTGRAPH_DATA" not in os.environ:
        pytest.skip("set TRUSTGRAPH_DATA to the directory of public data sets")
    return Path(os.environ["TRUSTGRAPH_DATA"]).resolve()


@pytest.fixture
def cli(tmp_path):
    """Runs the real command in a temporary directory, and checks its exit code."""

    def run(*arguments, fails=False, env=None):
        command = [sys.executable, "-m", "trustgraph", *map(str, arguments)]
        result = subprocess.run(command, cwd=tmp_path, env=os.environ | (env or {}), capture_output=True, text=True)
        assert "Traceback" not in result.stderr, result.stderr
        assert (result.returncode != 0) == fails, result.stderr
        return result

    return run


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Keep each file on one xdist worker, and all tests of the library on one, whose servers plan each query once."""
    items.sort(key=lambda item: item.path.stem not in SLOW_FILES)  # so that no worker finishes long after the other
    for item in items:
        is_library_test = item.path.parent.name == "cypher" or item.path.name == "test_docs.py"
        item.add_marker(pytest.mark.xdist_group("library" if is_library_test else item.path.stem))
