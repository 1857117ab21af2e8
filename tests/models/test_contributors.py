"""The contributors that `publish` stores are those of `explain`."""

from urllib.parse import unquote

import numpy as np
import pandas as pd
import pytest

import trustgraph as tg
from trustgraph.client.contributors import STORED_CONTRIBUTOR_COUNT, recommend_with_contributors
from trustgraph.data.synthetic import generate_demo_dataset
from trustgraph.models.rating_blend import rater_features


@pytest.mark.parametrize("model_class", [tg.RatingBlend, tg.TrustKNN, tg.PearsonKNN])
def test_encoded_contributors_are_largest_rows_of_explain(model_class):
    demo, new_ids = generate_demo_dataset(), {"bob": "b|o%7C b", "dev": 7}
    model = model_class().fit(tg.Dataset(demo.ratings.replace(new_ids), demo.trust.replace(new_ids)))
    users = ["ann", *demo.user_ids.ids[::40], "unknown"]
    lists = pd.concat(recommend_with_contributors(model, users, 4))
    pd.testing.assert_frame_equal(lists.drop(columns="contributors"), model.recommend(users, 4), check_exact=True)
    for user, item, value in zip(lists["user"], lists["item"], lists["contributors"], strict=True):
        table = model.explain(user, item).table
        expected = table.sort_values("contribution", key=np.abs, ascending=False, kind="stable")
        expected = expected.head(STORED_CONTRIBUTOR_COUNT)
        count, *entries = (entry.split(" ", 1) for entry in value.split("|"))
        assert count == [str(len(table))]
        assert [unquote(person) for _, person in entries] == list(map(str, expected["person"]))
        assert [float(text) for text, _ in entries] == pytest.approx(list(expected["contribution"]), rel=0.005)


def test_likes_have_no_contributors():
    model = tg.TrustKNN().fit(tg.Dataset(generate_demo_dataset().ratings[["user", "item"]], likes=True))
    assert next(recommend_with_contributors(model, "ann", 2))["contributors"].tolist() == [None, None]


def test_chunks_of_raters_change_no_result(monkeypatch):
    model = tg.RatingBlend().fit(generate_demo_dataset())
    expected = pd.concat(recommend_with_contributors(model, None, 3))
    monkeypatch.setattr(rater_features, "RATERS_PER_CHUNK", 50)
    pd.testing.assert_frame_equal(pd.concat(recommend_with_contributors(model, None, 3)), expected, check_exact=True)
