from datetime import date

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import trustgraph as tg
from tests.models.reference import parse_dataset
from trustgraph.models.item_attributes import MAX_TOKENS_PER_ITEM, count_tokens, encode_item_attributes


def build_catalog(cells):
    data = tg.Dataset(items=pd.DataFrame({"id": range(len(cells))}))
    data.items = data.items.assign(value=pd.Series(cells, dtype=object))
    return data


@pytest.mark.parametrize(
    "cells",
    [
        ["Drama", "drama", "Comedy", "Comedy"],
        ["Drama|War", "War, Crime", "Comedy", "Comedy"],
        [["a", "b"], ["b"], ["c"], []],
        ["The Red Planet", "Planet of Apes", "Heat", None],
        [7, 7, 8, 8],
        [True, True, False, np.nan],
        [1.0, 1.1, *range(50, 56)],
        [date(2001, 1, 1), date(2001, 1, 2), *(date(year, 1, 1) for year in range(2010, 2016))],
    ],
)
def test_first_two_items_share_a_token_that_the_third_lacks(cells):
    attributes = encode_item_attributes(build_catalog(cells))
    vectors = attributes.to_csr(count_tokens(attributes)).toarray()
    assert vectors[0] @ vectors[1] > 0.5 and vectors[0] @ vectors[2] == 0
    assert np.linalg.norm(vectors[0]) == pytest.approx(1)


def test_identifiers_give_no_tokens_and_long_text_gives_a_bounded_number():
    assert not len(encode_item_attributes(build_catalog([f"sku{index}" for index in range(50)])).indices)
    texts = [" ".join(f"w{index + offset}" for offset in range(5000)) for index in range(50)]
    assert 0 < encode_item_attributes(build_catalog(texts)).degrees.max() <= MAX_TOKENS_PER_ITEM


def test_unrated_item_is_recommended_by_its_attributes_also_after_loading(tmp_path):
    items = pd.DataFrame({"id": [*"xyzw"], "genre": ["war", "pop", "war", "pop"]})
    model = tg.RatingBlend().fit(tg.Dataset(parse_dataset("a:x=5 b:y=5").ratings, items=items))
    assert model.recommend(["a", "b"], 1, among=["z", "w"])["item"].tolist() == ["z", "w"]
    model.save(tmp_path / "model")
    loaded = tg.load_model(tmp_path / "model")
    assert_frame_equal(loaded.recommend(), model.recommend())
    assert_frame_equal(loaded.similar_items(), model.similar_items())


def test_model_file_preserves_attributes_and_repeated_events(tmp_path):
    data = tg.Dataset(pd.DataFrame({"user": "a", "item": [0, 0, 1], "rating": 3, "time": [1e9, 1.1e9, 1.2e9]}))
    data.items = build_catalog([["a", "b"], date(2001, 1, 1)]).items.assign(price=pd.Series([None, 2], dtype=object))
    tg.PearsonKNN().fit(data).save(tmp_path / "model")
    assert tg.load_model(tmp_path / "model").data.content_hash == data.content_hash


def test_similar_items_continue_with_shared_raters_and_attributes():
    ratings = parse_dataset("a:x=1,y=1,n=5 b:x=5,y=5,n=1 c:x=3,z=3 d:alone=3").ratings
    items = pd.DataFrame({"id": ["x", "new", "y", "blank"], "genre": ["war", "war", "pop", None]})
    similar = tg.PearsonKNN().fit(tg.Dataset(ratings, items=items)).similar_items(n=4)
    assert set(similar["item"]) == {"x", "y", "z", "n", "alone", "new"}
    expected = [["y", 1, 1, 2], ["new", 2, 0.5, 0], ["z", 3, pytest.approx(3**-0.5 / 2), 1]]  # n correlates negatively
    assert similar[similar["item"] == "x"].iloc[:, 1:].values.tolist() == expected
    assert similar[similar["item"] == "alone"]["similarity"].tolist() == [0] * 4
