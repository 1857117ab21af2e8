"""A column, a key or a unit is either read as intended, or named in an error with the option that selects it."""

import ast
import re

import pandas as pd
import pyarrow as pa
import pytest

import trustgraph as tg


@pytest.fixture
def read_files(tmp_path):
    def save_and_read(options=None, **content_by_kind):
        for kind, content in content_by_kind.items():
            (tmp_path / f"{kind}.csv").write_text(content.replace(" / ", "\n"))
        return tg.Dataset(**{kind: tmp_path / f"{kind}.csv" for kind in content_by_kind}, **options or {})

    return save_and_read


def parse_advice(error, index=0):
    """Returns the keyword argument that the error's message advises."""
    name, value = re.findall(r"\((\w+)=(.*?) in Python\)", str(error.value))[index]
    return {name: ast.literal_eval(value)}


@pytest.mark.parametrize(
    ("content", "weights"),
    [
        ("source,target,type / a,b,DISTRUSTS / a,c,TRUSTS", [-1, 1]),
        ("source,target,relationship / a,b,foe / a,c,friend", [-1, 1]),
        ("source,target,weight,type / a,b,0.5,DISTRUSTS / a,c,-2,DISTRUSTS / a,d,3,", [-0.5, -2, 3]),
        ("source,target,sign / a,b,- / a,c,+", [-1, 1]),
        ("Source,Target,Type,Weight / a,b,Directed,2", [2]),
        ("a,b,DISTRUSTS / a,c,TRUSTS", [-1, 1]),
        ("source,target,weight:double / a,b,0.2 / a,c,0", [0.2]),
        ("source,target,r.weight / a,b,0.2 / a,c,0", [0.2]),
        ("source,target,Weight (0-1) / a,b,0.2 / a,c,0", [0.2]),
        ("id,source,target,note,edge_id / 7,a,b,met in 2020,3", [1]),
    ],
)
def test_weight_and_sign_are_read(read_files, content, weights):
    assert read_files(trust=content).stated.value.tolist() == weights


@pytest.mark.parametrize(
    ("content", "column", "weights"),
    [
        ("from,to,confidence / a,b,0.2 / a,c,0", "confidence", [1, 1]),
        ("from,to,is_blocked / a,b,true", "is_blocked", [1]),
        ("from,to,share / a,b,0%", "share", [1]),
        ("from,to,trust_level / a,b,low", "trust_level", [1]),
        ("from,to,kind / a,b,blocks", "kind", [1]),
        ("from,to,weight,sign / a,b,2,-1", "sign", [2]),
        ("from,to,weight,opinion / a,b,2,distrust", "opinion", [2]),
        ("from,to,data / a,b,{'weight': 0}", "data", [1]),
        ("from,to,weight,edge / a,b,2,[:DISTRUSTS {weight: 2}]", "edge", [2]),
        ("from,to,type / a,b,HATES", "type", [1]),
        ("from,to,weight,type / a,b,-2,TRUSTS", "type", [-2]),
    ],
)
def test_possible_weight_or_sign_stops_the_read(read_files, content, column, weights):
    with pytest.raises(tg.InputError, match=f"line 2: (the )?'?{column}") as error:
        read_files(trust=content)
    data = read_files(parse_advice(error, -1), trust=content)
    assert data.stated.value.tolist() == weights
    assert data.reports["trust"].ignored_columns == [repr(column)]


@pytest.mark.parametrize(
    ("kind", "content", "expected"),
    [
        ("trust", "from,to,weight,is_blocked / a,b,2,true / a,c,3,false", [["a", "b", -2], ["a", "c", 3]]),
        ("trust", "from,to,distrust / a,b,1 / a,c,0", [["a", "b", -1], ["a", "c", 1]]),
        ("trust", "from,to, / a,b,0.5", [["a", "b", 0.5]]),
        ("trust", "Source,Target,Type / a,b,Undirected", [["a", "b", 1], ["b", "a", 1]]),
        ("trust", "from,to,value,edge_weight / a,b,100,0.5", [["a", "b", 0.5]]),
        ("trust", "from,to,label / a,b,NOT_TRUSTS / a,c,TRUSTS", [["a", "c", 1]]),
        ("trust", "from,to,status / a,b,pending / a,c,accepted / a,d,rejected", [["a", "c", 1]]),
        ("trust", "from,to,weight,is_trusted / a,b,2,false / a,c,3,true", [["a", "c", 3]]),
        ("trust", 'user,friends,confidence / a,"b, c",0.5', [["a", "b", 0.5], ["a", "c", 0.5]]),
        ("ratings", "user,item,value,my_rating / a,x,100,5", [["a", "x", 5]]),
        ("ratings", "source,target,weight,type / a,x,5,RATED / a,b,1,TRUSTS", [["a", "x", 5]]),
    ],
)
def test_first_advice_gives_the_intended_rows(read_files, kind, content, expected):
    with pytest.raises(tg.InputError) as error:
        read_files(**{kind: content})
    assert getattr(read_files(parse_advice(error), **{kind: content}), kind).to_numpy().tolist() == expected


@pytest.mark.parametrize(
    ("kind", "header", "values", "options"),
    [
        ("trust", "from,to", "", {}),
        ("trust", "from,to,weight", ",2", {}),
        ("ratings", "user,item,rating", ",4", {}),
        ("ratings", "user,item", "", {"likes": True}),
    ],
)
@pytest.mark.parametrize(
    ("column", "cells"),
    [
        ("deleted_at", ["", "2024-01-31", "NULL"]),
        ("r.revokedAt", ["null", "1706659200", "null"]),
        ("DATE_REMOVED", ["0000-00-00 00:00:00", "2024-01-31 10:00:00", r"\N"]),
        ("valid_to", ["9999-12-31", "2024-01-31", ""]),
        ("is_deleted", ["0", "1", "0"]),
        ("Is Returned?", ["No", "Yes", ""]),
        ("revoked:boolean", ["false", "true", "FALSE"]),
        ("_fivetran_deleted", ["f", "t", "f"]),
        ("not_deleted", ["1", "0", "1"]),
        ("active", ["true", "false", "true"]),
        ("isActive", ["1", "", "1"]),
        ("status", ["active", "Deleted", ""]),
        ("order_state", ["paid", "refunded", "shipped"]),
    ],
)
def test_withdrawn_rows_stop_the_read(read_files, kind, header, values, options, column, cells):
    rows = [f"a,{target}{values},{cell}" for target, cell in zip("xyz", cells, strict=True)]
    source = {kind: " / ".join([f"{header},{column}", *rows])}
    with pytest.raises(tg.InputError, match=f"line 3: '{re.escape(column)}' is .* may be withdrawn") as error:
        read_files(options, **source)
    for advice_index, expected_targets in enumerate([["x", "z"], ["x", "y", "z"]]):
        data = read_files(options | parse_advice(error, advice_index), **source)
        assert getattr(data, kind).iloc[:, 1].tolist() == expected_targets


@pytest.mark.parametrize(
    ("column", "cells"),
    [
        ("deleted_at", ["", "NULL"]),
        ("is_deleted", ["false", "0"]),
        ("active", ["1", "1"]),
        ("active", ["", ""]),
        ("last_active", ["2024-01-31", ""]),
        ("note", ["deleted my account once", "friendly"]),
    ],
)
def test_column_that_marks_no_row_is_only_reported(read_files, column, cells):
    data = read_files(trust=f"from,to,{column} / a,b,{cells[0]} / a,c,{cells[1]}")
    assert (data.stated.value.tolist(), data.reports["trust"].ignored_columns) == ([1, 1], [repr(column)])


@pytest.mark.parametrize("convert", [pd.DataFrame, pa.table])
@pytest.mark.parametrize(
    "column", [{"deleted_at": [None, pd.Timestamp("2024-01-31")]}, {"active": [True, False]}, {"removed": [None, 1.0]}]
)
def test_withdrawn_rows_of_a_frame_stop_the_read(convert, column):
    frame = convert({"from": [1, 1], "to": [2, 3]} | column)
    with pytest.raises(tg.InputError, match=r"row 1: .* may be withdrawn") as error:
        tg.Dataset(trust=frame)
    assert tg.Dataset(trust=frame, **parse_advice(error)).trust.trustee.tolist() == [2]


@pytest.mark.parametrize(
    "content",
    [
        "from,to,status,deleted_at / a,b,accepted, / a,c,pending, / a,d,accepted,2024-01-31",
        "from,to,active,revoked / a,b,1,0 / a,c,0,0 / a,d,1,1",
        'user,friends,deleted,active / a,b,0,1 / c,"a, b",1,1 / d,"a, b",0,0',
        "_id,_labels,id,_start,_end,_type,revoked,active / 0,:User,a,,,,, / 1,:User,b,,,,, / ,,,0,1,TRUSTS,false,true"
        " / ,,,1,0,TRUSTS,true,true / ,,,1,0,TRUSTS,false,false / ,,,1,0,SIMILAR,false,true",
    ],
)
def test_advice_adds_a_condition_to_the_selection(read_files, content):
    options = {}
    for _ in range(2):
        with pytest.raises(tg.InputError) as error:
            read_files(options, trust=content)
        options = parse_advice(error)
    assert read_files(options, trust=content).trust.to_numpy().tolist() == [["a", "b", 1]]


def test_selected_value_may_contain_an_ampersand(read_files):
    data = read_files({"rows": "genre=R&B&year=1"}, ratings="user,item,rating,genre,year / a,x,4,R&B,1 / a,y,4,R&B,2")
    assert data.ratings.item.tolist() == ["x"]


def test_reading_every_rating_does_not_accept_withdrawn_links(read_files):
    sources = {"ratings": "user,item,rating,returned / a,x,4,1", "trust": "from,to,deleted / a,b,1"}
    with pytest.raises(tg.InputError, match="'returned' is") as error:
        read_files(**sources)
    with pytest.raises(tg.InputError, match="'deleted' is"):
        read_files(parse_advice(error, 1), **sources)


def test_link_states_can_be_ignored(read_files):
    content = "from,to,status / a,b,pending / a,c,accepted"
    with pytest.raises(tg.InputError, match="some rows may not be links") as error:
        read_files(trust=content)
    assert len(read_files(parse_advice(error, 1), trust=content).stated) == 2


@pytest.mark.parametrize(
    ("kind", "content", "is_list"),
    [
        ("trust", 'user,friend / a,"b, c"', True),
        ("trust", 'user,friend / "Lee, Ann","b, c" / b,c', True),
        ("trust", 'user,friend / "Lee, Ann","Fry, Bob"', False),
        ("ratings", 'user,item,rating / a,"b, c",1 / a,b,1 / a,c,1', True),
        ("ratings", 'user,item,rating / a,"Heat, The",1 / a,Heat,1', False),
    ],
)
def test_id_that_looks_like_a_list_warns(read_files, kind, content, is_list):
    warnings = read_files(**{kind: content}).reports[kind].warnings
    assert [warning.split(".")[0] for warning in warnings] == ["'b, c' is read as one id"] * is_list


def test_properties_apply_to_each_id_of_a_list(read_files):
    data = read_files(trust='user,friends,properties.note / a,"b, c",met')
    assert data.edge_properties["trust"].note.to_dict() == {("a", "b"): "met", ("a", "c"): "met"}


def test_relationship_property_with_one_word_among_numbers_warns(read_files):
    data = read_files(trust="from,to,properties.years / a,b,1 / a,c,2 / a,d,many")
    assert "is read as text, since 'many' on line 4" in str(data.reports["trust"])


def test_report_names_every_ignored_column(read_files):
    report = read_files(ratings="user,item,rating,date,time,Mood, / a,x,4,2024-01-31,10:00,good,7").reports["ratings"]
    assert "\n  ignored: 'Mood', column 7" in str(report)


@pytest.mark.parametrize(
    "content",
    [
        "event,user,item / like,a,x / dislike,a,y",
        "user,item,action / a,x,purchase / a,y,view",
        "user,item,reaction / a,y,downvote / a,x,upvote",
        "user,item,status / a,y,returned / a,x,purchased",
        "user,item,liked / a,x,1 / a,y,0",
        "user,item,feedback / a,x,1 / a,y,-1",
        "user,item,kind / a,x,cart / a,y,view",
    ],
)
def test_rows_that_may_not_be_likes_stop_the_read(read_files, content):
    with pytest.raises(
        tg.InputError, match=r"'(event|action|reaction|status|liked|feedback|kind)' has the values"
    ) as error:
        read_files({"likes": True}, ratings=content, trust="a,1")
    data = read_files({"likes": True} | parse_advice(error), ratings=content, trust="a,1")
    assert (data.ratings.item.tolist(), data.reports["ratings"].skipped) == (["x"], {"not selected": 1})
    assert len(read_files({"likes": True} | parse_advice(error, 1), ratings=content).rated) == 2


@pytest.mark.parametrize("header", ["movieId:ID,title", ":ID(Movie),title:string", "m.movieId,m.title", "m.id,m.title"])
def test_typed_or_qualified_key_is_found(read_files, header):
    data = read_files(ratings="a,1,5", items=f"{header} / 1,Red")
    assert data.items.to_dict("records") == [{"id": 1, "title": "Red"}]


@pytest.mark.parametrize("items", ["serial,title / 1,Red", "Red,1 / Blue,2", "id,code / 90,1"])
def test_guessed_key_that_matches_no_id_is_rejected(read_files, items):
    with pytest.raises(tg.InputError, match="was taken as the key") as error:
        read_files(ratings="a,1,5", items=items)
    assert read_files(parse_advice(error), ratings="a,1,5", items=items).items["id"][0] == 1


def test_new_items_with_a_named_key_are_accepted(read_files):
    assert read_files(ratings="a,1,5", items="id,title / 2,Red").item_ids.ids.tolist() == [1, 2]


@pytest.mark.parametrize("users", ["serial,city / 1,Oslo", "ann,Oslo / bob,Rome", "id;score / 1;1,234"])
def test_advice_for_one_file_leaves_the_others_alone(read_files, users):
    sources = {"ratings": "user,item,rating / 1,x,4.5 / ann,x,3", "users": users}
    with pytest.raises(tg.InputError, match="--users-option") as error:
        read_files(**sources)
    assert read_files(parse_advice(error, -1 if ";" in users else 0), **sources).rated.value.tolist() == [4.5, 3]


def test_command_line_advice_applies_to_one_file(tmp_path, run_main):
    (tmp_path / "r.csv").write_text("user,item,rating\nann,x,4\n")
    (tmp_path / "u.csv").write_text("Oslo,ann\nRome,bob\n")
    command = ("load", "--dry-run", "--ratings", str(tmp_path / "r.csv"), "--users", str(tmp_path / "u.csv"))
    assert "--users-option header=False" in str(run_main(*command, exit_code=1))
    assert "user from column 2" in str(
        run_main(*command, "--users-option=header=False", "--users-option=user-column=2")
    )


def test_invalid_source_options_are_rejected(read_files):
    for options, message in [
        ({"trust_options": {"header": False}}, "no trust source"),
        ({"ratings_options": {"kind": 1}}, "no option 'kind'"),
        ({"ratings_options": "header"}, "must be a dict"),
        ({"rows": "1=b"}, "selects no row"),
        ({"time_unit": "weeks"}, "time_unit must be"),
    ]:
        with pytest.raises(tg.InputError, match=message):
            read_files(options, ratings="a,1,5")


def test_both_directions_keeps_a_stated_reverse(read_rows):
    rows = read_rows("1,2,3\n2,3,1\n3,2,-1\n", "trust", both_directions=True)
    assert rows == [[1, 2, 3], [2, 3, 1], [3, 2, -1], [2, 1, 3]]


@pytest.mark.parametrize("separator", ["\t", ",", ";"])
@pytest.mark.parametrize("line", [3, 202])
def test_cell_that_starts_with_a_quote_is_verbatim_on_any_line(read_dataset, separator, line):
    rows = ["id|title", *(f"{index}|T{index}" for index in range(2, line)), f'{line}|"Tiny" Otter', '999|"a ""b"""']
    titles = read_dataset("\n".join(rows).replace("|", separator), "items").items.title
    assert titles.tolist()[-2:] == ['"Tiny" Otter', 'a "b"']


def test_unbalanced_quote_in_tab_separated_text_swallows_no_row(read_rows):
    expected = [[1, '"Giliap', 1975], [2, 'Vinyl 12"', 1980]]
    assert read_rows('id\ttitle\tyear\n1\t"Giliap\t1975\n2\tVinyl 12"\t1980\n', "items") == expected


@pytest.mark.parametrize("times", [(40000, 20000), (40000, 30000, 0), (20240131, 20241301), (45322, 1706659200)])
def test_times_in_two_possible_units_are_rejected(read_files, times):
    content = "user,item,rating,time / " + " / ".join(f"a,{time},1,{time}" for time in times)
    with pytest.raises(tg.InputError, match=f"the time '{times[-1]}' is not in the unit") as error:
        read_files(ratings=content)
    assert read_files(parse_advice(error, 1), ratings=content).rated.time.tolist() == list(times)


def test_time_unit_overrides_the_inferred_unit(read_dataset):
    content = "user,item,rating,time\na,x,1,40000\n"
    assert read_dataset(content).ratings.time[0] == pd.Timestamp("2009-07-06", tz="UTC")
    assert read_dataset(content, time_unit="ms").rated.time.tolist() == [40]


@pytest.mark.parametrize(
    ("cell", "expected"),
    [('"1,200.5"', 1200.5), ("1\xa0200.5", 1200.5), ("NULL", None), (r"\N", None), ("N/A", None), ("1e-3", 0.001)],
)
def test_one_cell_does_not_retype_a_column(read_files, cell, expected):
    assert read_files(items=f"id,price / 1,5.5 / 2,7 / 3,{cell}").items.price.tolist() == [5.5, 7, expected]


@pytest.mark.parametrize("skipped_row", [",EUR", "2,ask"])
def test_skipped_row_does_not_retype_a_column(read_files, skipped_row):
    data = read_files(items=f"id,price / {skipped_row} / 1,5.5 / 2,7")
    assert (data.items.price.tolist(), data.reports["items"].warnings) == ([5.5, 7], [])


def test_column_with_one_word_among_numbers_is_text_with_a_warning(read_files):
    data = read_files(items="id,price / 1,5.5 / 2,7 / 3,ask")
    assert data.items.price.tolist() == ["5.5", "7", "ask"]
    assert "'price' is read as text, since 'ask' on line 4" in str(data.reports["items"])
    with pytest.raises(tg.InputError, match="line 3: the price 'ask' does not have the type double"):
        read_files(items="id,price:double / 1,5.5 / 3,ask")


@pytest.mark.parametrize(
    ("name", "content", "format_name"),
    [
        ("g.graphml", "<graphml/>", "GraphML"),
        ("g.txt", '<?xml version="1.0"?>\n<graphml>', "GraphML"),
        ("g.mat", b"\x00\xff", "MATLAB"),
        ("g.dat", b"MATLAB 5.0 MAT-file\xff", "MATLAB"),
        ("g.net", "*Vertices 3\n", "Pajek"),
        ("g.db", b"SQLite format 3\0", "SQLite"),
        ("g.csv", b"\x1f\x8b\x08", "gzip"),
        ("g.txt", '{"from": 1, "to": 2}\n', "JSON"),
    ],
)
def test_unsupported_format_is_named(get_error_message, name, content, format_name):
    assert f"its format is {format_name}." in get_error_message(content, "trust", name=name)
