from importlib import import_module

import pandas as pd
import pytest

from benchmarks.__main__ import main
from benchmarks.page import format_table, replace_misses
from benchmarks.target_check import Target, build_miss_table, find_misses, find_section_names, load_targets


def test_format_table_rounds_numbers_and_leaves_missing_values_empty():
    table = format_table("Title", pd.DataFrame({"model": ["x", "y"], "seconds": [1234.5678, None]}))
    assert table == "### Title\n| model | seconds |\n|---|---|\n| x | 1,235 |\n| y |  |\n"


def test_replace_misses_rewrites_only_its_block():
    page_text = "Text\n<!-- begin misses -->\nold\n<!-- end misses -->\nMore\n"
    table = format_table("RRMC", pd.DataFrame({"measure": ["times faster"], "value": [49]}))
    entry = "- [completion](results/completion.md), RRMC. times faster, value: 49 (at least 50); not measured"
    assert replace_misses(page_text, build_miss_table({"completion": table})) == page_text.replace("old", entry)


@pytest.mark.parametrize("section_name", find_section_names())
def test_every_section_has_a_generator_and_valid_targets(section_name):
    assert callable(import_module(f"benchmarks.{section_name}").generate_tables)
    assert all(target.min <= target.max for targets in load_targets(section_name).values() for target in targets)


SCORES = pd.DataFrame({"model": ["ours", "ours, small", "a", "b"], "score": [1200.0, 5, 1000, None], "note": "text"})


@pytest.mark.parametrize(
    ("title", "target", "expected"),
    [
        ("Scores", Target("score", "ours", min=1200, max=1200), []),
        ("Sco*", Target("score", min=1001), [("ours, small", 5), ("a", 1000)]),
        ("Scores", Target("s*", "ours*", max=10), [("ours", 1200)]),
        ("Scores", Target("score", "ours", min=1.2, baseline_rows=["ours, small", "a", "b"]), []),
        ("Scores", Target("score", "ours", min=1.3, baseline_rows=["ours, small", "a"]), [("ours", 1.2)]),
        ("Scores", Target("score", "ours", min=1, baseline_rows=["b"]), [("ours", None)]),
        ("Scores", Target("score", "b", min=0), [("b", None)]),
        ("Scores", Target("renamed", "a", min=0), [("a", None)]),
        ("Renamed", Target("score", "a", min=0), [("a", None)]),
    ],
)
def test_a_value_out_of_bounds_or_absent_is_a_miss(title, target, expected):
    misses = find_misses({title: [target]}, format_table("Scores", SCORES))
    assert [(miss.row, None if pd.isna(miss.value) else miss.value) for miss in misses] == expected


@pytest.mark.parametrize(("speedup", "expected_exit_code"), [(50, 0), (49, 1)])
def test_a_miss_sets_the_exit_code(monkeypatch, speedup, expected_exit_code):
    table = pd.DataFrame({"measure": ["times faster", "relative error"], "value": [speedup, 0]})
    monkeypatch.setattr("benchmarks.completion.generate_tables", lambda: [("RRMC", table)])
    monkeypatch.setattr("sys.argv", ["benchmarks", "completion", "--no-write"])
    assert main() == expected_exit_code
