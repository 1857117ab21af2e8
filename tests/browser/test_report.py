import pandas as pd
import pytest

import trustgraph as tg
from trustgraph.data.synthetic import generate_demo_dataset
from trustgraph.evaluation.config import EvaluationConfig, Task
from trustgraph.evaluation.reporting.report import write_html_report
from trustgraph.evaluation.reporting.summaries import build_evaluation_section


def test_report_opens_with_conclusion_escapes_names_and_fits_phone(phone_page, tmp_path):
    name, page = r"<b>$\bad$</b> & <script>document.title = 'ran'</script>", phone_page
    table = tg.evaluate(generate_demo_dataset(), {name: "trust"}, folds=2)
    write_html_report(
        "A <i>report</i>", name, [build_evaluation_section(table, EvaluationConfig(folds=2))], tmp_path / "report.html"
    )

    page.goto((tmp_path / "report.html").as_uri())
    assert page.title() == "A <i>report</i>"
    assert page.locator("script, b, i").count() == 0
    overall = table.query("users == 'all'").sort_values("rmse")
    conclusions = page.locator("h1 + h3 + ul li").all_inner_texts()
    assert conclusions[0].endswith(f"{overall['rmse'].iloc[0]:.4f}, from {overall['model'].iloc[0]}.")
    assert conclusions[-1].startswith("Trust ")
    assert page.locator("td:first-child").all_inner_texts()[: len(overall)] == list(overall["model"])
    columns = page.locator("th").all_inner_texts()
    assert page.locator("dt").all_inner_texts() == columns[1:]
    uncovered = page.locator("tr", has_text="without trust").first.locator("td").all_inner_texts()
    assert [uncovered[columns.index(name)] for name in ("covered_mae", "coverage")] == ["-", "0.0000 ±0.0000"]

    assert page.evaluate("[innerWidth, document.documentElement.scrollWidth]") == [390, 390]
    chart_scale = page.locator("img").evaluate("image => image.width / image.naturalWidth")
    assert 10 / 72 * 120 * chart_scale >= 12  # the height in pixels of 10-point text at 120 dpi


@pytest.mark.parametrize(
    ("task", "without_trust", "deviation", "expected"),
    [
        (Task.ratings, 0.5, 0.01, ["Trust helps A", "20.0% better."]),
        (Task.items, 0.5, 0.01, ["Trust harms A", "20.0% worse."]),
        (Task.items, 0.32, 0.1, ["Trust may help A", "25.0% better, but by less than the folds vary."]),
        (Task.items, 0.4, 0.01, ["Trust does not change A", "about the same."]),
    ],
)
def test_conclusion_says_whether_trust_helps(task, without_trust, deviation, expected):
    table = pd.DataFrame(
        {"model": ["A", "A without trust"], "users": "all", "tested": 9, "seconds": 1.0, "split": "folds"}
        | dict.fromkeys(task.metrics, (0.4, without_trust))
        | {f"{task.metrics[0]}_sd": deviation}
    )
    table.attrs = {"split": "", "baselines": []}
    sentence = build_evaluation_section(table, EvaluationConfig(task=task)).conclusions[-1]
    assert sentence.startswith(expected[0]) and sentence.endswith(expected[1])
