"""Every file variant gives the same rows, or an error that names the option that resolves the ambiguity."""

import bz2
import gzip
import io
import lzma
import zipfile

import openpyxl
import pandas as pd
import pyarrow as pa
import pytest

import trustgraph as tg
from trustgraph.data import limits

EXPECTED_ROWS = [["ann", "Amélie", 4.5], [7, "007", 3.0], ["ann", 12, -1.0]]
CSV_BODY = "ann,Amélie,4.5\n7,007,3\nann,12,-1\n"
CLEAN_CSV = "user,item,rating\n" + CSV_BODY
FRAME = pd.DataFrame(EXPECTED_ROWS, columns=["user", "item", "rating"])

TEXT_VARIANTS = {
    "clean": CLEAN_CSV,
    "no header": CSV_BODY,
    "byte-order mark": "\ufeff" + CLEAN_CSV,
    "UTF-16": CLEAN_CSV.replace(",", "\t").encode("utf-16"),
    "CRLF": CLEAN_CSV.replace("\n", "\r\n"),
    "CR": CLEAN_CSV.replace("\n", "\r"),
    "no last line end": CLEAN_CSV.strip(),
    "decimal commas": CLEAN_CSV.replace(",", ";").replace(".", ","),
    "decimal commas, no header": CSV_BODY.replace(",", ";").replace(".", ","),
    "quoted decimal commas": CLEAN_CSV.replace("4.5", '"4,5"'),
    "bars": CLEAN_CSV.replace(",", "|"),
    "MovieLens": CSV_BODY.replace(",", "::"),
    "aligned with spaces": " ann   Amélie\t4.5 \n 7     007  3\n ann   12  -1\n",
    "spaces and quotes": '"ann"  "Amélie" 4.5\n7 "007" 3\nann 12 -1\n',
    "space after commas": CLEAN_CSV.replace("Amélie", '"Amélie"').replace(",", ", "),
    "padded cells": CLEAN_CSV.replace(",", " , "),
    "all quoted": FRAME.to_csv(index=False, quoting=1),
    "pandas index": FRAME.to_csv(),
    "separate accents": CLEAN_CSV.replace("é", "e\u0301"),
    "empty rows": "\n" + CLEAN_CSV.replace("\n7", "\n\n,,\n  \n7") + ",,\n\n",
    "title": "My ratings,,\nExported,2024-01-01,\n,,\n" + CLEAN_CSV,
    "title, no header": "My ratings\n\n" + CSV_BODY,
    "Excel's separator line": "sep=;\n" + CLEAN_CSV.replace(",", ";"),
    "comments": "# made, by, hand\n" + CLEAN_CSV + "# the, very, end\n",
    "long comment": "# a licence\n" * 150 + CSV_BODY.replace(",", ";"),
    "commented header": "# item,user,rating\nAmélie,ann,4.5\n007,7,3\n12,ann,-1\n",
    "trailing commas": "user,item,rating\n" + CSV_BODY.replace("\n", ",\n"),
    "joined files": CLEAN_CSV.replace("\n7", "\nuser,item,rating\n7"),
    "totals": CLEAN_CSV + "Total,19,6.5\n",
    "other names and order": "STARS,Title,movieId,User ID\n4.5,A,Amélie,ann\n3,B,007,7\n-1,C,12,ann\n",
    "review over two lines": 'user,item,rating,text\nann,Amélie,4.5,"a,\nb"\n7,007,3,\nann,12,-1,""""\n',
}


@pytest.mark.parametrize("variant", TEXT_VARIANTS)
def test_every_text_variant_gives_expected_rows(read_rows, variant):
    assert read_rows(TEXT_VARIANTS[variant]) == EXPECTED_ROWS


def make_zip(content, *names):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name in names:
            archive.writestr(name, content)
    return buffer.getvalue()


def make_workbook(**sheets):
    book, buffer = openpyxl.Workbook(), io.BytesIO()
    for title, cells in sheets.items():
        sheet = book.create_sheet(title)
        for row in cells:
            sheet.append(row)
    book.save(buffer)
    return buffer.getvalue()


CONTENT_BY_FILE_NAME = {
    "r.csv.gz": gzip.compress(CLEAN_CSV.encode()),
    "r.txt.bz2": bz2.compress(CLEAN_CSV.encode()),
    "r.csv.XZ": lzma.compress(CLEAN_CSV.encode()),
    "r.csv.zst": pa.compress(CLEAN_CSV.encode(), "zstd", asbytes=True),
    "r.zip": make_zip(CLEAN_CSV, "r.csv", "__MACOSX/._r.csv"),
    "r.parquet": FRAME.astype({"user": str, "item": str}).set_axis([5, 3, 9]).to_parquet(),
    "r.jsonl": FRAME.to_json(orient="records", lines=True),
    "r.jsonl.gz": gzip.compress(FRAME.to_json(orient="records", lines=True).encode()),
    "r.json": FRAME.to_json(orient="records", indent=2),
    "r.xlsx": make_workbook(Notes=[["Read me"]], Data=[["Ratings"], [], list(FRAME), *EXPECTED_ROWS]),
}


@pytest.mark.parametrize("name", CONTENT_BY_FILE_NAME)
def test_every_format_gives_expected_rows(read_rows, name):
    assert read_rows(CONTENT_BY_FILE_NAME[name], name=name) == EXPECTED_ROWS


@pytest.mark.parametrize("name", CONTENT_BY_FILE_NAME)
def test_truncated_file_is_rejected(get_error_message, name):
    assert name in get_error_message(CONTENT_BY_FILE_NAME[name][:-20], name=name)


def test_dataframe_columns_are_matched_by_name_or_position():
    frames = [
        FRAME[["rating", "item", "user"]],
        FRAME.set_index(["user", "item"]),
        FRAME.astype({"user": "category", "rating": "float32"}).set_axis([1, 1, 0]),
        FRAME.astype(str),
        pd.DataFrame(EXPECTED_ROWS),
    ]
    for frame in frames:
        before = frame.copy()
        assert tg.Dataset(frame).ratings.to_numpy().tolist() == EXPECTED_ROWS
        pd.testing.assert_frame_equal(frame, before)


def test_workbook_sheet_is_selected_by_kind_or_option(tmp_path, get_error_message, read_rows):
    path = tmp_path / "all.xlsx"
    path.write_bytes(make_workbook(Ratings=EXPECTED_ROWS, Trust=[["from", "to"], ["ann", 7]]))
    data = tg.Dataset(path, path)
    assert (len(data.rated), len(data.stated)) == (3, 1)

    ambiguous_workbook = make_workbook(May=EXPECTED_ROWS, June=EXPECTED_ROWS[:1])
    assert "--sheet" in get_error_message(ambiguous_workbook, name="r.xlsx")
    assert read_rows(ambiguous_workbook, name="r.xlsx", sheet="june") == EXPECTED_ROWS[:1]


@pytest.mark.parametrize(
    "header",
    ["follower,user_id", "user,friend", "Source,Target", "from_user_id,to_user_id", "trustor,trustee"],
)
def test_trust_direction_follows_column_names(read_rows, header):
    assert read_rows(f"{header}\n1,2\n", "trust") == [[1, 2, 1]]
    assert read_rows(",".join(reversed(header.split(","))) + "\n1,2\n", "trust") == [[2, 1, 1]]


def test_mixed_tabs_and_spaces_are_separators(read_rows):
    assert read_rows("% konect\n1 2\t-1\n2 3\t.8\n", "trust") == [[1, 2, -1], [2, 3, 0.8]]


def test_distrust_past_sampled_rows_is_detected(read_dataset, get_error_message):
    links = "".join(f"0,{user},\n" for user in range(1, 500)) + "1,0,-1\n"
    assert read_dataset(links, "trust").stated.value[-1] == -1
    assert "may be the weight" in get_error_message("from,to,kind\n" + links, "trust")


def test_single_letters_are_header_only_above_numbers(read_rows):
    assert read_rows("u,i,4\n") == read_rows("i,u,r\ni,u,4\n") == [["u", "i", 4]]


def test_id_may_start_with_comment_prefix(read_rows):
    assert read_rows("#python,x,4\n%20,x,2\nann,x,1\n") == [["#python", "x", 4], ["%20", "x", 2], ["ann", "x", 1]]


def test_unnamed_time_column_is_not_read_as_value(read_dataset, get_error_message):
    assert read_dataset("1 2 1700000000\n", "trust").stated.value.tolist() == [1]
    assert read_dataset("1,2,2024-01-31,4\n").rated.value.tolist() == [4]
    assert read_dataset("1,2,-0.8125\n", "trust").stated.value.tolist() == [-0.8125]
    assert "--likes" in get_error_message("1 2 1700000000\n")


@pytest.mark.parametrize(
    ("kind", "content", "hint", "options", "expected"),
    [
        ("ratings", "1,2,9,77,4,8\n", "--rating-column 3", {"rating_column": 5}, [1, 2, 4]),
        (
            "ratings",
            "user,item,stars,rating\n1,2,3,4\n",
            "--rating-column",
            {"rating_column": "Stars"},
            [1, 2, 3],
        ),
        ("ratings", "user,beer,rating\n1,2,3\n", "--item-column beer", {"item_column": "beer"}, [1, 2, 3]),
        ("ratings", "user,item,note\n1,2,3\n", "--rating-column note", {"rating_column": "note"}, [1, 2, 3]),
        ("ratings", "1;2;1,234\n", "--decimal", {"decimal": ","}, [1, 2, 1.234]),
        ("ratings", "1;2;1.234\n", "--decimal", {"decimal": ","}, [1, 2, 1234]),
        ("ratings", "1:2:3\n", "--separator", {"separator": ":"}, [1, 2, 3]),
        ("ratings", "1,é,3\n".encode("cp1252"), "--encoding", {"encoding": "cp1252"}, [1, "é", 3]),
        (
            "trust",
            "wer,wem\n1,2\n",
            "--truster-column wer",
            {"truster_column": 1, "trustee_column": 2},
            [1, 2, 1],
        ),
        ("trust", "ann,bob\ncy,dee\n", "--no-header", {"header": False}, ["ann", "bob", 1]),
        (
            "trust",
            ",0,1\n0,5,6\n",
            "--truster-column 0",
            {"truster_column": 0, "trustee_column": 1},
            [5, 6, 1],
        ),
        ("users", "kunde,ort\nann,Oslo\n", "--user-column kunde", {"user_column": "kunde"}, ["ann", "Oslo"]),
        ("trust", "from,to,x\n1,2,-1\n", "--weight-column 3", {"weight_column": "x"}, [1, 2, -1]),
        ("trust", "from,to,x\n1,2,-1\n", "--weight-column none", {"weight_column": "none"}, [1, 2, 1]),
    ],
)
def test_ambiguous_file_is_rejected_until_option_is_set(
    read_rows, get_error_message, kind, content, hint, options, expected
):
    assert hint in get_error_message(content, kind)
    assert read_rows(content, kind, **options)[0] == expected


@pytest.mark.parametrize(
    ("last_row", "expected_text"),
    [
        ("bob,x,five,", "'five'"),
        ("bob,x,NaN,", "'NaN'"),
        ("bob,x,1e999,", "'1e999'"),
        ("bob,x", "2 cells"),
        ("bob,x,4,,5", "5 cells"),
        ('bob,x,4,"truncated', "quote"),
        ('bob,x,4,"open\nann,y,3,', "quote"),
        ("#N/A,x,4,", "'#N/A'"),
        ("b" * (limits.MAX_ID_CHARACTERS + 1) + ",x,4,", "1,000 characters"),
        ("b" * (limits.MAX_LINE_BYTES + 1), "131,072 bytes"),
    ],
    ids=lambda text: text[:20],
)
@pytest.mark.parametrize("middle", ["a,b,1,\n\n", 'a,b,1,"\n"\n', "a,b,1,\na,c,2,\n"])
def test_invalid_last_row_error_has_line_number(get_error_message, middle, last_row, expected_text):
    message = get_error_message("user,item,rating,text\n" + "u,i,3,\n" * 200 + middle + last_row + "\n")
    assert "table.csv, line 204" in message
    assert expected_text in message


def test_sources_past_limits_are_rejected(get_error_message, monkeypatch):
    assert "1,000" in get_error_message(",".join(["1"] * (limits.MAX_COLUMN_COUNT + 1)))
    assert "too large" in get_error_message("1,2,1e300\n")
    monkeypatch.setattr(limits, "EXPANSION_ALLOWANCE_BYTES", 0)
    assert "200 times" in get_error_message(gzip.compress(bytes(10**6)), name="r.csv.gz")
    assert "200 times" in get_error_message(make_zip(bytes(10**6), "sheet.xml"), name="r.xlsx")
    monkeypatch.setattr(limits, "MAX_DECOMPRESSED_BYTES", 10)
    assert "Split it" in get_error_message(CLEAN_CSV)


def test_invalid_source_or_option_is_rejected(get_error_message, tmp_path):
    assert "is empty" in get_error_message(" \n")
    assert "has only comments" in get_error_message("# Nodes: 0\n# FromNodeId\tToNodeId\n", "trust")
    assert "Extract it" in get_error_message(make_zip(CLEAN_CSV, "a.csv", "b.csv"), name="r.zip")
    assert "Save the table as" in get_error_message(b"old", name="r.xls")
    assert "line 2: not JSON" in get_error_message('{"user": 1}\n{user}\n', name="r.jsonl")
    assert "no option 'delimiter'" in get_error_message(CLEAN_CSV, delimiter=",")
    assert "no column 'grade'" in get_error_message(CLEAN_CSV, rating_column="grade")
    for source, message in [
        (tmp_path / "missing.csv", "No such file"),
        (tmp_path, "directory"),
        (EXPECTED_ROWS, "a path"),
    ]:
        with pytest.raises(tg.TrustGraphError, match=message):
            tg.Dataset(source)


@pytest.mark.parametrize(
    ("kind", "file", "row_count", "edge_count", "user_count"),
    [
        ("ratings", "filmtrust/ratings.txt", 35_497, 35_494, 1_508),
        ("ratings", "recbole-filmtrust/filmtrust.inter", 35_497, 35_494, 1_508),
        ("ratings", "epinions/ratings.txt.gz", 664_824, 664_824, 40_163),
        ("trust", "filmtrust/trust.txt", 1_853, 1_853, 874),
        ("trust", "recbole-filmtrust/filmtrust.net", 1_853, 1_853, 874),
        ("trust", "epinions/trust.txt.gz", 487_183, 487_002, 49_288),
        ("trust", "wiki-vote/Wiki-Vote.txt", 103_689, 103_689, 7_115),
        ("trust", "slashdot/soc-Slashdot0902.txt.gz", 948_464, 948_464 - 78_303, 82_168),
        ("trust", "bitcoin-otc/soc-sign-bitcoinotc.csv.gz", 35_592, 35_592, 5_881),
        ("trust", "signed-slashdot/soc-sign-Slashdot090221.txt.gz", 549_202, 549_202, 82_140),
        ("trust", "advogato/out.advogato", 51_127, 51_127 - 3_992, 5_155),
    ],
)
def test_public_files_have_published_counts(public_data, kind, file, row_count, edge_count, user_count):
    data = tg.Dataset(**{kind: public_data / file})
    assert (data.reports[kind].rows, len(getattr(data, kind)), len(data.user_ids)) == (
        row_count,
        edge_count,
        user_count,
    )
    assert not data.reports[kind].warnings


def test_public_files_keep_signs_times_and_items(public_data):
    slashdot = tg.Dataset(trust=public_data / "signed-slashdot/soc-sign-Slashdot090221.txt.gz")
    assert (slashdot.stated.value < 0).sum() == 124_130
    bitcoin = tg.Dataset(trust=public_data / "bitcoin-otc/soc-sign-bitcoinotc.csv.gz").trust
    assert (bitcoin.weight.min(), bitcoin.weight.max(), bitcoin.time.min().year) == (-10, 10, 2010)
    epinions = tg.Dataset(public_data / "epinions/ratings.txt.gz", public_data / "epinions/trust.txt.gz")
    assert (len(epinions.user_ids), len(epinions.item_ids)) == (49_289, 139_738)
