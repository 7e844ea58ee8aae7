import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from artifacts.views.previews import TEXT_BYTES, preview_content

pytestmark = pytest.mark.once

TABLE = [["name", "score"], ["é, b", "0.5"], ["c", "1"]]


@pytest.mark.parametrize(
    "text",
    [
        'name,score\n"é, b",0.5\nc,1\n',
        '\ufeffname,score\r\n"é, b",0.5\r\n\r\nc,1\r\n,\r\n',
        'name,score\r"é, b",0.5\rc,1',
        "name;score\né, b;0.5\nc;1\n",
        "name\tscore\né, b\t0.5\nc\t1\n",
        'name, score\n"é, b", 0.5 \nc, 1\n',
    ],
)
def test_a_csv_reads_alike_however_it_was_saved(text):
    shown = preview_content(text.encode(), ".csv")
    assert (shown.rows, shown.notes) == (TABLE, [])


@pytest.mark.parametrize(
    ("text", "suffix", "rows"),
    [
        (
            "id\tlabels\n1\t['a', 'b']\n2\t['c', 'd']\n",
            ".tsv",
            [["id", "labels"], ["1", "['a', 'b']"], ["2", "['c', 'd']"]],
        ),
        ('q\ta\n"Hi" she said\t5"\n', ".tsv", [["q", "a"], ['"Hi" she said', '5"']]),
        ("id,note\n1,it's ok; yes\n2,it's; no\n", ".csv", [["id", "note"], ["1", "it's ok; yes"], ["2", "it's; no"]]),
        ("note\nit's ok; yes\nfine; no\n", ".csv", [["note"], ["it's ok; yes"], ["fine; no"]]),
        ("sep=;\na,b;c\n1,5;2\n", ".csv", [["a,b", "c"], ["1,5", "2"]]),
        ("loss, mean;n\n1,5;2\n", ".csv", [["loss, mean", "n"], ["1,5", "2"]]),
        ("a|b,c\nx|y,z\n", ".csv", [["a|b", "c"], ["x|y", "z"]]),
        ("score\n0,5\n0,7\n", ".csv", [["score"], ["0,5"], ["0,7"]]),
        (",a\nx,y\n", ".csv", [["", "a"], ["x", "y"]]),
        ("#,a\nx,y\n", ".csv", [["#", "a"], ["x", "y"]]),
        ("a,b\nr,x,y\ns,v,w\n", ".csv", [["a", "b", ""], ["r", "x", "y"], ["s", "v", "w"]]),
    ],
)
def test_what_is_inside_a_cell_does_not_split_it(text, suffix, rows):
    shown = preview_content(text.encode(), suffix)
    assert (shown.rows, shown.titles) == (rows, [])


@pytest.mark.parametrize(
    ("above", "titles"),
    [
        ("Results\n", ["Results"]),
        ("Results,,\n,,\n", ["Results"]),
        ("Results, March\nBy Ann\n\n", ["Results, March", "By Ann"]),
        ("# seed: 1, fold: 2\n", ["# seed: 1, fold: 2"]),
    ],
)
def test_a_title_stands_above_the_table(above, titles):
    shown = preview_content(f"{above}name,score,n\nc,1,2\nd,3,4\n".encode(), ".csv")
    assert (shown.titles, shown.rows) == (titles, [["name", "score", "n"], ["c", "1", "2"], ["d", "3", "4"]])


def test_a_logged_table_is_a_table():
    content = b'{"columns": ["name", "score"], "data": [["\\ud800", NaN], [{"a": 1}]]}'
    assert preview_content(content, ".json").rows == [["name", "score"], ["?", "NaN"], ['{"a": 1}', ""]]


def test_a_large_table_is_cut_and_says_so():
    shown = preview_content((",".join(["1"] * 300) + "\n").encode() * 300, ".csv")
    assert (len(shown.rows), len(shown.rows[0])) == (201, 50)
    assert shown.notes == ["Only the first 200 rows are shown.", "Only the first 50 of 300 columns are shown."]


def test_a_row_that_the_limit_cuts_is_left_out():
    assert preview_content(b"a,b\n1,200\n2,3", ".csv", is_whole=False).rows == [["a", "b"], ["1", "200"]]


def test_json_on_one_line_is_indented_within_the_limit():
    assert preview_content(b'{"a":1}', ".json").text == '{\n  "a": 1\n}'
    deep = b"[" * 300 + json.dumps([0] * 50_000).encode() + b"]" * 300
    assert len(preview_content(deep, ".json").text) == TEXT_BYTES


@pytest.mark.parametrize(
    ("content", "suffix", "kind", "words"),
    [
        (b"{", ".json", "text", "cannot be read as JSON"),
        (b"[" * 10_000, ".json", "text", "cannot be read as JSON"),
        (b'a,b\n"open,1\n2,3\n', ".csv", "text", "cannot be read as CSV"),
        ("a,b".encode("utf-16"), ".csv", "none", "not UTF-8"),
        ("é,b".encode("cp1252"), ".csv", "table", "not UTF-8"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_cannot_be_read_names_the_cause(content, suffix, kind, words):
    shown = preview_content(content, suffix)
    assert shown.kind == kind
    assert words in shown.notes[0]


@given(st.binary() | st.text('a1,;"\n\r\t[]{}\\: ').map(str.encode), st.sampled_from([".csv", ".json", ".md", ""]))
def test_any_bytes_give_a_preview_that_a_page_can_hold(content, suffix):
    shown = preview_content(content, suffix)
    assert len({len(row) for row in shown.rows}) <= 1
    assert shown.text.encode().decode() == shown.text


def test_json_of_very_many_lists_is_not_built():
    shown = preview_content(b"[" + b"[]," * 1_000_000 + b"0]", ".json")
    assert (shown.kind, shown.notes[0]) == ("text", "Shown as text, since it has over 300,000 lists and objects.")
