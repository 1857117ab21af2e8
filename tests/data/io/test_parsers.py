"""Parsing of ids, numbers, times and attributes."""

import numpy as np
import pandas as pd
import pytest

import trustgraph as tg
from trustgraph.data.ids import to_id_array


def make_ratings(users):
    return pd.DataFrame({"user": users, "item": "x", "rating": 1})


def test_integer_and_its_text_are_one_id_unless_zero_padded(read_dataset):
    data = read_dataset("7,x,4\n007,x,1\nNA,x,2\nnull,x,3\n")
    assert data.user_ids.ids.tolist() == [7, "007", "NA", "null"]
    assert data.user_ids.get_indices(to_id_array([7, "7", 7.0, "007"])).tolist() == [0, 0, 0, 1]


@pytest.mark.parametrize(
    ("cells", "ids"),
    [
        (["62", "0"], [62, 0]),
        (["7", "007"], [7, "007"]),
        (["7.0", "8", "1.2e+01"], [7, 8, 12]),
        (["7.0", "7.5"], ["7.0", "7.5"]),
        (["-7", "+7", "0x7", "12e3"], [-7, "+7", "0x7", "12e3"]),
        ([str(2**63 - 1), str(2**63)], [2**63 - 1, str(2**63)]),
        (["'71", "'=1", "'1.000"], ["'71", "=1", "1.000"]),
    ],
)
def test_file_ids_are_canonical(read_dataset, cells, ids):
    assert read_dataset("".join(f"{cell},x,1\n" for cell in cells)).ratings.user.tolist() == ids


@pytest.mark.parametrize("cell", ["1.23457E+11", "3.000", "3,000", "3 000"])
def test_spreadsheet_formatted_id_is_rejected(get_error_message, cell):
    assert f"line 3: the user '{cell}'" in get_error_message(f"user\titem\trating\n1\tx\t4\n{cell}\tx\t4\n")


def test_dataframe_ids_are_canonical():
    assert tg.Dataset(make_ratings([7.0, np.nan, 8.0])).ratings.user.tolist() == [7, 8]
    assert tg.Dataset(make_ratings([7.0, None, " a", "8"])).ratings.user.tolist() == [7, " a", 8]
    assert tg.Dataset(make_ratings(pd.array([2**60 + 1, None]))).ratings.user.tolist() == [2**60 + 1]
    assert tg.Dataset(make_ratings(np.array([2**63], np.uint64))).ratings.user.tolist() == [str(2**63)]


@pytest.mark.parametrize("users", [[7.5], [2.0**60], [True], [{"a": 1}, "b"], pd.to_datetime(["2024-01-01"])])
def test_invalid_id_type_is_rejected(users):
    with pytest.raises(tg.TrustGraphError, match="row 0"):
        tg.Dataset(make_ratings(users))


def test_dataframe_nan_rating_is_rejected_and_null_is_skipped():
    frame = pd.DataFrame({"user": [1, 2], "item": "x", "rating": [4, np.nan]})
    with pytest.raises(tg.TrustGraphError, match="row 1: the rating nan"):
        tg.Dataset(frame)
    assert tg.Dataset(frame.convert_dtypes()).reports["ratings"].skipped == {"empty cell": 1}


def test_weights_accept_empty_cells_words_and_unicode_minus(read_rows):
    content = "from,to,weight\n1,2,\n1,3,Distrust\n1,4,trust\n1,5,\N{MINUS SIGN}.5\n"
    assert [weight for *_, weight in read_rows(content, "trust")] == [1, -1, 1, -0.5]


@pytest.mark.parametrize(
    ("cell", "expected_time"),
    [
        *[(cell, "2024-01-31") for cell in ("2024-01-31", "2024/1/31", "31/01/2024", "1/31/2024", "31.01.24")],
        *[(cell, "2024-01-31") for cell in ("31 Jan 2024", "January 31, 2024", "31-Jan-24", "20240131")],
        *[(cell, "2024-01-31") for cell in ("45322", "1706659200", "1706659200000", "1706659200000000000")],
        ("2024-01-31T10:30:00.25Z", "2024-01-31 10:30:00.25"),
        ("2024-01-31 10:30+02:00", "2024-01-31 08:30"),
        ("1/31/2024 1:30 PM", "2024-01-31 13:30"),
        ("Wed, 31 Jan 2024 10:30:00 GMT", "2024-01-31 10:30"),
        ("31/12/99", "1999-12-31"),
        ("1706659200,5", "2024-01-31 00:00:00.5"),
        ("45322.5", "2024-01-31 12:00"),
    ],
)
def test_time_formats_are_parsed(read_dataset, cell, expected_time):
    times = read_dataset(f"user;item;rating;time\n1;1;4;{cell}\n1;2;4;\n").ratings.time
    assert times[0] == pd.Timestamp(expected_time, tz="UTC")
    assert pd.isna(times[1])


@pytest.mark.parametrize("cell", ["now", "May", "10:30", "2024-13-01", "31/02/2024", "7"])
def test_invalid_date_is_rejected(get_error_message, cell):
    assert f"line 3: the time '{cell}'" in get_error_message(f"user,item,rating,time\n1,1,4,2024-01-01\n1,2,4,{cell}\n")


def test_day_month_order_is_resolved_by_another_date_or_option(read_dataset, get_error_message):
    content = "user,item,rating,date\n1,1,4,01/02/2024\n"
    assert "line 2: the time '01/02/2024' can be read in two ways" in get_error_message(content)
    assert "--no-day-first" in get_error_message(content)
    assert read_dataset(content, day_first=False).ratings.time[0].month == 1
    assert read_dataset(content + "1,2,4,13/02/2024\n").ratings.time[0].month == 2
    assert "is not a date" in get_error_message(content + "1,2,4,13/02/2024\n1,3,4,02/13/2024\n")


def test_date_and_time_of_day_columns_are_joined(read_rows):
    content = "user,item,rating,date,time\n1,1,5,2024-01-31,18:00\n1,1,2,2024-01-31,09:00\n"
    assert read_rows(content) == [[1, 1, 5, pd.Timestamp("2024-01-31 18:00Z"), 2, pd.Timestamp("2024-01-31 09:00Z")]]


def test_dataframe_time_zone_is_respected():
    frame = make_ratings([1]).assign(time=pd.Timestamp("2024-01-31 01:00", tz="Europe/Paris"))
    assert tg.Dataset(frame).rated.time.tolist() == [1706659200]


def test_attribute_types_and_names_are_inferred(read_dataset):
    data = read_dataset(
        "Age,userId,NAME,zip,id,admin\n30,7,Old,,,\n31,7,1984,02134,1.5,TRUE\n,ann,,10001,2,false\n", "users"
    )
    assert data.users.to_dict("records") == [
        {"id": 7, "Age": 31, "name": "1984", "zip": "02134", "column_5": 1.5, "admin": True},
        {"id": "ann", "Age": None, "name": None, "zip": "10001", "column_5": 2.0, "admin": False},
    ]
    assert data.user_ids.ids.tolist() == [7, "ann"]
    assert data.with_edges().names == ({7: "1984"}, {})
    assert data.reports["users"].repeated == 1


def test_name_column_is_id_if_there_is_no_id_column(read_rows):
    assert read_rows("city,username\nOslo,ann\n", "users") == [["ann", "Oslo"]]
    assert read_rows("Title,year\nAlien,1979\n", "items") == [["Alien", 1979]]


def test_movielens_attribute_files_are_read(read_dataset):
    item_data = read_dataset('1::"Up" (2009)::Family\n2::Heat, The::Crime\n', "items", name="movies.dat")
    assert item_data.names[1] == {1: '"Up" (2009)', 2: "Heat, The"}
    user_data = read_dataset("1::F::25\n2::M::35\n3::M::18\n4::F::25\n", "users", name="users.dat")
    assert user_data.names[0] == {}
    assert user_data.users.column_3.tolist() == [25, 35, 18, 25]


def test_dataframe_attributes_become_neo4j_property_values():
    cells = {
        "tags": [["a", "b"]],
        "extra": [{"a": 1}],
        "seen": pd.to_datetime(["2024-01-31"]),
        "score": np.nan,
    }
    items = tg.Dataset(items=pd.DataFrame({"item_id": [1]} | cells)).items
    assert items.to_numpy().tolist() == [[1, ["a", "b"], '{"a": 1}', pd.Timestamp("2024-01-31"), None]]
