"""Kills jobs at random moments, and loads a graph from many threads. The tests do a little of each.

python -m tests.graph.faults kills 100
python -m tests.graph.faults stress 60
"""

import json
import logging
import multiprocessing
import random
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import suppress

import psutil

import trustgraph as tg
from tests.graphs import dump_graph, read_edges
from trustgraph.data.synthetic import generate_demo_dataset
from trustgraph.server.local import LocalServer
from trustgraph.store import batches

JOBS = {
    "load": lambda graph: graph.load(generate_demo_dataset()),
    "rewire": lambda graph: graph.rewire(),
    "publish": lambda graph: graph.publish(3, "trust", "rrmc"),
    "restore": lambda graph: graph.restore(),
    "reset": lambda graph: graph.reset(),
}
spawn = multiprocessing.get_context("spawn")


def _run_job_until_killed(home, job, ready):
    batches.EDGES_PER_BATCH = 200  # many transactions, so that a kill falls between and within them
    with suppress(tg.TrustGraphError), tg.connect(home=home) as graph:
        ready.set()
        JOBS[job](graph)


def _read_unfinished_jobs(graph):
    return set(graph.query("MATCH (run:TrustGraphRun WHERE run.state <> 'finished') RETURN run.job AS job")["job"])


def _kill(server, job, delay, kills_server):
    """Kill the job or its server, `delay` seconds after the job has begun to write."""
    with tg.connect(home=server.home) as graph:
        process = spawn.Process(target=_run_job_until_killed, args=(server.home, job, ready := spawn.Event()))
        process.start()
        ready.wait()
        while process.is_alive() and job not in _read_unfinished_jobs(graph):
            time.sleep(0.002)
    time.sleep(delay)
    if kills_server:
        java = psutil.Process(int((server.directory / "server.pid").read_text()))
        java.kill()
        while server.get_status():
            time.sleep(0.01)
    process.kill()
    process.join()


def run_kill_test(server, plan, seed=0):
    """For each (job, kills_server) in `plan`, interrupt the job and finish it. Returns how many were interrupted."""
    generator, stated, expected, seconds, interrupted_count = (
        random.Random(seed),
        generate_demo_dataset().fingerprint,
        {},
        {},
        0,
    )
    with tg.connect(home=server.home) as graph:
        done = list(JOBS)[: 1 + max(list(JOBS).index(job) for job, _ in plan)]
        for job in done:
            started = time.monotonic()
            JOBS[job](graph)
            seconds[job], expected[job] = time.monotonic() - started, dump_graph(graph)
    for job, kills_server in plan:
        with tg.connect(home=server.home) as graph:
            earlier = list(JOBS)[: list(JOBS).index(job)]
            if done != earlier[: len(done)]:
                graph.reset(everything=True)
                done = []
            for step in earlier[len(done) :]:
                JOBS[step](graph)
        _kill(server, job, generator.uniform(0, min(seconds[job], 1) / 2), kills_server)
        with tg.connect(home=server.home) as graph:
            while (status := graph.status())["running"]:
                time.sleep(0.05)
            assert status["unfinished"] == [job] or dump_graph(graph) == expected[job]
            interrupted_count += status["unfinished"] == [job]
            assert job == "load" or graph.pull().fingerprint == stated
            assert set(Counter(user for user, _ in read_edges(graph, "RECOMMENDED")).values()) <= {3}
            JOBS[job](graph)
            assert dump_graph(graph) == expected[job]
            assert graph.status()["unfinished"] == []
        done = [*earlier, job]
    return interrupted_count


def _read_and_write(graph, name, seconds):
    """Read and write until the time is up, and return the ratings that were acknowledged."""
    generator, acknowledged, deadline = random.Random(name), {}, time.monotonic() + seconds
    items = generate_demo_dataset().item_ids.ids.tolist()
    while time.monotonic() < deadline or len(acknowledged) < 3:
        item, rating = generator.choice(items), generator.randint(1, 5)
        graph.rate(name, item, rating)
        acknowledged[name, item] = rating
        generator.choice([graph.trust, graph.distrust, graph.untrust])(name, generator.choice(["ann", "bob"]))
        graph.trust("ann", "bob")
        assert item not in set(graph.recommend(name, model=generator.choice(["blend", "trust"]))["item"])
        assert len(graph.predict(name, item)) == 1
    return acknowledged


def _read_write_and_run_jobs(uri, auth, seconds):
    with tg.connect(uri, auth) as graph, ThreadPoolExecutor(1) as pool:
        pending = pool.submit(_read_and_write, graph, "process", seconds)
        while not pending.done():
            graph.rewire()
            graph.rewire(in_place=True)
            graph.restore()
        return pending.result()


def run_stress_test(uri, auth, seconds):
    """Eight threads share a client, while another process also runs jobs. Returns the ratings written."""
    with (
        tg.connect(uri, auth) as graph,
        ThreadPoolExecutor(8) as threads,
        ProcessPoolExecutor(1, spawn) as other,
    ):
        graph.load(generate_demo_dataset())
        graph.recommend("ann")
        graph.rate("ann", "Alien", 5)
        graph.recommend("ann", model="trust")  # or each thread would plan this query at once, for many seconds
        rating_count = graph.status()["ratings"]
        runs = [other.submit(_read_write_and_run_jobs, uri, auth, seconds)]
        runs += [threads.submit(_read_and_write, graph, f"thread {number}", seconds) for number in range(8)]
        acknowledged = {pair: rating for run in runs for pair, rating in run.result().items()}
        stored = read_edges(graph, "RATED")
        assert {pair: stored[pair]["rating"] for pair in acknowledged} == acknowledged
        assert len(stored) == len(acknowledged) + rating_count
        assert ("ann", "bob") in read_edges(graph, "TRUSTS") | read_edges(graph, "DROPPED_TRUST")
        return len(acknowledged)


if __name__ == "__main__":
    logging.basicConfig(level=logging.ERROR)
    task, amount = sys.argv[1], int(sys.argv[2])
    with tempfile.TemporaryDirectory() as home:
        server = LocalServer(home)
        try:
            address = server.start()
            if task == "kills":
                plan = [(list(JOBS)[index % len(JOBS)], index % 4 == 3) for index in range(amount)]
                outcome = {"kills": amount, "jobs interrupted": run_kill_test(server, plan)}
            else:
                outcome = {"ratings acknowledged and found": run_stress_test(address.uri, address.auth, amount)}
            sys.stdout.write(json.dumps(outcome) + "\n")
        finally:
            server.stop()
