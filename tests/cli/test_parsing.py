import pytest
import typer

from trustgraph.cli.main import app

ROOT_COMMAND = typer.main.get_command(app)


def iter_command_paths(command, path=()):
    if not hasattr(command, "commands"):
        yield path
    for name, subcommand in getattr(command, "commands", {}).items():
        yield from iter_command_paths(subcommand, (*path, name))


def parse_arguments(command_name, *arguments):
    return ROOT_COMMAND.commands[command_name].make_context(command_name, list(arguments)).params


@pytest.mark.parametrize("command_path", list(iter_command_paths(ROOT_COMMAND)), ids=" ".join)
def test_unknown_option_is_a_usage_error(run_main, tmp_path, command_path):
    assert "No such option" in run_main(*command_path, "--unknown", "7", "3", exit_code=2).stderr
    assert not any(tmp_path.iterdir())


@pytest.mark.parametrize(
    "command_line",
    ["rate --dry-run 7 3", "rate a -x 3", "rate a x 3 --home --dry-run", "recommend a --exclude --among", "fit --home"],
)
def test_option_never_becomes_a_value(run_main, tmp_path, command_line):
    run_main(*command_line.split(), exit_code=2)
    assert not any(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("command_line", "expected"),
    [
        ("rate -7 -3 -.5", {"user": "-7", "item": "-3", "rating": -0.5}),
        ("rate -- --dry-run -x -1e1", {"user": "--dry-run", "item": "-x", "rating": -10}),
        ("distrust -1 --weight -2 -3", {"truster": "-1", "trustee": "-3", "weight": -2}),
        ("recommend -1 -n 3 b --model=-x", {"users": ("-1", "b"), "n": 3, "model": "-x"}),
    ],
)
def test_negative_numbers_and_escaped_values_are_accepted(command_line, expected):
    parameters = parse_arguments(*command_line.split())
    actual = {name: tuple(value) if isinstance(value, list) else value for name, value in parameters.items()}
    assert {name: actual[name] for name in expected} == expected
