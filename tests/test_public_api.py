import ast
import inspect
import pydoc
import re
import subprocess
import sys
from pathlib import Path

import trustgraph as tg

ROOT = Path(__file__).parent.parent
USER_PROGRAM = """\
import inspect
import trustgraph as tg

with tg.connect() as graph:
    graph.recommend("a", n=10)
    graph.recomend("a")  # attr-defined
    graph.recommend("a", n="ten")  # arg-type
tg.conect()  # attr-defined
tg.TrustKNN().fitt  # attr-defined
version: int = tg.__version__  # assignment
error: tg.InputError = tg.NotFoundError()
"""


def test_mypy_reports_exactly_the_mistakes_in_a_user_program(tmp_path):
    program_file = tmp_path / "program.py"
    program_file.write_text(USER_PROGRAM + "".join(f"reveal_type(tg.{name})\n" for name in tg.__all__))
    # The repository's configuration and cache are used, so that this takes seconds after `make lint`.
    command = [sys.executable, "-m", "mypy", program_file]
    report = subprocess.run(command, cwd=ROOT, capture_output=True, text=True).stdout
    expected = [
        (str(line_number), line.partition("# ")[2])
        for line_number, line in enumerate(USER_PROGRAM.splitlines(), 1)
        if "# " in line
    ]
    assert re.findall(r"program\.py:(\d+): error: .*\[([\w-]+)\]$", report, re.MULTILINE) == expected, report
    revealed_types = re.findall(r'Revealed type is "(.*)"', report)
    assert len(revealed_types) == len(tg.__all__) and "Any" not in revealed_types


def test_type_checker_and_run_time_import_the_same_objects():
    syntax_tree = ast.parse(Path(tg.__file__).read_bytes())
    imports = [node for node in ast.walk(syntax_tree) if isinstance(node, ast.ImportFrom)]
    static_objects = {
        alias.name: pydoc.locate(f"{node.module}.{alias.name}")
        for node in imports
        if node.module.startswith("trustgraph.")
        for alias in node.names
    }
    assert static_objects == {name: getattr(tg, name) for name in tg.__all__}


def test_help_lists_only_public_names():
    help_text = pydoc.render_doc(tg, renderer=pydoc.plaintext)
    documented_names = set(re.findall(r"^    (?:class )?(\w+)(?:\(| = )", help_text, re.MULTILINE))
    assert documented_names - {"__all__"} == set(tg.__all__) - {"__version__"}


def test_version_option_prints_the_package_version(run_main):
    assert run_main("--version").stdout == f"trustgraph {tg.__version__}\n"


def test_help_option_imports_no_heavy_dependency():
    command = [sys.executable, "-X", "importtime", "-m", "trustgraph", "--help"]
    import_log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    imported_modules = {line.rpartition("|")[2].strip() for line in import_log.splitlines()}
    assert "typer" in imported_modules
    assert not imported_modules & {"neo4j", "numba", "numpy", "pandas", "psutil", "requests", "rich"}


def iter_public_functions():
    for name in tg.__all__:
        value = getattr(tg, name)
        if inspect.isfunction(value):
            yield name, value
        elif inspect.isclass(value) and not issubclass(value, Exception):
            methods = inspect.getmembers(value, inspect.isfunction)
            yield from ((f"{name}.{key}", method) for key, method in methods if not key.startswith("_"))


def test_public_docstrings_describe_every_parameter():
    """ruff checks an Args section only where there is one."""
    undocumented = [
        f"{name}({parameter})"
        for name, function in iter_public_functions()
        for parameter in inspect.signature(function).parameters.keys() - {"self"}
        if f"{parameter}:" not in (inspect.getdoc(function) or "")
    ]
    assert not undocumented
