"""What an import tells: each thing that it cannot bring, as it meets it, and counts at the end."""

import sqlite3
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

import psycopg
import yaml
from django.db import IntegrityError

from protocol.errors import Refusal, Unavailable, shorten

OUTCOMES = ("new", "updated", "unchanged")
# Those that are known to be here are not read, so they cannot be counted.
_ONLY_NEW = ("metric points", "images", "histograms", "texts", "sounds")


class Unreadable(Exception):
    """One thing of the source cannot be read. It is no OSError, which the storage would take for its own."""


class SourceUnavailable(Unavailable):
    """The source as a whole cannot be read, so the import stops."""


# Django wraps the errors of Shortlist's own database, so these two drivers' are the source's.
_READ_ERRORS = (Unreadable, Refusal, OSError, sqlite3.Error, psycopg.Error, yaml.YAMLError)
_SHAPE_ERRORS = (ValueError, TypeError, LookupError, AttributeError, OverflowError, RecursionError)


class Report:
    def __init__(self, say: Callable[[str], None], advance: Callable[[], object] = lambda: None) -> None:
        self._say, self._advance = say, advance
        self.counts: Counter[tuple[str, str]] = Counter()
        self.failures = 0
        self._noted: set[str] = set()

    def count(self, kind: str, outcome: str, amount: int = 1) -> None:
        self.counts[kind, outcome] += amount
        self._advance()

    def note(self, message: str) -> None:
        self._say(printable(message))

    def note_once(self, message: str) -> None:
        if message not in self._noted:
            self._noted.add(message)
            self.note(message)

    def fail(self, what: str, reason: str) -> None:
        self.failures += 1
        self.note(f"Not imported: {what}: {reason}")

    @contextmanager
    def guard(self, what: str) -> Iterator[None]:
        """Report whatever goes wrong with this one thing, and let the import go on."""
        try:
            yield
        except Unavailable:
            raise
        except IntegrityError:
            self.fail(what, "something else wrote it at the same moment. Run the import again.")
        except KeyError as error:
            self.fail(what, f"it has no {error}")
        except (*_READ_ERRORS, *_SHAPE_ERRORS) as error:
            self.fail(what, shorten(" ".join(str(error).split()), 600))

    def total(self, kind: str) -> int:
        return sum(self.counts[kind, outcome] for outcome in OUTCOMES)

    def summary(self, kinds: Iterable[str]) -> str:
        lines = []
        for kind in kinds:
            outcomes = OUTCOMES[:1] if kind in _ONLY_NEW else OUTCOMES
            lines.append(f"{kind}: {', '.join(f'{self.counts[kind, each]} {each}' for each in outcomes)}")
        return "\n".join([*lines, f"not imported: {self.failures}"])


def printable(message: str) -> str:
    """Escape what a terminal would act on, since messages hold the source's names."""
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in message)
