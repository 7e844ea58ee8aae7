"""Reads the README and the manual."""

import re

from tests.support.processes import ROOT

PAGES = {path.name: path for path in [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]}


def text(name, heading=None):
    """A page, or its section under this second-level heading."""
    whole = PAGES[name].read_text()
    return whole.split(f"\n## {heading}\n")[1].split("\n## ")[0] if heading else whole


def examples(language, name, heading=None):
    return re.findall(rf"^```{language}\n(.*?)^```", text(name, heading), re.DOTALL | re.MULTILINE)


def rows(name, heading=None):
    """The cells of each table's rows, each with the cells of its table's header."""
    for table in re.findall(r"(?:^\|.*\n)+", text(name, heading), re.MULTILINE):
        header, _, *body = (
            [cell.strip() for cell in re.split(r"(?<!\\)\|", line)[1:-1]] for line in table.splitlines()
        )
        yield from ((header, row) for row in body)


def code_in(markdown):
    return re.findall(r"`([^`\n]+)`", markdown)
