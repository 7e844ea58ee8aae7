import json
import math

import pytest

from projects.models import Role
from tests.support.factories import add_candidate, upload_files
from tests.support.pages import signed_in
from tests.support.panels import panel_csv, panel_data, panel_response
from tracking.media import tables

ROWS = [[1, "cat", "cat", 0.9], [2, "cat", "Dog", 10], [3, "<b>=1 AND 2", "dog", None], [4, "=cmd", "dog", 2]]
COLUMNS = ["id", "label", "predicted", "top score"]


@pytest.fixture
def client(project):
    return signed_in(project, Role.GUEST)


@pytest.fixture
def log_table(actor):
    def log_table(rows, columns=COLUMNS, **files):
        content = json.dumps({"columns": columns, "data": rows}).encode()
        upload_files(actor, add_candidate(actor, "run"), {"t.json": content, **files})

    return log_table


@pytest.mark.parametrize(
    ("fields", "ids"),
    [
        ({"sort": "-top score"}, "2413"),
        ({"sort": "+top score"}, "1423"),
        ({"sort": "+predicted"}, "1234"),
        ({"where": "label != predicted"}, "234"),
        ({"where": "Top Score >= 2 and predicted == DOG"}, "24"),
        ({"where": "`top score` < 0,95"}, "1"),
        ({"where": "label = '<b>=1 AND 2'"}, "3"),
        ({"where": "dog CAT"}, "2"),
    ],
)
def test_the_whole_table_is_sorted_and_filtered(client, log_table, fields, ids):
    log_table(ROWS)
    assert "".join(row[0] for row in panel_csv(client, "table", {"key": "t.json", **fields}, c=1)[1:]) == ids


def test_its_pages_reach_the_last_row_and_its_text_stays_text(client, log_table):
    log_table([*([n, "a", "a", n] for n in range(5, 3000)), *ROWS])
    response = panel_response(client, "table", {"key": "t.json", "sort": "-id"}, c=1, **{"set.page": "120"})
    assert response.context["data"]["range"] == [2976, 2999, 2999, 2999]
    assert ("&lt;b&gt;=1" in response.text, "<b>=1" in response.text) == (True, False)
    assert panel_csv(client, "table", {"key": "t.json"}, c=1)[-1][1] == "'=cmd"
    assert "no column “lable”" in panel_data(client, "table", {"key": "t.json", "where": "lable = a"}, c=1)["mistake"]


def test_two_tables_are_joined_on_what_looks_like_an_id_and_lose_no_row(client, log_table):
    log_table([["a", 1], ["a", 2], ["b", 2], ["a", 3]], ["predicted", "id"])
    log_table([[4, "b"], [2, "b"], [1, "a"]], ["id", "predicted"])
    joined = {"key": "t.json", "of": "1", "beside": "2"}

    assert panel_csv(client, "table", joined, c=[1, 2]) == [
        ["id", "predicted #1", "predicted #2"],
        ["1", "a", "a"],
        ["2", "a", "b"],
        ["2", "b", ""],
        ["3", "a", ""],
        ["4", "", "b"],
    ]
    assert len(panel_csv(client, "table", joined | {"where": "predicted #1 = predicted #2"}, c=[1, 2])) == 2


def test_an_image_cell_shows_only_a_file_of_its_own_candidate(client, log_table):
    cells = [[{"type": "image", "filepath": path}] for path in ("table_images/a.png", "../2/artifacts/b.png", "\0")]
    log_table(cells, ["image"], **{"table_images/a.png": b"x"})
    [found], [missing], _ = panel_data(client, "table", {"key": "t.json"}, c=1)["rows"]
    assert (found["page"], missing["text"]) == ("candidates/1/artifacts/table_images/a.png", "The image is missing.")


@pytest.mark.parametrize(
    "content",
    [
        b"id,score\n1,0.5\n2,10\n",
        b"\xef\xbb\xbfScores\r\n\r\nid;score\r\n1;0,5\r\n\r\n2;10\r\n",
        b"id\tscore\n1\t.5\n2\t1e1",
    ],
)
def test_a_csv_file_sorts_by_number_however_it_was_saved(content):
    table = tables.read(content, "t.csv").filtered("score > 0.4").sorted_by("score", descending=True)
    assert [row[0] for row in table.rows] == ["2", "1"]


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("t.json", b'{"columns":["a"],"data":[[1],', "truncated"),
        ("t.json", b'{"columns":["a"],"data":[1]}', "Expected `array`"),
        ("t.json", b'{"columns":["a"],"data":[[' + b"[" * 100_000, "cannot be read"),
        ("t.csv", "a,b".encode("utf-16"), "not UTF-8"),
        ("t.csv", b'a,b\n"1,2\n', "cannot be read"),
        ("t.parquet", b"PAR1", "Parquet"),
    ],
    ids=range(6),
)
def test_a_malformed_table_gets_a_message(actor, client, name, content, words):
    upload_files(actor, add_candidate(actor, "run"), {name: content})
    assert words in panel_data(client, "table", {"key": name}, c=1)["mistake"]


def test_a_table_with_nan_or_half_a_character_is_read_as_wandb_writes_it(client, log_table):
    rows = [["a\ud83d", math.nan], ["\N{ROCKET}", math.inf], ["\\ud83d", 1.5]]
    log_table(rows, ["text", "score"])
    fields = {"key": "t.json", "sort": "+score"}
    assert panel_csv(client, "table", fields, c=1)[1:] == [
        ["\\ud83d", "1.5"],
        ["\N{ROCKET}", "Infinity"],
        ["a\N{REPLACEMENT CHARACTER}", "NaN"],
    ]
    assert "NaN" in panel_response(client, "table", fields, c=1).text


@pytest.mark.parametrize(
    ("cell", "number"),
    [
        ("1,234.5", 1234.5),
        ("-1.234.567,25", -1234567.25),
        ("1\u00a0234,5", 1234.5),
        ("\u22120,5", -0.5),
        ("1,234", None),
        ("1.234.5", None),
    ],
)
def test_a_spreadsheets_number_counts_as_one_unless_it_is_in_doubt(cell, number):
    table = tables.read(f"a;b\n{cell};x\n".encode(), "t.csv")
    assert len(table.filtered("a > -1e9" if number is None else f"a = {number}").rows) == (number is not None)
