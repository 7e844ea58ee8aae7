"""What can be checked without a Docker engine."""

import tomllib

import pytest

from tests.support.processes import ROOT


@pytest.mark.once
def test_the_build_context_is_what_the_wheel_needs_and_no_more():
    wheel = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["hatch"]["build"]["targets"]["wheel"]
    needed = {
        *wheel["only-include"],
        *wheel["force-include"],
        "LICENSE",
        "README.md",
        "constraints.txt",
        "pyproject.toml",
    }
    rules = [line for line in (ROOT / ".dockerignore").read_text().splitlines() if not line.startswith("#")]

    assert rules[0] == "*"
    assert {rule[1:] for rule in rules if rule.startswith("!")} == needed
