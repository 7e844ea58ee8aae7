"""The log has no secrets in either format, and as JSON each of its lines is one object."""

import json
import os
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest
import requests

from config.logs.redaction import redact
from tests.support.docs import examples
from tests.support.processes import ROOT, clean_environment, wait_until, workers
from tests.support.sockets import connect, head, status

pytestmark = pytest.mark.once

JSON = {"SHORTLIST_LOG_FORMAT": "json"}


def lines_of(log):
    lines = [json.loads(line) for line in log.splitlines()]
    assert all({"time", "level", "logger", "pid", "message"} <= line.keys() for line in lines)
    return lines


def run_captured(code):
    """Run Python code with its output captured as `serve` does, and return the lines."""
    start = "from config.logs.json_log import capture_output; capture_output()\n"
    command = [sys.executable, "-c", start + code]
    result = subprocess.run(command, env=clean_environment(), cwd=ROOT, capture_output=True, text=True)
    assert result.stdout == ""
    return lines_of(result.stderr)


@pytest.mark.parametrize(
    ("line", "shown"),
    [
        ("Error handling request PUT /a/b?x&signature=s.e:c more", "Error handling request PUT /a/b?- more"),
        (
            "Forbidden: /p/-/ml/candidates/1/report/e30:1a:s-_c/a.html",
            "Forbidden: /p/-/ml/candidates/1/report/-/a.html",
        ),
        ("KeyError: 'glpat-a_b-C'", "KeyError: 'glpat-'"),
        (
            "Invalid request from ip=::1: Invalid HTTP Header: 'Cookie x'",
            "Invalid request from ip=::1: Invalid HTTP Header",
        ),
        ("Is the server running? Port=5432", "Is the server running? Port=5432"),
    ],
)
def test_secrets_are_cut_out_of_a_line(line, shown):
    assert redact(line) == shown


@pytest.mark.parametrize("log_format", ["text", "json"])
def test_a_server_logs_its_faults_without_their_secrets(make_instance, log_format):
    instance = make_instance(empty=True, SHORTLIST_LOG_FORMAT=log_format).start()
    project = instance.new_project()
    report = f"/{project.path}/-/ml/candidates/1/report/hunter2:hunter2:hunter2"
    for request in (
        head("GET", "/a b?signature=x hunter2"),
        head("GET", "/health", "Authorization Bearer hunter2"),
        head("GET", f"{report}/a.html?token=hunter2"),
        head("POST", report, "Content-Length: 0"),
        head("GET", f"/{project.token}/%ff%0a%22"),
    ):
        with connect(instance, request) as client:
            assert status(client) in (301, 302, 400, 403, 404)
    with closing(sqlite3.connect(instance.data_dir / "shortlist.sqlite3")) as database, database:
        database.execute("UPDATE projects_project SET visibility = 'public', created_at = '2026-13-45 00:00:00'")
    failed = requests.get(f"{instance.url}/{project.path}?private_token=hunter2")
    os.kill(workers(instance).pop(), signal.SIGKILL)
    wait_until(lambda: "SIGKILL" in instance.log, "gunicorn's line")
    instance.process.terminate()
    instance.process.wait(60)

    assert (failed.status_code, "Traceback" in instance.log, instance.log.count("Invalid request")) == (500, True, 2)
    assert [secret for secret in ("hunter2", project.token) if secret in instance.log] == []
    if log_format == "json":
        lines = lines_of(instance.log)
        error, request = (line for line in lines if line.get("request_id") == failed.headers["X-Request-ID"])
        assert (error["level"], error["exception"][:9]) == ("ERROR", "Traceback")
        assert (request["path"], request["route"], request["status"]) == (f"/{project.path}", "/<project>", 500)
        assert list(request) == list(json.loads(*examples("json", "monitoring.md")))
        assert {line["logger"] for line in lines if "SIGKILL" in line["message"]} == {"gunicorn.error"}


@pytest.mark.parametrize(
    ("arguments", "environment", "cause"),
    [
        (["--workers", "0"], {}, "--workers must be at least 1"),
        (["--port", "x"], {}, "invalid int value"),
        ([], {"SHORTLIST_METRICS_TOKEN": "hunter2 é"}, "SHORTLIST_METRICS_TOKEN must be ASCII"),
    ],
)
def test_a_start_that_fails_says_why_in_json(make_instance, arguments, environment, cause):
    result = make_instance(empty=True, **JSON, **environment).run("serve", *arguments, check=False)

    last = lines_of(result.stderr)[-1]
    assert (result.returncode > 0, last["level"], cause in last["message"]) == (True, "ERROR", True)
    assert "hunter2" not in result.stderr


def test_other_commands_print_text_and_an_unknown_format_is_refused(make_instance):
    refused = make_instance(empty=True, SHORTLIST_LOG_FORMAT="xml").run("serve", check=False)

    assert refused.stderr == "Error: SHORTLIST_LOG_FORMAT must be text or json, not 'xml'.\n"
    assert make_instance(**JSON).run("create_project", "a").stdout.strip().isdecimal()
    assert make_instance(**JSON).run("serve", "--help").stdout.startswith("usage:")


@pytest.mark.slow
def test_what_is_printed_or_not_caught_becomes_one_line_each():
    printed, warned, in_thread, uncaught = run_captured(
        "import threading, warnings\n"
        "print('two', 'lines\\n\\udc80\\u2028.')\n"
        "warnings.warn('old')\n"
        "(thread := threading.Thread(target=lambda: 1 / 0)).start(); thread.join()\n"
        "raise ValueError('glpat-' + 'hunter2')"
    )

    assert (printed["level"], printed["message"]) == ("INFO", "two lines\n\udc80\u2028.")
    assert warned["level"] == "WARNING"
    assert in_thread["exception"].endswith("division by zero")
    assert uncaught["exception"].endswith("ValueError: glpat-")


@pytest.mark.slow
def test_long_lines_of_several_processes_stay_whole_in_a_pipe():
    lines = run_captured("import os\nos.fork(); os.fork()\nfor _ in range(20): print('x' * 200_000)")

    assert [len(line["message"]) for line in lines] == [200_000] * 80


def test_a_log_that_cannot_be_written_fails_no_request(api, monkeypatch, caplog):
    caplog.set_level("INFO", "shortlist.requests")
    with Path(os.devnull).open() as unwritable:
        monkeypatch.setattr(sys, "stderr", unwritable)
        assert api.run(api.new_run())["info"]["status"] == "RUNNING"
