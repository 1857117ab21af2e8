from itertools import combinations

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from trustgraph.pictures import Picture
from trustgraph.pictures.drawing import EDGE_STYLES
from trustgraph.pictures.layout import Edge, Node, compute_layout, select_edges


def build_picture(rows, **options):
    return Picture(pd.DataFrame(rows, columns=["source", "target", "kind", "label"]), **options)


def open_and_get_texts(page, tmp_path, picture):
    picture.save(tmp_path / "picture.html")
    page.goto((tmp_path / "picture.html").as_uri())
    return page.locator("svg text, li").all_text_contents()


def test_picture_shows_names_of_user_and_item_with_same_id(page, tmp_path):
    rows = [("ann", 1, "added", None), (1, 1, "rated", 4.5), ("ann", 2, "distrust", None)]
    texts = open_and_get_texts(page, tmp_path, build_picture(rows, names=({1: "Bob"}, {1: "Alien"}), focus="ann"))
    assert {"ann", "Bob", "2", "Alien", "4.5", "trusts (added by rewiring): 1"} <= set(texts)


def test_markup_in_names_is_escaped(page, tmp_path):
    names = ["</title><b>x</b>", "</svg><i>y</i>", 'O\'Neil "&amp;" -->', r"$\frac$ 日本"]
    rows = [(names[0], name, "stated", "<u>z</u>") for name in names[1:]]
    assert {*names, "<u>z</u>"} <= set(open_and_get_texts(page, tmp_path, build_picture(rows, focus=names[0])))
    assert page.locator("b, i, u, script").count() == 0
    assert page.title() == names[0]


def test_picture_of_1000_links_shows_every_kind_without_overlap(page, tmp_path):
    rows = [("hub", f"A user with a long name {n}", "stated", None) for n in range(1000)]
    texts = open_and_get_texts(
        page, tmp_path, build_picture([*rows, ("hub", "distrusted", "distrust", None)], focus="hub")
    )
    assert {"distrusted", "trusts (stated): 68 of 1,000"} <= set(texts)
    boxes = page.locator("svg text").evaluate_all("all => all.map(text => text.getBoundingClientRect())")
    assert min(box["height"] for box in boxes) >= 10
    for a, b in combinations(boxes, 2):
        assert min(a["right"], b["right"]) <= max(a["x"], b["x"]) or abs(a["y"] - b["y"]) >= a["height"]
    assert page.locator("details tr").count() == 1001


def test_legend_counts_edges_that_were_left_out_before_drawing(page, tmp_path):
    picture = build_picture([("a", "b", "added", None), ("a", "c", "stated", None)], totals={"added": 43, "user": 1})
    assert {"trusts (added by rewiring): 1 of 43", "trusts (stated): 1"} <= set(
        open_and_get_texts(page, tmp_path, picture)
    )


@pytest.mark.parametrize(("name", "fits_screen"), [("bob", True), ("A user with a very long name", False)])
def test_picture_is_legible_on_phone(phone_page, tmp_path, name, fits_screen):
    rows = [
        ("ann", f"{name}1", "stated", None),
        (f"{name}1", f"2{name}", "added", None),
        (f"2{name}", "Alien", "rated", 4.0),
    ]
    open_and_get_texts(phone_page, tmp_path, build_picture(rows))
    heights = phone_page.locator("svg text").evaluate_all("all => all.map(text => text.getBoundingClientRect().height)")
    assert min(heights) >= 10
    assert phone_page.evaluate("[innerWidth, document.documentElement.scrollWidth]") == [390, 390]
    assert (phone_page.locator("svg").bounding_box()["width"] <= 390) == fits_screen


def test_notebook_fragment_needs_no_script(page):
    page.set_content(
        build_picture([("a", "b", "stated", None)])._repr_html_() + build_picture([], focus="c")._repr_html_()
    )
    assert {"a", "b", "c"} <= set(page.locator("svg text").all_text_contents())
    assert build_picture([])._repr_html_() == "<p>No edges.</p>"


@given(st.lists(st.tuples(st.integers(0, 12), st.integers(0, 12), st.sampled_from(list(EDGE_STYLES))), max_size=40))
def test_nodes_and_edge_routes_have_distinct_positions(rows):
    edges = [Edge(Node(a, False, ""), Node(b, EDGE_STYLES[kind].targets_item, ""), kind, "") for a, b, kind in rows]
    focus = Node(0, False, "")
    positions, routes = compute_layout(select_edges(edges, focus), focus)
    assert routes.keys() == set(edges)
    occupied = [*positions.values(), *(position for route in routes.values() for position in route[1:-1])]
    assert len(occupied) == len(set(occupied))
