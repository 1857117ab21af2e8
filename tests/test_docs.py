"""The examples in the README and the docs run."""

import re
import shlex
from pathlib import Path

import pytest
from typer.testing import CliRunner

from trustgraph.cli.main import app
from trustgraph.data.synthetic import generate_demo_dataset
from trustgraph.store.query_library import Query

ROOT = Path(__file__).parent.parent
EXAMPLE = re.compile(r"^```(python|cypher|sh|toml)\n(.*?)^```", re.MULTILINE | re.DOTALL)
PAGES = [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/*.md"))]


def iter_examples(page):
    """("python", code), ("cypher", code), ("toml", text) and ("sh", arguments), in the page's order."""
    for language, code in EXAMPLE.findall(page.read_text()):
        if language != "sh":
            yield language, code
        else:
            lines = code.replace("\\\n", " ").splitlines()
            yield from (("sh", shlex.split(x, comments=True)[1:]) for x in lines if x.startswith("trustgraph "))


def get_anchors(page):
    """The names by which GitHub links to the page's headings."""
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", [page for page in PAGES if any(iter_examples(page))], ids=lambda page: page.name)
def test_page_examples_run(page, graph, server_env, tmp_path, monkeypatch):
    data = generate_demo_dataset()
    data.ratings.to_csv(tmp_path / "ratings.csv", index=False)
    data.trust.to_csv(tmp_path / "trust.csv", index=False)
    if page.name != "application.md":  # which creates a graph of its own
        graph.load(data)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("trustgraph.cli.connection._spawn_refresh_process", lambda *_: None)  # would outlive the test
    for name, value in server_env.items():
        monkeypatch.setenv(name, value)
    namespace = {}
    for language, example in iter_examples(page):
        if language == "python":
            exec(compile(example, page.name, "exec"), namespace)
        elif language == "toml":
            (tmp_path / "shop.toml").write_text(example)
        elif language == "cypher":
            query = Query.parse(page.name, example)
            assert len(graph.query(query.body, **query.example)), example
        else:
            result = CliRunner().invoke(app, example, catch_exceptions=False)
            assert result.exit_code == 0, (example, result.output)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_page_links_resolve(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        path = page.parent / target if target else page
        assert path.exists(), target
        assert not anchor or anchor in get_anchors(path), f"{target}#{anchor}"
