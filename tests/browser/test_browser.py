"""The real Neo4j Browser, on a local server with the demo graph. The tests share one login, and run in order.

`BROWSER_SCREENSHOTS=DIRECTORY pytest tests/browser` saves a screenshot after each click.
"""

import json
import os
import re
from dataclasses import asdict
from pathlib import Path
from urllib.parse import unquote

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from playwright.sync_api import expect

from tests.browser.conftest import open_page
from tests.graphs import connect_to_empty_graph
from tests.other_schema import SCHEMA
from trustgraph.data.synthetic import generate_extended_demo_dataset
from trustgraph.server.browser import build_neighbourhood_url, build_user_url
from trustgraph.server.local import LocalServer
from trustgraph.store.query_library import load_library
from trustgraph.store.query_templates import escape_name

pytestmark = pytest.mark.default_schema

SPECIAL_CHARACTER_ID = 'o\'neil "a&b" #1+2%41 \\u0022; // é$user'
USER_BLUE, ITEM_YELLOW, TRUST_BLUE = "#8fc3ee", "#fdebc8", "#1f6fb2"
RING = {f"deals{number}" for number in range(1, 13)}
TIMEOUT_MS = 90_000

expect.set_options(timeout=TIMEOUT_MS)


@pytest.fixture(scope="module")
def demo(local_server):
    with connect_to_empty_graph(home=local_server.home, refresh=False) as graph:
        graph.run(generate_extended_demo_dataset(), max_similar=15)  # fewer edges to write and rewire
        yield graph


class BrowserPage:
    """Neo4j Browser, with the guide in its sidebar."""

    def __init__(self, page):
        self.page, self.screenshot_count, self.allows_warnings = page, 0, False
        self.guide, self.frame = page.get_by_test_id("guidesDrawer"), page.get_by_test_id("frame").first

    def run_editor(self):
        self.page.get_by_test_id("editor-Run").click()

    def paste_and_run(self, text):
        script = """(editor, text) => {
            const clipboardData = new DataTransfer();
            clipboardData.setData('text/plain', text);
            editor.dispatchEvent(new ClipboardEvent('paste', {clipboardData, bubbles: true}));
        }"""
        editor = self.page.locator("#monaco-main-editor textarea")
        editor.press("ControlOrMeta+a")
        editor.evaluate(script, text)
        self.run_editor()

    def set_parameters(self, command):
        self.paste_and_run(command)
        expect(self.frame.get_by_test_id("frameCommand")).to_contain_text(command[:15])
        if ";" in command:
            expect(self.frame.get_by_title("Status: success")).to_have_count(command.count(":param"))
        else:
            expect(self.frame.get_by_test_id("rawParamData")).to_be_visible()

    def open_guide_page(self, number):
        current_number = int(self.guide.locator("h3").inner_text().split(".")[0])
        for _ in range(current_number, number):
            self.guide.get_by_test_id("guideNextSlide").click()
        expect(self.guide.get_by_role("heading", name=f"{number}. ")).to_be_visible()

    def click_query(self, title):
        """Run the guide's query whose title contains `title`, and wait for a result without a warning."""
        button = self.guide.locator("pre.runnable", has_text=re.compile(f"^[^\n]*{title}"))
        self.frame.evaluate("frame => frame.dataset.isPrevious = ''")
        button.locator("i").click()
        if button.text_content().startswith(":auto"):
            self.run_editor()
        expect(self.frame).not_to_have_attribute("data-is-previous", "")
        expect(self.frame.locator("svg g.node, tbody tr, [data-testid=cypherFrameErrorMessage]").first).to_be_attached()
        if directory := os.environ.get("BROWSER_SCREENSHOTS"):
            self.screenshot_count += 1
            self.page.wait_for_timeout(1000)  # for the layout's animation
            self.page.screenshot(path=Path(directory, f"{self.screenshot_count:02} {title}.png"))
        # The tab for warnings has no test id, and would come between these two.
        adjacent_tabs = self.frame.locator(
            "[data-testid=cypherFrameSidebarAscii] + [data-testid=cypherFrameSidebarCode]"
        )
        assert self.allows_warnings or adjacent_tabs.count(), self.frame.inner_text()

    def read_table(self, title):
        """Return the rows of a query of the guide, and check that they are rounded and have no null."""
        self.click_query(title)
        script = "rows => rows.map(row => [...row.querySelectorAll('th, td')].slice(1).map(cell => cell.innerText))"
        columns, *rows = self.frame.locator("tr").evaluate_all(script)
        assert rows and not re.search(r"\d{7}|null", str(rows)), rows
        return [dict(zip(columns, map(json.loads, row), strict=True)) for row in rows]

    def read_drawing(self, title, id_property="id"):
        """Return the colour of each drawn node, by id."""
        self.click_query(title)
        script = "(all, key) => all.map(circle => [circle.__data__.propertyMap[key], circle.getAttribute('fill')])"
        return dict(self.frame.locator("svg g.node .b-outline").evaluate_all(script, id_property))

    def get_captions(self):
        return {"".join(text.split()) for text in self.frame.locator("svg g.node").all_text_contents()}


@pytest.fixture(scope="module")
def browser(chromium, demo):
    address = LocalServer(demo.home).start()
    with open_page(chromium, viewport={"width": 1900, "height": 900}) as page:
        page.set_default_timeout(TIMEOUT_MS)
        page.goto(build_user_url(address.browser_url, "bob"))
        page.get_by_test_id("password").fill(address.password)
        page.get_by_test_id("connect").click()
        expect(page.get_by_test_id("rawParamData")).to_be_visible()
        yield BrowserPage(page)


def get_column(rows, name):
    return [row[name] for row in rows]


def test_guide_is_about_user_of_url_also_after_library_header(browser, demo):
    browser.run_editor()
    expect(browser.frame.get_by_test_id("rawParamData")).to_contain_text('"bob"')
    browser.set_parameters(re.search(r":param .*", load_library()["trust_between"].text)[0])
    browser.open_guide_page(1)

    neighbourhood = demo.cypher("neighbourhood", user="bob")
    nodes = [node for path in neighbourhood["path"] for node in path.nodes]
    expected = {node["id"]: USER_BLUE if "User" in node.labels else ITEM_YELLOW for node in nodes}
    assert browser.read_drawing("Draw their neighbourhood") == expected
    added_count = demo.query("MATCH (:User {id: 'bob'})-[link:INFERRED_TRUST]->() RETURN count(link)").iloc[0, 0]
    assert {"user": "bob", "kind": "added", "drawn": f"8 of {added_count}"} in browser.read_table("leaves out")
    assert f"8 of {added_count}" in demo.neighbourhood("bob")._repr_html_()
    browser.set_parameters(":param user => null")  # the example is ann


def test_trust_page_shows_evidence_against_ring(browser):
    browser.open_guide_page(2)
    rows = browser.read_table("for and against")
    assert {(row["user"], row["account"]) for row in rows} == {("ann", "deals1")}
    assert get_column(rows, "evidence") == ["against"] * 3 + ["for"]
    expected = {"ann", "deals1", *get_column(rows, "person")}
    assert browser.read_drawing("that evidence").keys() == expected
    assert {"ann", "deals1", "dev"} <= browser.read_drawing("shortest path").keys()
    (row,) = browser.read_table("account's reputation")
    assert (row["account"], row["suspected_fake"]) == ("deals1", "group 1")


def test_links_page_names_its_user(browser, demo):
    browser.open_guide_page(3)
    incoming, reach, predicted = map(browser.read_table, ("trusts or distrusts them", "how far", "trust next"))
    assert set(get_column(incoming + reach + predicted, "user")) == {"ann"}
    assert sum(get_column(reach, "users")) == len(demo.trusted("ann"))
    assert get_column(predicted, "trustee") == list(demo.suggest_trust("ann")["trustee"])


def test_recommendations_page_agrees_with_explain(browser, demo):
    browser.open_guide_page(4)
    items = get_column(browser.read_table("published items"), "item")
    assert items == list(demo.recommend("ann")["item"])
    browser.set_parameters(f":param item => {json.dumps(items[1])}")
    rows, table = browser.read_table("List who is behind"), demo.explain("ann", items[1]).table
    assert (rows[0]["user"], rows[0]["item"], rows[0]["rank"]) == ("ann", items[1], f"1 of {len(table)}")
    for column in ("person", "rating"):
        assert get_column(rows, column) == list(table[column][:5])
    assert np.allclose(get_column(rows, "contribution"), table["contribution"][:5], rtol=0.005)
    drawn = browser.read_drawing("Draw who is behind")
    assert {"ann", items[1], *table["person"][:5]} <= drawn.keys() and len(drawn) <= 12


def test_reputation_page_draws_ring(browser):
    browser.open_guide_page(5)
    assert not RING & set(get_column(browser.read_table("most reputable"), "user"))
    assert len(browser.read_table("most controversial")) == 10
    group = browser.read_table("suspected groups")[0]
    assert (group["size"], group["links_inside"], group["links_in"]) == (12, 48, 1)
    assert browser.read_drawing("Draw the group").keys() == RING | {"cara"}


def test_rewiring_page_previews_applies_and_restores_same_totals(browser, demo):
    browser.open_guide_page(6)
    assert set(get_column(browser.read_table("changed for the user"), "change")) == {"dropped", "added"}
    browser.set_parameters(":param beta => 0.05")
    assert "alpha <= beta" in browser.read_table("Preview")[0]["outcome"]
    browser.set_parameters(":param beta => 0.9")
    report = demo.rewire(beta=0.9, dry_run=True)
    for title in ("Preview", "Apply the thresholds", "in place"):
        (row,) = browser.read_table(title)
        assert (row["dropped"], row["added"]) == (report.dropped, report.added)
    assert browser.read_table("Restore") == [{"no_longer_dropped": report.dropped, "no_longer_added": report.added}]


def test_last_page_is_reachable_after_frames_close_and_resets_parameters(browser, demo):
    browser.open_guide_page(7)
    (counts,) = browser.read_table("what it contains")
    assert counts.items() <= demo.status().items()
    assert "publish" in get_column(browser.read_table("last jobs"), "job")
    browser.guide.locator("pre.runnable", has_text="Reset").locator("i").click()
    expect(browser.frame.get_by_test_id("rawParamData")).to_contain_text('"beta": null')
    browser.guide.get_by_test_id("guidesBackButton").click()
    browser.guide.get_by_text("trustgraph", exact=True).click()
    browser.open_guide_page(1)


def test_library_file_runs_as_pasted(browser):
    browser.paste_and_run(load_library()["restore"].text)
    expect(browser.frame.locator("thead")).to_contain_text("returned")


@given(st.text("\"'\\&#;u02 \n$é😀", min_size=1))
@example(SPECIAL_CHARACTER_ID)
def test_id_is_escaped_in_url(demo, user):
    command, query = (unquote(build("", user).split("&arg=")[1]) for build in (build_user_url, build_neighbourhood_url))
    literal = command.removeprefix(":param user => ")
    assert literal in query and not re.search("[&#;]", command) and not re.search("[&#]", query)
    assert demo.query(f"RETURN {literal} AS id")["id"][0] == user


def test_error_names_unknown_user(demo, run_main):
    assert "'nobody'" in run_main("browser", "nobody", "--no-open", "--home", demo.home, exit_code=1).stderr


def test_external_server_url_has_default_port_and_no_password(demo, run_main):
    address = LocalServer(demo.home).start()
    process = run_main("browser", "--no-open", env={"NEO4J_URI": address.uri, "NEO4J_PASSWORD": address.password})
    assert process.stdout.split()[-1] == f"http://127.0.0.1:7474/browser/?dbms={address.uri}"
    assert address.password not in process.stdout + process.stderr


def test_demo_command_uses_only_its_own_home(demo, run_main, monkeypatch):
    monkeypatch.chdir(demo.home.parent)
    server = LocalServer(demo.home)
    assert "a graph of your own" in run_main("demo", exit_code=1).stderr
    (server.directory / "demo").touch()
    output = run_main("demo", env={"NEO4J_URI": "an error if it is used"}).stdout
    assert server.get_status().browser_url in output and "What ann should see next" in output


def test_guide_and_browser_files_follow_application_schema(browser, demo, run_main, tmp_path):
    names = {field: escape_name(name) for field, name in asdict(SCHEMA).items()}
    create_query = """MATCH (settings:TrustGraph) SET settings.schema = $schema
        CREATE (:{item_label} {{{item_id}: 'Up', title: 'Up'}})<-[:{rating_type} {{{rating_property}: 4}}]-
          (:{user_label} {{{user_id}: $id}})-[:{trust_type}]->(:{user_label} {{{user_id}: 'b', name: '<b>R'}})"""
    demo.query(create_query.format_map(names), id=SPECIAL_CHARACTER_ID, schema=json.dumps(asdict(SCHEMA)))
    browser.page.goto(run_main("browser", SPECIAL_CHARACTER_ID, "--no-open", "--home", demo.home).stdout.split()[-1])
    browser.open_guide_page(1)
    browser.run_editor()
    expect(browser.frame.get_by_test_id("rawParamData")).to_contain_text("o'neil")
    expected = {SPECIAL_CHARACTER_ID: USER_BLUE, "b": USER_BLUE, "Up": ITEM_YELLOW}
    browser.allows_warnings = True  # about relationship types that this graph lacks
    assert browser.read_drawing("Draw their neighbourhood", SCHEMA.user_id) == expected
    assert {"Up", "<b>Rb"} <= browser.get_captions()

    browser.paste_and_run(":style reset")
    expect(browser.frame.get_by_test_id("frameCommand")).to_contain_text(":style reset")
    run_main("browser-files", "files", "--home", demo.home)
    script = """([name, bytes]) => {
        const dataTransfer = new DataTransfer();
        dataTransfer.items.add(new File([new Uint8Array(bytes)], name));
        const drop = new DragEvent('drop', {dataTransfer, bubbles: true});
        document.querySelector('[data-testid=main]').dispatchEvent(drop);
    }"""
    for file in (tmp_path / "files").iterdir():
        browser.page.evaluate(script, [file.name, list(file.read_bytes())])
    expect(browser.frame).to_contain_text("relationship.PREDICTED_TRUST")
    assert browser.read_drawing("Draw their neighbourhood", SCHEMA.user_id) == expected
    assert {"Up", "<b>Rb"} <= browser.get_captions()
    expect(browser.frame.locator(f"svg g.relationship .b-outline[fill='{TRUST_BLUE}']")).to_have_count(1)
    expect(browser.frame.locator("svg g.relationship", has_text="WROTE")).to_have_count(1)
    browser.page.get_by_test_id("navigationFavorites").click()
    browser.page.get_by_test_id("expandFolder-trustgraph").click()
    expect(browser.page.get_by_test_id(f"scriptTitle-{load_library()['trusted'].summary}")).to_be_visible()
