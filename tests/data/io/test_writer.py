import csv
import io

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import trustgraph as tg
from trustgraph.data.ids import to_nfc
from trustgraph.data.io.property_writer import encode_properties
from trustgraph.data.io.writer import write_csv, write_table

EDGE_CASE_TEXTS = [
    *[
        "007",
        "7.0",
        "1e+05",
        "1.000",
        "-0",
        "NA",
        "null",
        "nan",
        "True",
        "2024-01-01",
        "Total",
        "user",
        "name",
    ],
    *["=1+1", "'=1", "'", "#N/A", "# a", "%", " ", " a", "a ", "e\u0301", "\ufeffa", "a\0"],
    *["a,b", "a;b", "a::b", '"', 'a, "b"', "a\nb", "a\rb", "\r\n", "\n# a", "\t"],
]
texts = st.sampled_from(EDGE_CASE_TEXTS) | st.text(min_size=1, max_size=6) | st.text("'=# ,;\"\r\n07.e+", min_size=1)
ids = texts | st.integers(-(2**64), 2**64)
numbers = st.floats(-1e12, 1e12)
times = st.none() | st.datetimes(pd.Timestamp("1950-01-01"), pd.Timestamp("2100-01-01"))


def build_frame_strategy(**cells):
    rows = st.lists(st.fixed_dictionaries(cells), max_size=5)
    return rows.map(lambda rows: pd.DataFrame(rows, columns=list(cells), dtype=object))


def assert_round_trip(data, directory, suffix, likes=False, **options):
    paths = {kind: directory / f"{kind}.{suffix}" for kind in data.reports}
    for kind, path in paths.items():
        write_table(getattr(data, kind), path)
    reloaded = tg.Dataset(**paths, likes=likes, **options)
    assert reloaded.fingerprint == data.fingerprint
    for kind in paths:
        pd.testing.assert_frame_equal(getattr(reloaded, kind), getattr(data, kind), check_exact=True)


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
@settings(max_examples=20)
@given(
    ratings=build_frame_strategy(user=ids, item=ids, rating=numbers, time=times),
    trust=build_frame_strategy(truster=ids, trustee=ids, weight=numbers, time=times),
    users=build_frame_strategy(
        id=ids, name=st.none() | texts, age=st.none() | st.integers(-5, 2**60), admin=st.booleans()
    ),
    items=build_frame_strategy(id=ids, title=texts, price=st.none() | numbers),
    likes=st.booleans(),
)
def test_dataset_round_trips(tmp_path, suffix, ratings, trust, users, items, likes):
    # By chance, the names may match the rated ids while no key does, or the ratings of likes may be 0 and 1.
    options = {"users_options": {"user_column": "id"}, "items_options": {"item_column": "id"}, "event_column": "none"}
    data = tg.Dataset(ratings, trust, users=users, items=items, likes=likes, **options)
    assert_round_trip(data, tmp_path, suffix, likes, **options)


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_each_edge_case_id_round_trips(tmp_path, suffix):
    for text in EDGE_CASE_TEXTS:
        data = tg.Dataset(trust=pd.DataFrame([[1, text], [text, 1]]))
        assert data.user_ids.ids.tolist() == [1, to_nfc(text)]
        assert_round_trip(data, tmp_path, suffix)


property_texts = texts | st.sampled_from(["", "12345", "1.10", "1,200.5", "NULL", r"\N", '"a"', "[1, 2]", "p;q"])
scalar_types = [property_texts, st.integers(-(2**63), 2**63 - 1), numbers, st.booleans(), st.dates()]
scalar_types.append(st.datetimes().map(lambda moment: moment.replace(fold=0)))
property_types = scalar_types + [st.lists(scalar_type, max_size=2) for scalar_type in scalar_types]
property_columns = st.sampled_from([*property_types, st.one_of(property_types)]).flatmap(
    lambda values: st.lists(st.none() | values, min_size=2, max_size=2)
)
property_names = st.sampled_from(["name", "Title", "item_id", "a:int", "m.x", "=a", "zip", "rating"])


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
@given(columns=st.dictionaries(property_names, property_columns, min_size=1, max_size=3))
def test_property_names_and_types_round_trip(tmp_path, suffix, columns):
    path = tmp_path / f"items.{suffix}"
    write_table(pd.DataFrame({"id": [1, 2]}).join(encode_properties(columns, "items", suffix)), path)
    assert repr(tg.Dataset(items=path).items.drop(columns="id").to_dict("list")) == repr(columns)


def test_csv_escapes_formulas_but_not_negative_numbers():
    stream = io.StringIO()
    write_csv(pd.DataFrame({"=id": ["=A1", "+1", "-a", "@b", "\tc", -5], "score": -0.5}), stream)
    cells = list(csv.reader(io.StringIO(stream.getvalue())))
    assert [row[0] for row in cells] == ["'=id", "'=A1", "'+1", "'-a", "'@b", "'\tc", "-5"]
    assert cells[1][1] == "-0.5"


def test_failed_write_keeps_existing_file(tmp_path):
    path = tmp_path / "out.csv"
    path.write_text("old")
    with pytest.raises(tg.TrustGraphError, match="lone surrogate"):
        write_table(pd.DataFrame({"id": ["fine", "\ud800"]}, dtype=object), path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]
    for invalid_path, message in ((tmp_path / "out.txt", "must end in"), (tmp_path / "no" / "out.csv", "No such")):
        with pytest.raises(tg.TrustGraphError, match=message):
            write_table(pd.DataFrame(), invalid_path)
