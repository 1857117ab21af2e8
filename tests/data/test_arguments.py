import json
import re
from decimal import Decimal
from enum import Enum

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

import trustgraph as tg
from trustgraph.data.arguments import to_value_array
from trustgraph.data.ids import IdMap, broadcast_id_pairs, canonicalize_id, to_id_array
from trustgraph.errors import InputError

DECOMPOSED, COMPOSED = "Zoe\u0308", "Zo\xeb"

ACCEPTED_CONTAINERS = {
    "list": list,
    "generator": lambda values: (value for value in values),
    "dict keys": lambda values: dict.fromkeys(values).keys(),
    "dict values": lambda values: dict(enumerate(values)).values(),
    "array": np.array,
    "unsigned array": lambda values: np.array(values, np.uint8),
    "column vector": lambda values: np.array(values)[:, None],
    "Series": lambda values: pd.Series(values, index=[7, 8]),
    "categorical Series": lambda values: pd.Series(values, dtype="category"),
    "nullable Series": lambda values: pd.Series(values, dtype="Int64"),
    "DataFrame": lambda values: pd.DataFrame({"item": values}),
    "Arrow array": pa.array,
}
REJECTED_ARGUMENTS = {
    "mapping": {101: 4, 102: 2},
    "two columns": pd.DataFrame({1: [4, 2], 2: [3, 3]}),
    "matrix": np.ones((2, 2), int),
    "nested list": [[4], [2]],
    "bytes": b"ab",
    "bytearray": bytearray(b"ab"),
    "boolean mask": pd.Series([True, False]),
    "missing value": pd.Series([4, None], dtype="Int64"),
    "masked array": np.ma.array([4, 2], mask=[False, True]),
    "durations": np.array([4, 2], "timedelta64[ns]"),
    "dates": np.array([4, 2], "datetime64[ns]"),
    "huge range": range(10**12),
    "huge integer": [10**5000, 1],
    "infinity": [4, float("inf")],
    "inexact float": [4, 1e17],
}


@pytest.mark.parametrize("container", ACCEPTED_CONTAINERS.values(), ids=ACCEPTED_CONTAINERS)
def test_container_contributes_its_values_in_order(container):
    assert to_id_array(container([4, 2])).tolist() == [4, 2]
    assert to_value_array(container([4, 2]), 2, "rating").tolist() == [4.0, 2.0]


@pytest.mark.parametrize("argument", REJECTED_ARGUMENTS.values(), ids=REJECTED_ARGUMENTS)
def test_invalid_argument_error_names_parameter(argument):
    with pytest.raises(InputError, match=r"^exclude"):
        to_id_array(argument, "exclude")
    with pytest.raises(InputError, match=r"^rating"):
        to_value_array(argument, 2, "rating")


@pytest.mark.parametrize("scalar", [0.1, np.float32(0.1), np.array(0.1), Decimal("0.1")])
def test_value_array_repeats_scalar(scalar):
    assert to_value_array(scalar, 3, "weight").tolist() == [0.1] * 3


@pytest.mark.parametrize("values", ["4", None, True, float("nan"), -2e15, [4], [4, 2, 1], {4, 2}])
def test_value_array_rejects_invalid_values(values):
    with pytest.raises(InputError, match=r"^weight"):
        to_value_array(values, 2, "weight")


def test_set_is_accepted_only_where_order_is_insignificant():
    assert [ids.tolist() for ids in broadcast_id_pairs("a", {"y", 9, "x"})] == [["a"] * 3, [9, "x", "y"]]
    with pytest.raises(InputError, match=r"^items is matched by position"):
        broadcast_id_pairs(["a", "b"], {"x", "y"}, parameters=("users", "items"))
    with pytest.raises(InputError, match=r"^item is matched by position"):
        broadcast_id_pairs("a", {"x", "y"}, parameters=("user", "item"), ordered=True)


def test_recommend_excludes_values_of_one_column_dataframe():
    ratings = pd.DataFrame({"user": list("abbb"), "item": list("xxyz"), "rating": 4})
    model = tg.PearsonKNN().fit(tg.Dataset(ratings))
    assert model.recommend("a", exclude=pd.DataFrame({"item": ["y"]}))["item"].tolist() == ["z"]


def test_string_enum_member_is_its_value():
    assert to_id_array(Enum("Name", {"ANN": "ann"}, type=str).ANN).tolist() == ["ann"]


@given(st.text("ae7\u0308\u212b", max_size=4).map(lambda text: f"{text}7"))
@example(DECOMPOSED)
def test_canonical_equals_id_from_every_reader(tmp_path_factory, text):
    directory = tmp_path_factory.mktemp("ids")
    frame = pd.DataFrame({"user": [text, "other"], "item": "x", "rating": 4})
    frame.to_csv(directory / "ratings.csv", index=False)
    frame.to_parquet(directory / "ratings.parquet")
    frame.to_json(directory / "ratings.json", orient="records")
    for source in (frame, *directory.iterdir()):
        assert tg.Dataset(source).ratings["user"][0] == canonicalize_id(text) == canonicalize_id(canonicalize_id(text))


def test_model_file_with_non_canonical_ids_resolves_them(tmp_path):
    ratings = pd.DataFrame({"user": ["a"] * 2 + ["b"] * 3, "item": list("yzyzx"), "rating": [1, 3, 2, 4, 5]})
    data = tg.Dataset(ratings)
    expected = tg.PearsonKNN().fit(data).predict("a", "x")["rating"][0]
    user_ids = IdMap(np.empty(0, np.int64), [DECOMPOSED, "b"])
    item_ids = IdMap(np.empty(0, np.int64), ["7 ", "y", "z"])
    tg.PearsonKNN().fit(tg.Dataset.from_edges(user_ids, item_ids, data.rated, data.stated)).save(tmp_path / "model")
    model = tg.load_model(tmp_path / "model")
    assert model.predict([DECOMPOSED, COMPOSED], "7 ")["rating"].tolist() == [expected] * 2
    assert model.recommend(DECOMPOSED)["item"].tolist() == ["7 "]


def test_lone_surrogate_in_argument_is_input_error():
    with pytest.raises(InputError, match=re.escape(r"user: The id 'a\ud83d' contains a lone surrogate")):
        to_id_array(["b", "a\ud83d"], "user")


@pytest.mark.parametrize(
    "record",
    [r'{"id": "\ud83d"}', r'{"id": 1, "name": "\ud83d"}', r'{"id": 1, "tags": ["\ud83d"]}', r'{"id": 1, "\ud83d": 2}'],
)
def test_lone_surrogate_in_source_is_input_error(tmp_path, record):
    (tmp_path / "users.json").write_text(record)
    frame = pd.DataFrame(
        [list(json.loads(record).values())], pd.Index([0]), pd.Index(json.loads(record), object), object
    )
    for source in (tmp_path / "users.json", frame):
        with pytest.raises(InputError, match="surrogate"):
            tg.Dataset(users=source)


def test_path_with_an_unknown_home_directory_is_input_error():
    model = tg.PearsonKNN().fit(tg.Dataset())
    for function in (tg.Dataset, tg.load_model, model.save):
        with pytest.raises(InputError, match="~no-such-user"):
            function("~no-such-user/file")
