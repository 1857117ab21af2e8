"""The layouts that Neo4j, public data sets and relational databases export."""

import json
from datetime import date

import pandas as pd
import pytest

import trustgraph as tg
from trustgraph.store.property_formats import parse_time

APOC_EXPORT = """\
"_id","_labels","id","name","title","_start","_end","_type","rating","weight"
"0",":User","ann","Ann","",,,,,
"1",":Admin:User","bob","","",,,,,
"2",":Movie","0","","Red",,,,,
,,,,,"0","2","RATED","4.5",""
,,,,,"0","1","DISTRUSTS","","0.5"
,,,,,"1","0","SIMILAR","",""
"""


def test_apoc_export_gives_each_source(tmp_path):
    (path := tmp_path / "all.csv").write_text(APOC_EXPORT)
    data = tg.Dataset(path, path, users=path, items=path)
    assert data.ratings.to_numpy().tolist() == [["ann", 0, 4.5]]
    assert data.trust.to_numpy().tolist() == [["ann", "bob", -0.5]]
    assert data.users.to_dict("records") == [{"id": "ann", "name": "Ann"}, {"id": "bob", "name": None}]
    assert data.items.to_dict("records") == [{"id": 0, "title": "Red"}]
    assert data.reports["trust"].skipped == {"not selected": 5}
    assert tg.Dataset(trust=path, rows="_type=SIMILAR").trust.to_numpy().tolist() == [["bob", "ann", 1]]


@pytest.mark.parametrize(
    ("kind", "content", "expected"),
    [
        ("ratings", 'u.id,m.id,r.rating\n"""ann""",7,4\n"""bob""",null,null\n', [["ann", 7, 4]]),
        ("ratings", "u.name,m.title,r.rating\nann,Red,4\n", [["ann", "Red", 4]]),
        ("ratings", 'user,item,rating\n"""ann""","""Heat, The""",4\n', [["ann", "Heat, The", 4]]),
        ("trust", "a.id,b.id,type(r),r.weight\nann,bob,DISTRUSTS,null\n", [["ann", "bob", -1]]),
        ("ratings", ":START_ID(User),:END_ID(Movie),:TYPE,rating:float\n1,2,RATED,4\n", [[1, 2, 4]]),
        ("ratings", ":START_ID(Movie),:END_ID(User),stars:int\n1,2,4\n", [[2, 1, 4]]),
        ("trust", ":END_ID(User),:START_ID(User),:TYPE,n:IGNORE\n1,2,DISTRUSTS,5\n", [[2, 1, -1]]),
        (
            "items",
            "code:ID(Movie),zip:string,tags:string[],day:date,:LABEL\n1,123,p;q,2024-01-31,Movie\n",
            [[1, "123", ["p", "q"], date(2024, 1, 31)]],
        ),
        ("ratings", "%%MatrixMarket matrix coordinate real general\n% c\n3 4 1\n1 4 2.5\n", [[1, 4, 2.5]]),
        ("ratings", "%%MatrixMarket matrix array integer general\n2 1\n0\n3\n", [[2, 1, 3]]),
        ("trust", "%%MatrixMarket matrix coordinate pattern symmetric\n3 3 1\n2 1\n", [[1, 2, 1], [2, 1, 1]]),
        ("trust", "%%MatrixMarket matrix coordinate real skew-symmetric\n3 3 1\n2 1 4\n", [[1, 2, -4], [2, 1, 4]]),
        ("trust", "\n%MatrixMarket matrix coordinate pattern symmetric\n3 3 1\n2 1\n", [[1, 2, 1], [2, 1, 1]]),
        ("trust", "% sym unweighted\n% 1 2 2\n1 2\n", [[1, 2, 1], [2, 1, 1]]),
        ("trust", "# Undirected graph: a.txt\n# Nodes: 2\n# FromNodeId\tToNodeId\n1\t2\n", [[1, 2, 1], [2, 1, 1]]),
        ("trust", "# Amazon\n# Undirected graph (each pair is saved once)\n2 1\n1 2\n", [[1, 2, 1], [2, 1, 1]]),
        ("trust", '"# Undirected graph: a, b",\n1,2\n', [[1, 2, 1], [2, 1, 1]]),
        ("trust", "# Directed graph (each unordered pair of nodes is saved once)\n1\t2\n", [[1, 2, 1]]),
        ("trust", "# Directed graph, made from an undirected graph\n1\t2\n", [[1, 2, 1]]),
        ("trust", "% asym positive\n1 2 17\n", [[1, 2, 1]]),
        ("trust", "% asym dynamic\n1 2 +1\n1 3 +1\n1 2 -1\n", [[1, 3, 1]]),
        ("trust", "% asym signed\n1 2 -1 7\n", [[1, 2, -1, pd.Timestamp(7, unit="s", tz="UTC")]]),
        ("ratings", "% bip weighted\n1 1 4\n", [[1, 1, 4]]),
        ("trust", 'user_id,friends,fans\na,"b, c",3\nb,None,0\n', [["a", "b", 1], ["a", "c", 1]]),
        ("trust", 'source,target\na,"[""b"", ""c""]"\nb,[]\n', [["a", "b", 1], ["a", "c", 1]]),
        ("trust", 'source,target\n1,"{2,3}"\n', [[1, 2, 1], [1, 3, 1]]),
        ("trust", "source,target\n1,{2}\n2,{}\n", [[1, 2, 1]]),
        ("trust", 'user,friend\na,"Lee, Ann"\n', [["a", "Lee, Ann", 1]]),
        ("ratings", "1\t2\t4\n1\t\\N\t4\n1\t3\t\\N\n1\t4\tNULL\n", [[1, 2, 4]]),
    ],
)
def test_export_gives_expected_rows(read_rows, kind, content, expected):
    assert read_rows(content, kind) == expected


@pytest.mark.parametrize(
    ("kind", "content", "message"),
    [
        ("trust", "% bip unweighted\n1 1\n", "bipartite"),
        ("ratings", "% bip unweighted\n1 1 1 1700000000\n", "--likes"),
        ("trust", "%%MatrixMarket matrix coordinate real general\n2 3 1\n1 2 1\n", "users x users"),
        ("trust", "%%MatrixMarket matrix coordinate real general\n2 2 99999999999\n1 2 1\n", "declares"),
        ("trust", "%%MatrixMarket matrix coordinate real general\n2 2 1\n1 2 4,5\n", "line 3"),
        ("trust", 'source,target\n"(:User {id: 1})","(:User {id: 2})"\n', "Export its id"),
    ],
)
def test_unusable_export_is_rejected(get_error_message, kind, content, message):
    assert message in get_error_message(content, kind)


def test_option_overrides_an_undirected_header(read_rows):
    assert read_rows("# Undirected graph\n1\t2\n", "trust", both_directions=False) == [[1, 2, 1]]


@pytest.mark.parametrize("friends", ["b, c", ["b", "c"]])
def test_yelp_friends_are_links(read_rows, friends):
    records = [{"user_id": "a", "name": "A", "review_count": 3, "friends": friends}, {"user_id": "b", "friends": []}]
    assert read_rows("\n".join(map(json.dumps, records)), "trust", name="user.json") == [["a", "b", 1], ["a", "c", 1]]


@pytest.mark.parametrize(
    "record",
    [
        {"review_id": "r", "user_id": "U", "business_id": "I", "stars": 4, "useful": 0, "date": "2014-05-13 16:53:20"},
        {"reviewerID": "U", "asin": "I", "reviewerName": "N", "overall": 4, "vote": "2", "unixReviewTime": 14e8},
        {"rating": 4, "title": "T", "asin": "V", "parent_asin": "I", "user_id": "U", "timestamp": 1400000000000},
        {"user": {"$oid": "U"}, "item": "I", "rating": 4, "created_at": {"$date": {"$numberLong": "1400000000000"}}},
    ],
)
def test_review_layouts_are_read(read_rows, record):
    assert read_rows(json.dumps(record), name="r.json") == [["U", "I", 4, pd.Timestamp(14e8, unit="s", tz="UTC")]]


@pytest.mark.parametrize("ids", ["A0000000000001,B000000001", "B000000001,A0000000000001"])
def test_headerless_amazon_ratings_have_either_id_first(read_rows, ids):
    assert read_rows(f"{ids},5.0,1400000000\n")[0][:3] == ["A0000000000001", "B000000001", 5]


def test_database_time_spellings_are_parsed(read_dataset):
    cells = [
        "2024-01-02T03:00:00+01:00[Europe/Paris]",
        "2024-01-02T02:00Z[UTC]",
        "2024-01-02 03:00:00+01",
        "2024-01-02 03:00:00.0000000 +01:00",
        "2024-01-02 02:00:00.000000 UTC",
        "2024-01-02 03:00:00 +0100 CET",
        "Tue Jan 02 2024 03:00:00 GMT+0100 (Central European Standard Time)",
        "2024-01-02 03:00:00 GMT+1",
        "02-JAN-24 02.00.00.000000 AM",
        "2024-01-02-02.00.00.000000",
        "Jan  2 2024  2:00AM",
        "20240102T020000Z",
    ]
    content = "".join(f"1\t{item}\t4\t{cell}\n" for item, cell in enumerate([*cells, "0000-00-00 00:00:00", r"\N"]))
    times = read_dataset("user\titem\trating\ttime\n" + content).ratings.time
    assert times[:-2].tolist() == [pd.Timestamp("2024-01-02 02:00Z")] * len(cells)
    assert times[-2:].isna().all()
    assert read_dataset("1,2,4,20240102020000\n").ratings.time[0] == times[0]
    assert parse_time(cells[0]) == times[0].timestamp()
