"""Keeps secrets out of the log. Django and gunicorn quote a failed request's address, and errors quote anything."""

import logging
import re

_REPLACEMENTS = [
    # Tokens, invitations and the signatures of addresses all travel in query strings.
    (re.compile(r"\?[^\s?=]*=\S*"), "?-"),
    # The ticket that opens a report's files.
    (re.compile(r"/report/[\w.-]+(?:(?::|%3[Aa])[\w-]+){2}"), "/report/-"),
    (re.compile(r"glpat-[\w-]+"), "glpat-"),
    # gunicorn goes on to quote the line that it could not parse, which may be any header.
    (re.compile(r"""(Invalid request from ip=\S*: [^:'"\n]*).*"""), r"\1"),
]


def redact(text: str) -> str:
    """Return the text without query strings, tickets and tokens."""
    for pattern, replacement in _REPLACEMENTS:
        text = pattern.sub(replacement, text)
    return text


class TextFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return redact(super().format(record))
