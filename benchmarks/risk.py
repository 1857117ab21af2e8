"""Rings of fake accounts against reputation and sybil detection, and the calibration and latency of assessments."""

from collections.abc import Iterator
from functools import partial
from itertools import product

import numpy as np
import pandas as pd

import trustgraph as tg
from benchmarks.forward import build_windows
from benchmarks.graphs import create_temporary_home
from benchmarks.harness import COPIES_SHAPE, get_data_files, load_benchmark_data, measure_seconds
from trustgraph.evaluation.rings import RingShape, add_ring, measure_ring
from trustgraph.models.assessment.model import TrustAssessor
from trustgraph.models.reputation import compute_reputation, find_sybil_groups

TRIAL_COUNT_BY_DATA = {"bitcoin-otc": 10, "signed-slashdot": 2}
RING_SIZES = (20, 100, 500)
ATTACK_LINK_COUNTS = (5, 10, 15, 20, 30, 50)
CALIBRATION_BIN_COUNT = 10


def _measure_rings(data: tg.Dataset, size: int, shape: RingShape, trial_count: int) -> pd.DataFrame:
    rings = (add_ring(data, size, shape, np.random.default_rng([size, trial])) for trial in range(trial_count))
    return pd.DataFrame(measure_ring(ring, len(data.user_ids)) for ring in rings)


def _tabulate_rings() -> pd.DataFrame:
    rows = []
    for data_name, trial_count in TRIAL_COUNT_BY_DATA.items():
        data = load_benchmark_data(data_name)
        for size, (name, shape) in product(
            RING_SIZES, {"sparse": RingShape(None, 5, 2), "dense": RingShape(0.5, 5, 0)}.items()
        ):
            worst = _measure_rings(data, size, shape, trial_count).min()
            ranks = 100 * worst[["reputation_rank", "pagerank_rank"]]
            rows.append((data_name, f"{size}, {name}", *ranks, worst["ring_precision"], worst["ring_recall"]))
    return pd.DataFrame(rows, columns=["data", "ring", "best rank (%)", "by PageRank (%)", "precision", "recall"])


def _tabulate_attack_strengths() -> pd.DataFrame:
    data, trial_count = load_benchmark_data("bitcoin-otc"), TRIAL_COUNT_BY_DATA["bitcoin-otc"]

    def count_defeats(size: int, link_count: int) -> int:
        trials = _measure_rings(data, size, RingShape(None, link_count, 2), trial_count)
        return int((trials["reputation_rank"] <= 0.1).sum())

    return pd.DataFrame(
        {"accounts": size} | {f"{count} links": count_defeats(size, count) for count in ATTACK_LINK_COUNTS}
        for size in RING_SIZES
    )


def _tabulate_overlap() -> pd.DataFrame:
    rows = []
    for data_name in (*TRIAL_COUNT_BY_DATA, "epinions", "wiki-vote", "filmtrust"):
        data = load_benchmark_data(data_name)
        default, plain = (
            set(compute_reputation(data, method=name)["user"][:100]) for name in ("resistant", "pagerank")
        )
        groups = find_sybil_groups(data)
        rows.append((data_name, len(default & plain), groups["group"].nunique(), len(groups)))
    return pd.DataFrame(rows, columns=["data", "top 100 shared with PageRank", "groups", "users in groups"])


def _tabulate_calibration() -> pd.DataFrame:
    def summarize(name: str, pairs: pd.DataFrame) -> dict:
        scored = pairs[pairs["score"].notna()]
        errors, bins = scored["score"] - scored["label"], np.ceil(scored["score"] * CALIBRATION_BIN_COUNT)
        return {
            "rows": name,
            "scored": len(scored),
            "unknown": len(pairs) - len(scored),
            "calibration error": errors.groupby(bins).sum().abs().sum() / len(scored),
            "Brier score": (errors**2).mean(),
            "below the best constant's (%)": 100 * (1 - (errors**2).mean() / scored["label"].var(ddof=0)),
        }

    windows = [
        TrustAssessor().fit(fold.train).assess_trust(fold.users, fold.targets).assign(label=1.0 * (fold.values > 0))
        for fold in build_windows("bitcoin-otc")[1:]
    ]
    rows = [summarize(f"window {number}", pairs) for number, pairs in enumerate(windows, 1)]
    return pd.DataFrame([*rows, summarize("all", pd.concat(windows, ignore_index=True))])


def _tabulate_latency() -> pd.DataFrame:
    pairs = load_benchmark_data("bitcoin-otc").trust.sample(2000, random_state=0)
    with create_temporary_home() as home, tg.connect(home=home) as graph:
        graph.load(**get_data_files("bitcoin-otc"))
        round_trip = partial(graph._database.driver.execute_query, "RETURN 1", database_="neo4j")
        seconds = [
            (measure_seconds(round_trip), measure_seconds(partial(graph.assess_trust, truster, trustee)))
            for truster, trustee in zip(pairs["truster"], pairs["trustee"][::-1], strict=True)
        ]
    bare, assessment = 1000 * np.median(seconds[len(seconds) // 2 :], axis=0)  # the first half warms up
    return pd.DataFrame([{"call": "assess_trust", "median (ms)": assessment, "times RETURN 1": assessment / bare}])


def _tabulate_detection_time() -> pd.DataFrame:
    rows = []
    for data_name in ("epinions", COPIES_SHAPE):
        data = load_benchmark_data(data_name)
        functions = find_sybil_groups, compute_reputation, partial(compute_reputation, method="pagerank")
        rows.append((data_name, *(measure_seconds(partial(function, data)) for function in functions)))
    table = pd.DataFrame(rows, columns=["data", "seconds", "times reputation", "times PageRank"])
    for column in table.columns[2:]:
        table[column] = table["seconds"] / table[column]
    return table.assign(growth=table["seconds"] / table["seconds"][0])


def generate_tables() -> Iterator[tuple[str, pd.DataFrame]]:
    yield "Rings with 5 attack links: the worst trial", _tabulate_rings()
    yield "Trials out of 10 in which a sparse ring reaches the top 10% of Bitcoin OTC", _tabulate_attack_strengths()
    yield "Without an attack", _tabulate_overlap()
    yield "Assessments of Bitcoin OTC, forward in time", _tabulate_calibration()
    yield "`find_sybil_groups` in memory", _tabulate_detection_time()
    yield "One assessment on Bitcoin OTC", _tabulate_latency()
