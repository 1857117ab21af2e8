"""Times the same work in this checkout and in a git revision, interleaved, and prints the ratios.

Both use this environment's dependencies, and only the documented interface of trustgraph.
"""

import json
import os
import shutil
import subprocess
import sys
from argparse import ArgumentParser
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from benchmarks.harness import DATA_FILES, get_data_files, load_benchmark_data, measure_seconds
from benchmarks.page import format_table

ROOT = Path(__file__).resolve().parent.parent
WARM_UP_DATA = "filmtrust"
SAMPLE_USER_COUNT = 30
TRUSTED_REPEAT_COUNT, START_UP_REPEAT_COUNT = 3, 9  # in each round
RELEASE_REVISION = "907fab9"
NEW_RATING_FRACTION = 0.01
FIRST_RUN, NIGHTLY_RUN = "`run` from an empty home, s", "`run` after 1% more ratings, s"
SECOND_NIGHTLY_RUN = "`run` after another 1%, s"
UNCHANGED_RUN = "`run` with nothing changed, s"
TRUSTED, TRUSTED_ROWS = "`trusted` at depth 3, ms per user", "`trusted`, rows"
HELP, RECOMMEND, IMPORT_PANDAS = "`--help`, s", "`recommend USER`, s", "`import pandas`, s"
TRUSTED_SCRIPT = """
import json, sys, time, trustgraph as tg
users = json.loads(sys.argv[2])
with tg.connect(home=sys.argv[1], refresh=False) as graph:
    for _ in range(2):  # the first pass warms the server
        start_time = time.perf_counter()
        row_count = sum(len(graph.trusted(user, depth=3)) for user in users)
        print(1000 * (time.perf_counter() - start_time) / len(users), row_count)
"""


@dataclass(frozen=True)
class Checkout:
    """A source tree of trustgraph, which subprocesses import instead of the installed one."""

    label: str
    directory: Path

    def run_python(self, *arguments: object) -> str:
        # -S skips the import hook of an editable install, which would redirect imports to its own tree.
        command = [sys.executable, "-S", *map(str, arguments)]
        environment = os.environ | {"PYTHONPATH": os.pathsep.join([str(self.directory), *sys.path])}
        environment.pop("PYTHONDONTWRITEBYTECODE", None)  # an installed package has its byte code
        result = subprocess.run(command, cwd=self.directory, env=environment, capture_output=True, text=True)
        if result.returncode:
            raise RuntimeError(f"{arguments} failed in {self.label}:\n{result.stderr}")
        return result.stdout

    def run_command(self, *arguments: object) -> str:
        return self.run_python("-m", "trustgraph", *arguments)

    def run_job(self, files: dict[str, Path], home: Path) -> None:
        self.run_command("run", *(f"--{kind}={path}" for kind, path in files.items()), "--home", home)

    def verify_imports(self) -> None:
        script = (
            "import trustgraph.cypher as cypher, trustgraph; print(trustgraph.__file__, cypher.__file__, sep='\\n')"
        )
        for module_file in self.run_python("-c", script).splitlines():
            if not Path(module_file).resolve().is_relative_to(self.directory):
                raise RuntimeError(f"{self.label} imports {module_file}, which is outside {self.directory}.")

    @contextmanager
    def create_temporary_home(self) -> Iterator[Path]:
        with TemporaryDirectory(prefix="trustgraph-benchmark-") as home:
            try:
                yield Path(home)
            finally:
                self.run_command("server", "stop", "--home", home)


def extract_revision(revision: str, directory: Path) -> Checkout:
    archive = subprocess.check_output(["git", "archive", revision], cwd=ROOT)
    subprocess.run(["tar", "-x"], input=archive, cwd=directory, check=True)
    return _map_cypher_package(Checkout(revision, directory))


def copy_working_tree(directory: Path) -> Checkout:
    for package_name in ("trustgraph", "cypher"):
        shutil.copytree(ROOT / package_name, directory / package_name, ignore=shutil.ignore_patterns("__pycache__"))
    return _map_cypher_package(Checkout("this checkout", directory))


def _map_cypher_package(checkout: Checkout) -> Checkout:
    """Make cypher/ importable as trustgraph.cypher, as pyproject.toml does."""
    (checkout.directory / "trustgraph" / "cypher").symlink_to(checkout.directory / "cypher")
    return checkout


def sample_users(data_name: str) -> list[int]:
    """A seeded sample of the users who both rate and trust."""
    data = load_benchmark_data(data_name)
    active_users = np.intersect1d(data.ratings["user"], data.trust["truster"])
    return np.random.default_rng(0).choice(active_users, SAMPLE_USER_COUNT, replace=False).tolist()


def write_run_files(data_name: str, directory: Path) -> dict[str, dict[str, Path]]:
    """Return the files of each run, in order. Each nightly run adds a random NEW_RATING_FRACTION of the ratings."""
    ratings, files = load_benchmark_data(data_name).ratings.filter(["user", "item", "rating", "time"]), {}
    random_numbers = np.random.default_rng(0).random(len(ratings))
    for measure, nights_left in ((FIRST_RUN, 2), (NIGHTLY_RUN, 1), (SECOND_NIGHTLY_RUN, 0)):
        path = directory / f"ratings-{nights_left}.csv"
        ratings[random_numbers >= nights_left * NEW_RATING_FRACTION].to_csv(path, index=False)
        files[measure] = get_data_files(data_name) | {"ratings": path}
    return files | {UNCHANGED_RUN: files[SECOND_NIGHTLY_RUN]}


def measure_round(checkouts: list[Checkout], data_name: str, users: list[int]) -> Iterator[tuple[str, str, float]]:
    """Yield (checkout label, measure, value), alternating between `checkouts` for each measurement."""
    with ExitStack() as stack:
        homes = {checkout: stack.enter_context(checkout.create_temporary_home()) for checkout in checkouts}
        for measure, files in write_run_files(data_name, Path(stack.enter_context(TemporaryDirectory()))).items():
            for checkout, home in homes.items():
                yield checkout.label, measure, measure_seconds(partial(checkout.run_job, files, home))
        for checkout, home in [*homes.items()] * TRUSTED_REPEAT_COUNT:
            *_, milliseconds, row_count = checkout.run_python("-c", TRUSTED_SCRIPT, home, json.dumps(users)).split()
            yield checkout.label, TRUSTED, float(milliseconds)
            yield checkout.label, TRUSTED_ROWS, float(row_count)
        for checkout, home in [*homes.items()] * START_UP_REPEAT_COUNT:
            calls = {
                HELP: partial(checkout.run_command, "--help"),
                RECOMMEND: partial(checkout.run_command, "recommend", users[0], "--home", home),
                IMPORT_PANDAS: partial(checkout.run_python, "-c", "import pandas"),
            }
            yield from ((checkout.label, measure, measure_seconds(call)) for measure, call in calls.items())


def compare_checkouts(current: Checkout, baseline: Checkout, data_name: str, round_count: int) -> pd.DataFrame:
    """The median of each measure in both checkouts, and the ratio of `baseline` to `current`."""
    for checkout in (current, baseline):
        checkout.verify_imports()
        with checkout.create_temporary_home() as home:
            checkout.run_job(get_data_files(WARM_UP_DATA), home)  # compiles the kernels and the byte code
    users, samples = sample_users(data_name), defaultdict(lambda: defaultdict(list))
    for round_index in range(round_count):
        checkouts = [baseline, current] if round_index % 2 else [current, baseline]
        for label, measure, value in measure_round(checkouts, data_name, users):
            samples[label][measure].append(value)
    table = pd.DataFrame(samples).map(median)
    relative_measure = "`recommend USER` / `import pandas`"
    table.loc[relative_measure] = table.loc[RECOMMEND] / table.loc[IMPORT_PANDAS]
    table["times faster"] = table[baseline.label] / table[current.label]
    return table.reset_index(names="measure")


def generate_tables(
    revision: str = RELEASE_REVISION, data_name: str = "epinions", round_count: int = 1
) -> Iterator[tuple[str, pd.DataFrame]]:
    with TemporaryDirectory() as current_directory, TemporaryDirectory() as baseline_directory:
        current = copy_working_tree(Path(current_directory).resolve())
        baseline = extract_revision(revision, Path(baseline_directory).resolve())
        table = compare_checkouts(current, baseline, data_name, round_count)
    yield f"This checkout against {revision} on {data_name}, medians", table


def main() -> None:
    parser = ArgumentParser(prog="python -m benchmarks.regression", description=__doc__)
    parser.add_argument("revision", help="the git revision to compare with")
    rated_data_names = [name for name, files in DATA_FILES.items() if "ratings" in files]
    parser.add_argument("--data", default="epinions", choices=rated_data_names)
    parser.add_argument("--rounds", type=int, default=2, help="the number of runs in each checkout")
    arguments = parser.parse_args()
    for title, table in generate_tables(arguments.revision, arguments.data, arguments.rounds):
        print(format_table(title, table))


if __name__ == "__main__":
    main()
