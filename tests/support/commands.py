"""Runs the maintenance commands, and reads the counts that they end with."""

import gzip
import json
import re
import signal
import sys
from io import StringIO

from django.core.management import call_command


def counts_in(printed):
    """Return the lines of the form `name: number` as a dict."""
    return {name: int(count) for name, count in re.findall(r"^([a-z ]+): (\d+)$", printed, re.MULTILINE)}


def command(*arguments):
    """Run a management command in this process, and return the counts that it printed."""
    call_command(*map(str, arguments), stdout=(printed := StringIO()))
    return counts_in(printed.getvalue())


def assert_verify_passes(instance):
    result = instance.run("verify", check=False)
    assert (result.returncode, counts_in(result.stdout).get("problems")) == (0, 0), result.stdout + result.stderr


def assert_fails(result, words):
    assert result.returncode == 1, result.stdout + result.stderr
    assert words in result.stderr, result.stderr
    assert "Traceback" not in result.stderr, result.stderr


def run_until_killed(instance, *arguments, at, call):
    """Run a command, and send it SIGKILL just as it makes its `call`th call of the function `at`."""
    code = f"""
import itertools, os, pkgutil, sys, unittest.mock
import django
from config import cli
os.environ["DJANGO_SETTINGS_MODULE"] = "config.settings"
django.setup()
real, calls = pkgutil.resolve_name({at!r}), itertools.count(1)
def deadly(*args, **kwargs):
    if next(calls) == {call}:
        os.kill(os.getpid(), 9)
    return real(*args, **kwargs)
with unittest.mock.patch({at!r}, deadly):
    cli.run("shortlist", sys.argv[1:])
"""
    program, instance.program = instance.program, [sys.executable, "-c", code]
    result = instance.run(*arguments, check=False)
    instance.program = program
    assert result.returncode == -signal.SIGKILL, result.stderr


def rows_of(backup, table):
    """With JSON columns parsed, since PostgreSQL reorders their keys."""
    with gzip.open(backup / f"tables/{table}.jsonl.gz") as lines:
        return [[json.loads(cell) if str(cell)[:2] == '{"' else cell for cell in json.loads(line)] for line in lines]
