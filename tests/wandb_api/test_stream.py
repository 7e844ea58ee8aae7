import json
import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.api import as_dict, ok
from tests.support.commands import command
from tests.support.panels import panel_data, panel_response
from tests.support.wandb import CONSOLE, EVENTS, HISTORY, START, SUMMARY, line, refusal
from tracking.series.fold import fold_all
from wandb_api.writing import stream


def points(api, candidate, key):
    found = api.get("metrics/get-history", run_id=candidate.eid, metric_key=key).get("metrics", [])
    return [(point["step"], point["value"]) for point in found]


def metrics(api, candidate):
    return as_dict(api.run(candidate.eid)["data"].get("metrics"))


def console(candidate):
    return list(candidate.console.order_by("number").values_list("text", flat=True))


def test_lines_that_come_again_are_stored_once(wandb, api, candidate):
    image = {"_type": "image-file", "path": "media/images/a.png"}
    rows = [{"loss": n / 2, "text": str(n), "image": image, "list": [n]} for n in range(4)]

    wandb.log(*rows[:3])
    fold_all()
    wandb.log(*rows[1:], first=1)
    wandb.log(*rows)

    assert points(api, candidate, "loss") == [(n, n / 2) for n in range(4)]
    assert wandb.history() == [json.loads(line(n, row)) for n, row in enumerate(rows)]
    assert (candidate.media.count(), wandb.run("historyLineCount")) == (8, {"historyLineCount": 4})


def test_the_latest_value_is_exact_before_and_after_folding(wandb, api, candidate, monkeypatch):
    monkeypatch.setattr(stream, "MAX_LINES", 3)
    wandb.log(*({"a": n, "b": -n} if n % 2 else {"b": -n, "a": n} for n in range(8)))
    wandb.stream({HISTORY: [line(9, {"c": 1}), line(20, {"c": 2}), line(10, {"c": 3})]}, offset=8)

    assert metrics(api, candidate) == {"a": 7, "b": -7, "c": 2}
    fold_all()
    assert metrics(api, candidate) == {"a": 7, "b": -7, "c": 2}
    assert command("verify")["problems"] == 0


ODD = {
    "a long key": ("k" * 251, 1),
    "an empty key": ("", 1),
    "a key with a line end": ("a\nb", 1),
    "a key with NUL": ("a\0", "text"),
    "half a character": ("\ud800", 1),
    "a huge integer": ("odd", 10**400),
    "a list": ("odd", [1, 2]),
    "text with NUL": ("odd", "a\0"),
    "too much": ("odd", ["x" * 2**20]),
    "an unknown type": ("odd", {"_type": "plotly-file", "path": "media/a.json"}),
    "a type that is no name": ("odd", {"_type": []}),
    "a histogram with NaN": ("odd", {"_type": "histogram", "values": [1], "bins": [math.nan, 1]}),
    "a histogram without bins": ("odd", {"_type": "histogram"}),
    "a path that leads out": ("odd", {"_type": "image-file", "path": "../a.png"}),
    "images that are no list": ("odd", {"_type": "images/separated", "filenames": 1}),
}


@pytest.mark.parametrize(("key", "value"), ODD.values(), ids=ODD)
def test_an_odd_value_is_reported_and_costs_its_step_nothing_else(wandb, api, candidate, key, value):
    wandb.log({"loss": 1}, {"loss": 2, key: value, "note": "kept"}, {"loss": 3, key: value})

    assert points(api, candidate, "loss") == [(0, 1), (1, 2), (2, 3)]
    assert wandb.history()[1]["note"] == "kept"
    assert (candidate.skipped_values.get().step, list(metrics(api, candidate))) == (1, ["loss"])


def test_a_key_may_hold_a_number_at_one_step_and_text_at_the_next(wandb, candidate):
    wandb.log({"a": 1, "b": 1}, {"a": "none", "b": 2}, {"a": True, "b": {"c": 3}})

    assert [(row["a"], row.get("b")) for row in wandb.history()] == [(1, 1), ("none", 2), (1, None)]
    assert [
        row["a"]
        for row in wandb.run('sampledHistory(specs: ["{\\"keys\\": [\\"a\\", \\"b\\"]}"])')["sampledHistory"][0]
    ] == [1, "none"]


@pytest.mark.parametrize("broken", ["", "{", "[]", "[" * 5000, '{"a": ' * 5000])
def test_a_broken_line_spoils_no_other(wandb, api, candidate, broken):
    wandb.stream({HISTORY: [line(0, {"a": 1}), broken, line(2, {"a": 3})], SUMMARY: [broken]}, complete=True)

    assert points(api, candidate, "a") == [(0, 1), (2, 3)]
    assert sorted(each.name for each in candidate.skipped_values.all()) == ["A whole line", "The summary"]
    assert api.run(candidate.eid)["info"]["status"] == "FINISHED"


@pytest.mark.parametrize("body", [b"{", b"[]", b'{"files": {"a": {"offset": -1}}}', b'{"files": 1}', b"\xff"])
def test_a_broken_request_gets_a_final_error(wandb, candidate, body):
    assert "request" in refusal(wandb.post("files/team/tuning/r1/file_stream", body))


scalars = st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=3)
names = st.sampled_from(["a", "b", "_step", "_timestamp", "_runtime", "_wandb", "_type", "path", "runtime", "values"])
objects = st.dictionaries(
    names,
    st.recursive(scalars, lambda inner: st.lists(inner, max_size=2) | st.dictionaries(names, inner), max_leaves=4),
)


@settings(max_examples=60)
@given(st.lists(objects, max_size=3), objects, objects)
def test_whatever_a_run_sends_is_taken_and_can_be_read(wandb, candidate, rows, summary, internal):
    lines = list(map(json.dumps, rows))
    wandb.init(config={**summary, "_wandb": {"m": rows, "e": internal}})
    wandb.stream({HISTORY: lines, EVENTS: lines, SUMMARY: [json.dumps(summary)]}, complete=True)

    assert wandb.run("state history events summaryMetrics historyKeys historyTail heartbeatAt")["state"] == "finished"


def test_a_number_that_only_the_summary_has_is_one_point_however_often_it_changes(wandb, api, candidate):
    for best in 0.5, 0, math.nan, 0.25:
        wandb.stream({SUMMARY: [json.dumps({"best": best, "gone" if best == 0.5 else "kept": 1, "_step": 1})]})

    assert points(api, candidate, "best") == [(0, 0.25)]
    assert (metrics(api, candidate), wandb.history()) == ({"best": 0.25, "kept": 1}, [])
    assert command("verify")["problems"] == 0


def test_a_summary_that_is_ahead_of_its_history_leaves_no_point_behind(wandb, api, candidate):
    wandb.stream({SUMMARY: ['{"loss": 3}']})
    wandb.log({"loss": 1})
    wandb.stream({SUMMARY: ['{"loss": 3}']})
    wandb.log({"loss": 3}, first=1, complete=True)

    assert (points(api, candidate, "loss"), list(metrics(api, candidate))) == ([(0, 1), (1, 3)], ["loss"])


def test_a_result_that_mlflow_has_logged_to_since_loses_no_point(wandb, api, candidate):
    wandb.stream({SUMMARY: ['{"best": 1}']})
    api.post("runs/log-metric", run_id=candidate.eid, key="best", value=2, step=1, timestamp=2 * 10**12)
    wandb.stream({SUMMARY: ['{"best": 3}']})
    fold_all()

    assert sorted(points(api, candidate, "best")) == [(0, 1), (0, 3), (1, 2)]


def test_system_figures_are_metrics_apart_from_the_history(wandb, api, candidate):
    event = {"_wandb": True, "_timestamp": START, "_runtime": 0, "system.gpu.0.temp": 60}
    wandb.stream({EVENTS: [json.dumps(event | {"system.name": "A100"})]}, offset=4)
    wandb.log({"system/own": 1})

    assert points(api, candidate, "system/gpu.0.temp") == [(4, 60)]
    assert list(map(json.loads, wandb.run("events")["events"])) == [event]
    assert wandb.history() == [json.loads(line(0, {"system/own": 1}))]


def test_a_run_has_the_times_of_its_lines_and_its_runtime_leaves_out_pauses(wandb, api, candidate):
    wandb.log({"a": 1}, {"a": 2}, complete=True, exitcode=1)
    assert api.run(candidate.eid)["info"]["status"] == "FAILED"

    wandb.stream({HISTORY: [json.dumps({"_step": 2, "_timestamp": START + 1000, "_runtime": 2, "a": 3})]}, offset=2)
    assert api.run(candidate.eid)["info"]["status"] == "RUNNING"
    wandb.stream({SUMMARY: ['{"_wandb": {"runtime": 5}}']}, complete=True, exitcode=0)

    info = api.run(candidate.eid)["info"]
    assert (info["status"], info["start_time"], info["end_time"]) == ("FINISHED", START * 1000, (START + 1003) * 1000)
    assert [row["_runtime"] for row in wandb.history()] == [0, 1, 2]


def test_the_console_loses_its_stamps_and_a_bar_keeps_its_line(wandb, candidate):
    wandb.stream({CONSOLE: ["2026-01-02T03:04:05.678 one\n", "ERROR 2026-01-02T03:04:05 10%", "a\0\ud800"]})
    wandb.stream({CONSOLE: ["100%"]}, offset=1)

    assert console(candidate) == ["one", "100%", "a?"]
    assert wandb.run("logLineCount logLines(last: 1) { edges { node { number } } }") == {
        "logLineCount": 3,
        "logLines": {"edges": [{"node": {"number": 2}}]},
    }


def test_processes_that_share_a_run_get_steps_and_lines_of_their_own(wandb, api):
    first, second = wandb.sharing("one"), wandb.sharing("two")
    candidate = first.init(config={"a": 1})
    second.init(config={"b": 2})

    def send(process, offset, *values):
        lines = [json.dumps({"_timestamp": START + value, "loss": value}) for value in values]
        process.stream({HISTORY: lines, CONSOLE: list(map(str, values)), SUMMARY: lines[-1:]}, offset=offset)

    send(first, 0, 1, 2)
    send(second, 0, 3)
    send(first, 0, 1, 2)
    send(first, 1, 2, 4)
    second.stream({CONSOLE: ["three"]})
    first.stream(complete=True)
    second.stream({SUMMARY: ['{"loss": 3}']})

    assert points(api, candidate, "loss") == [(0, 1), (1, 2), (2, 3), (3, 4)]
    assert (console(candidate), candidate.params.count()) == (["1", "2", "three", "4"], 2)
    told = wandb.run("state summaryMetrics")
    assert (told["state"], json.loads(told["summaryMetrics"])["loss"]) == ("finished", 4)


@pytest.mark.parametrize("file_first", [True, False])
def test_an_image_shows_under_its_key_whichever_comes_first(wandb, candidate, client, file_first):
    path = "media/images/sample_3_abc.png"
    if file_first:
        wandb.save(path, b"png")
        assert not candidate.media.exists()
    wandb.log({"sample": {"_type": "image-file", "path": path, "caption": "<b>"}}, first=3)
    if not file_first:
        assert "No images yet" in panel_response(client, "media", {"key": "sample"}, c=1).text
        assert command("verify")["problems"] == 0
        wandb.save(path, b"png")

    [cell] = panel_data(client, "media", {"key": "sample"}, c=1)["cells"]
    assert (cell["step"], cell["items"][0]["caption"], candidate.media.count()) == (3, "<b>", 1)


def test_text_stays_text_in_its_panel(wandb, candidate, client):
    wandb.log({"answer": "<script>alert(1)</script>"})

    assert "&lt;script&gt;alert(1)" in panel_response(client, "media", {"key": "answer"}, c=1).text


def test_a_table_is_shown_whole_with_its_images_once_its_artifact_is_here(wandb, candidate, client):
    logged = {"_type": "table-file", "path": "media/table/t.table.json"}
    wandb.log({"t": logged | {"artifact_path": "wandb-client-artifact://abc/t.table.json"}})
    wandb.save(logged["path"], b'{"columns": ["image"], "data": [["Image"]]}')
    assert panel_data(client, "table", {"key": "t"}, c=1)["rows"][0][0]["text"] == "Image"

    cell = {"_type": "image-file", "path": "media/images/a.png"}
    whole = json.dumps({"columns": ["image"], "data": [[cell], [cell]]}).encode()
    wandb.log_artifact("run-r1-t", {"t.table.json": whole, cell["path"]: b"png"}, type="run_table", clientID="abc")

    rows = panel_data(client, "table", {"key": "t"}, c=1)["rows"]
    assert (len(rows), "media/images/a.png" in rows[1][0]["image"], candidate.media.count()) == (2, True, 2)


def test_an_unknown_run_gets_a_final_error(wandb, candidate):
    assert "no run r2 in tuning" in refusal(wandb.try_stream(name="r2"), 404)
    assert ok(wandb.post("files/team/tuning/r1/file_stream", b"")) == {"exitcode": None, "limits": {}}
