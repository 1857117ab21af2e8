import io
import json
import logging
import sys

import pandas as pd
import pytest

from trustgraph import progress
from trustgraph.cli import output
from trustgraph.cli.options import OutputFormat

CONTROLS = "\x1b\x07\x9b\x7f\u202e\r"
NAME = "a\x1b[2J\x07\x9b\x7f\u202e\rb"
FRAME = pd.DataFrame({"user": [NAME, "é中"], f"column {NAME}": [1.5, None], "path": [[NAME], []]})


def redirect_output(monkeypatch, is_terminal, encoding="utf-8"):
    """Replace standard output and error with one stream, and return a function that reads it."""
    stream = io.TextIOWrapper(io.BytesIO(), encoding=encoding, newline="", write_through=True)
    stream.isatty = lambda: is_terminal
    monkeypatch.setattr(sys, "stdout", stream)
    monkeypatch.setattr(sys, "stderr", stream)
    return lambda: stream.buffer.getvalue().decode()


@pytest.mark.parametrize("output_format", OutputFormat)
def test_table_sends_no_control_character_to_a_terminal(monkeypatch, output_format):
    read_output = redirect_output(monkeypatch, is_terminal=True)
    output.print_table(FRAME, output_format)
    assert "[2J" in read_output() and not set(CONTROLS) & set(read_output())


def test_csv_and_json_in_a_pipe_keep_every_value(monkeypatch):
    for output_format, parse in [(OutputFormat.csv, pd.read_csv), (OutputFormat.json, json.load)]:
        read_output = redirect_output(monkeypatch, is_terminal=False, encoding="ascii")
        output.print_table(FRAME, output_format)
        assert pd.DataFrame(parse(io.StringIO(read_output())))["user"].tolist() == [NAME, "é中"]


def test_characters_outside_the_terminal_encoding_are_escaped(monkeypatch):
    read_output = redirect_output(monkeypatch, is_terminal=True, encoding="latin-1")
    output.print_result("中\udcff")
    assert read_output() == "\\u4e2d\\udcff\n"


@pytest.mark.parametrize("is_terminal", [True, False])
def test_logs_reports_and_progress_are_escaped(run_main, monkeypatch, is_terminal):
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setenv("COLUMNS", "200")
    with monkeypatch.context() as patch:
        read_output = redirect_output(patch, is_terminal)
        output.configure_reporting()
        logging.getLogger("trustgraph.data").warning("log %s", NAME)
        output.print_report(f"report {NAME}", OutputFormat.table)
        with progress.track(f"step {NAME}"):
            pass
    assert all(f"{source} a\\x1b[2J" in read_output() for source in ("log", "report", "step"))
    assert "\x1b[2J" not in read_output()


@pytest.mark.parametrize(
    ("arguments", "exit_code"),
    [(["load", "--ratings", NAME], 1), (["status", "--home", NAME], 1), (["server", "status", "--home", NAME], 0)],
)
def test_messages_and_errors_are_escaped(run_main, arguments, exit_code):
    result = run_main(*arguments, exit_code=exit_code)
    assert "a\\x1b[2J" in result.stdout + result.stderr
    assert not set(CONTROLS) & set(result.stdout + result.stderr)


@pytest.mark.parametrize(
    ("arguments", "expected_message"),
    [
        (["server", "status", "--home", "~no-such-user/graph"], "home must be"),
        (["server", "start", "--home", "graph\udcff"], "home must be"),
        (["export", "~no-such-user/out"], "no home directory"),
        (["picture", "ann", "~no-such-user/ann.html"], "no home directory"),
        (["explain", "ann", "x", "--save", "~no-such-user/ann.html"], "no home directory"),
        (["rewire", "--max-similar", "9" * 5000], "max_similar must be"),
        (["server", "start", "--home", "x" * 300], "too long"),
    ],
)
def test_invalid_argument_gets_one_message(run_main, arguments, expected_message):
    (line,) = run_main(*arguments, exit_code=1).stderr.splitlines()
    assert line.startswith("Error: ") and expected_message in line
