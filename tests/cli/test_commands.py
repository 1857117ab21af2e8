import io
import json
import signal
import subprocess
import sys
from functools import partial

import pandas as pd
import pytest

from tests.graphs import dump_graph, make_links, make_two_cluster_ratings, wait_until
from trustgraph.data.synthetic import generate_demo_dataset


@pytest.fixture
def file_options(tmp_path):
    make_two_cluster_ratings().to_csv(tmp_path / "ratings.csv", index=False)
    make_links(("a", "b"), ("a", "c"), ("c", "d")).to_csv(tmp_path / "trust.csv", index=False)
    return "--ratings", tmp_path / "ratings.csv", "--trust", tmp_path / "trust.csv"


@pytest.fixture
def run_command(graph, server_env, run_main):
    """Run a command against the test server, and return its standard output."""
    return lambda *arguments: run_main(*arguments, env=server_env).stdout


def test_command_results_equal_client_results(graph, run_command, file_options):
    assert "drops 2 of 3 stated links" in run_command("run", *file_options, "--max-similar", "all", "--k", 5)
    assert (graph.settings.max_similar, graph.settings.k) == (None, 5)
    for arguments, expected in [
        (["recommend", "a", "b", "--exclude", "x"], graph.recommend(["a", "b"], exclude="x")),
        (
            ["predict", "b", "new", "x", "--model", "pearson"],
            graph.predict("b", ["new", "x"], model="pearson"),
        ),
        (["suggest-trust", "-n", 1], graph.suggest_trust(n=1)),
        (["score", "a", "d"], graph.score("a", "d")),
        (["predict-sign", "a", "d"], graph.predict_sign("a", "d")),
        (["trusted", "a", "--depth", 1], graph.trusted("a", 1)),
        (["similar-users", "a"], graph.similar_users("a")),
        (["reputation", "--seed", "c"], graph.reputation("c")),
    ]:
        output = pd.read_csv(io.StringIO(run_command(*arguments, "--format", "csv")))
        pd.testing.assert_frame_equal(output, expected, check_dtype=False)
    assert json.loads(run_command("trust-between", "a", "c", "--format", "json"))[0]["path"] == ["a", "c"]
    assert "c, who rated it 5" in run_command("explain", "a", "new", "--model", "trust")
    assert json.loads(run_command("status", "--format", "json"))[0]["dropped_links"] == 2
    assert " ago" in run_command("status")


def test_mutation_commands_change_the_graph(graph, run_command, file_options):
    run_command("load", *file_options)
    for command_line in (
        "rate e x -1.5",
        "unrate a x",
        "trust e a --weight 0.5",
        "distrust a c",
        "untrust a b",
        "forget d",
    ):
        run_command(*command_line.split())
    data = graph.pull()
    assert data.trust.to_numpy().tolist() == [["a", "c", -1], ["e", "a", 0.5]]
    assert data.ratings.query("item == 'x'")["rating"].tolist() == [3, 3, -1.5]
    run_command("reset", "--everything", "--yes")
    assert graph.status()["users"] == 0


def test_invalid_input_prints_error_and_changes_nothing(graph, run_main, server_env, file_options, tmp_path):
    graph.load(make_two_cluster_ratings())
    expected_contents = dump_graph(graph)
    (tmp_path / "bad.csv").write_text("user,item,rating\na,x,1\nb,x,great\n")
    for arguments, expected_message, env in [
        (["run", "--ratings", "missing.csv"], "missing.csv", {}),
        (["load", "--ratings", "bad.csv"], "line 3", {}),
        (["run", *file_options, "--alpha", 0.9], "must not be above beta", {}),
        (["run", *file_options, "--scheduler", "nowhere://"], "Dask scheduler", {}),
        (["status"], "password", {"NEO4J_PASSWORD": "not-this-one"}),
    ]:
        assert expected_message in run_main(*arguments, exit_code=1, env=server_env | env).stderr.splitlines()[-1]
    assert dump_graph(graph) == expected_contents


def test_read_only_commands_create_no_home(run_main, file_options, tmp_path):
    assert "no graph" in run_main("recommend", "a", exit_code=1).stderr
    assert "21 added" in run_main("load", *file_options, "--dry-run").stdout
    assert not (tmp_path / ".trustgraph").exists()


def test_query_command_uses_latest_writes_and_refreshes_saved_model_in_background(graph, run_main, server_env):
    graph.load(generate_demo_dataset())
    graph.fit()
    fitted = graph.status()["fitted"]["rating-blend"]
    graph.rate("ann", "Alien", 1)
    assert run_main("recommend", "ann", "--among", "Alien", env=server_env).stdout == ""
    wait_until(lambda: graph.status()["fitted"]["rating-blend"] != fitted)


def test_sigint_stops_job_waiting_for_lock(graph, server_env):
    graph.load(make_two_cluster_ratings())
    with graph._client.acquire_job_lock("nightly"):
        arguments = [sys.executable, "-m", "trustgraph", "rewire"]
        restore_sigint = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)  # a background shell ignores it
        process = subprocess.Popen(
            arguments, env=server_env, stderr=subprocess.PIPE, text=True, preexec_fn=restore_sigint
        )
        assert any("Waiting for the nightly job" in line for line in process.stderr)
        wait_until(lambda: graph.query("SHOW TRANSACTIONS YIELD status")["status"].str.startswith("Blocked").any())
        process.send_signal(signal.SIGINT)
        assert "Traceback" not in process.communicate(timeout=120)[1]
    assert process.returncode == 130
    assert graph.rewire().added == 4


def test_control_characters_in_ids_are_escaped_except_in_csv(graph, run_command):
    user_id = "a\x1b[2Jb"
    graph.trust("ann", user_id)
    for arguments in (["trusted", "ann"], ["trust-between", "ann", user_id], ["cypher", "trusted", "user=ann"]):
        output = run_command(*arguments)
        assert "a\\x1b[2Jb" in output and "\x1b" not in output
    assert user_id in run_command("trusted", "ann", "--format", "csv")


def test_undecodable_id_is_an_input_error(graph, run_main, server_env):
    assert "surrogate" in run_main("rate", "a\udcff", "x", 3, exit_code=1, env=server_env).stderr
