import io
import json

import pandas as pd
import pytest
from typer.testing import CliRunner

from trustgraph.cli.main import app
from trustgraph.data.synthetic import generate_skewed_dataset


@pytest.fixture
def file_arguments(demo_data, tmp_path):
    demo_data.ratings.to_csv(tmp_path / "ratings.csv", index=False)
    demo_data.trust.to_csv(tmp_path / "trust.csv", index=False)
    return "--ratings", "ratings.csv", "--trust", "trust.csv"


def test_evaluate_needs_no_server_for_files(cli, file_arguments, tmp_path):
    result = cli(
        "evaluate", *file_arguments, "--model", "trust", "--task", "ratings", "--task", "items", "--report", "a.html"
    )
    assert "with trust and" in result.stdout and "Recommending 10 items" in result.stdout and "±" in result.stdout
    assert (tmp_path / "a.html").read_text(encoding="utf-8").count("<img") == 2
    assert not (tmp_path / ".trustgraph").exists()


def test_commands_split_by_time_and_say_so(demo_data, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    ratings = demo_data.ratings.sample(frac=1, random_state=0)
    ratings.assign(time=pd.date_range("2020-01-01", periods=len(ratings), freq="h")).to_csv("dated.csv")

    def run_command(arguments):
        arguments += " --ratings dated.csv --task items --max-users 20"
        return " ".join(CliRunner().invoke(app, arguments, catch_exceptions=False).stdout.split())

    output = run_command("evaluate --model pearson --cutoff 2020-02-01 --windows 2 --report a.html")
    page = (tmp_path / "a.html").read_text(encoding="utf-8")
    for expected in (
        "2020-02-01 UTC on",
        "2 rolling windows",
        "the best baseline,",
        "Recent popularity (",
        "new items",
    ):
        assert expected in page and expected in output
    assert "2 trials on the validation rows, split by time" in run_command(
        "tune --model trustgraph:PearsonKNN --grid k=5,20"
    )


def test_report_does_not_overwrite_data_file(cli, file_arguments, tmp_path):
    expected = (tmp_path / "ratings.csv").read_bytes()
    assert ".html" in cli("evaluate", *file_arguments, "--report", "ratings.csv", fails=True).stderr
    assert (tmp_path / "ratings.csv").read_bytes() == expected


def test_tune_apply_stores_settings_that_evaluate_uses(cli, graph, demo_data, server_env):
    graph.load(ratings=demo_data.ratings, trust=demo_data.trust)
    grid = "--alpha -1 --beta 0.3 --beta 1 --k 7 --depth 1 --rank 3 --split holdout --format json"
    (best,) = json.loads(cli("tune", *grid.split(), "--apply", env=server_env).stdout)
    assert best == {"alpha": -1, "beta": 1, "k": 7, "depth": 1, "rank": 3}
    assert vars(graph.settings).items() >= best.items()

    result = cli("evaluate", "--model", "uptrust", "--split", "holdout", "--format", "csv", env=server_env)
    row = pd.read_csv(io.StringIO(result.stdout)).iloc[0]
    assert row["model"] == "UpTrust" and row["coverage"] < 0.6  # depth 1 on stated trust covers few pairs
    assert pd.isna(row["mae_sd"])


@pytest.mark.parametrize(
    ("paper", "name", "missing", "column"),
    [
        ("uptrust", "filmtrust", "Epinions", "covered_mae"),
        ("rrmc", "epinions", "Slashdot", "paper_mae_percent"),
    ],
)
def test_reproduce_skips_missing_datasets(cli, tmp_path, paper, name, missing, column):
    data, directory = (
        generate_skewed_dataset(user_count=120, item_count=50, rating_count=1500, link_count=1500),
        tmp_path / "data" / name,
    )
    directory.mkdir(parents=True)
    data.ratings.to_csv(directory / "ratings.txt", sep=" ", header=False, index=False)
    data.trust.to_csv(directory / "trust.txt.gz", sep=" ", header=False, index=False)

    result = cli("reproduce", paper, "--data", "data", "--quick", "--out", "out")
    assert f"{missing} needs" in result.stderr and "paper" in result.stdout
    table = pd.read_csv(tmp_path / "out" / f"{name}.csv")
    assert table["method"].nunique() == 7 and table[column].notna().any()
    assert (tmp_path / "out" / f"{name}.png").read_bytes().startswith(b"\x89PNG")
    assert (tmp_path / "out" / "index.html").exists()


def test_reproduce_error_lists_required_files(cli, tmp_path):
    assert "filmtrust/ratings.txt" in cli("reproduce", "uptrust", "--data", ".", fails=True).stderr
    assert not (tmp_path / "results").exists()
