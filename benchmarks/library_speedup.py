"""The library's KNN queries and `trusted` for random Epinions users, in this checkout and in the released revision."""

import json
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from benchmarks.harness import get_data_files, load_benchmark_data
from benchmarks.regression import RELEASE_REVISION, copy_working_tree, extract_revision

DATA_NAME = "epinions"
USER_COUNT, USERS_PER_TURN, WARM_UP_USER_COUNT = 200, 50, 3
QUERY_NAMES = ("recommend", "predict_rating", "predict_rating_pearson", "trusted")
TIMING_SCRIPT = """
import json, sys, time, trustgraph as tg
with tg.connect(home=sys.argv[1], refresh=False) as graph:
    for name, parameters in json.loads(sys.argv[2]):
        start_time = time.perf_counter()
        graph.cypher(name, **parameters)
        print(name, 1000 * (time.perf_counter() - start_time))
"""


def sample_calls(user_count: int, seed: int) -> list[tuple[str, dict[str, object]]]:
    """Each query for each user. Users are drawn uniformly from all, and items as often as they are rated."""
    data, rng = load_benchmark_data(DATA_NAME), np.random.default_rng(seed)
    users = rng.choice(data.user_ids.ids, user_count, replace=False).tolist()
    items = data.item_ids.ids[rng.choice(data.rated.target, user_count)].tolist()
    return [
        (name, {"user": user} | ({"items": [item]} if name.startswith("predict") else {}))
        for user, item in zip(users, items, strict=True)
        for name in QUERY_NAMES
    ]


def generate_tables() -> Iterator[tuple[str, pd.DataFrame]]:
    calls, calls_per_turn = sample_calls(USER_COUNT, seed=0), USERS_PER_TURN * len(QUERY_NAMES)
    samples: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    with ExitStack() as stack:
        directories = [Path(stack.enter_context(TemporaryDirectory())).resolve() for _ in range(2)]
        checkouts = [extract_revision(RELEASE_REVISION, directories[0]), copy_working_tree(directories[1])]
        homes = {checkout: stack.enter_context(checkout.create_temporary_home()) for checkout in checkouts}
        for checkout, home in homes.items():
            checkout.verify_imports()
            checkout.run_job(get_data_files(DATA_NAME), home)
            checkout.run_python("-c", TIMING_SCRIPT, home, json.dumps(sample_calls(WARM_UP_USER_COUNT, seed=1)))
        for start in range(0, len(calls), calls_per_turn):
            for checkout, home in homes.items():
                output = checkout.run_python("-c", TIMING_SCRIPT, home, json.dumps(calls[start:][:calls_per_turn]))
                for name, milliseconds in map(str.split, output.splitlines()):
                    samples[f"{checkout.label}, ms"][name].append(float(milliseconds))
    table = pd.DataFrame(samples).map(np.median)
    table["times faster"] = table.iloc[:, 0] / table.iloc[:, 1]
    yield f"The library against {RELEASE_REVISION}, medians over {USER_COUNT} users", table.reset_index(names="query")
