"""Makes all that `serve` says one JSON object a line: records, printed text, and exceptions that nobody caught."""

import fcntl
import io
import logging
import os
import re
import sys
import tempfile
import threading
from datetime import UTC, datetime
from types import TracebackType
from typing import Any

from django.core.exceptions import ImproperlyConfigured
from pythonjsonlogger.json import JsonFormatter

from config.logs import context
from config.logs.redaction import redact

_STDERR = 2
# How Python, argparse and the commands begin to report an error.
_ERROR = re.compile(r"\w*Error:|Traceback|.*: error: ")


class Formatter(JsonFormatter):
    def add_fields(self, data: dict[str, Any], record: logging.LogRecord, message: dict[str, Any]) -> None:
        """Choose the fields. The default takes all that a record has, and Django's have the request's address."""
        data.update(
            time=datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z"),
            level=record.levelname,
            logger=record.name,
            pid=record.process,
            message=redact(record.getMessage()),
        )
        if request_id := context.request_id.get():
            data["request_id"] = request_id
        if traceback := message.get("exc_info"):
            data["exception"] = redact(traceback)
        data.update(getattr(record, "fields", {}))


class Handler(logging.Handler):
    """Writes whole lines. A pipe would mix those of two workers, if one is as long as a traceback."""

    def __init__(self) -> None:
        super().__init__()
        self.setFormatter(Formatter())
        try:
            self._lock_file = tempfile.TemporaryFile()  # noqa: SIM115
        except OSError as error:
            raise ImproperlyConfigured(f"The JSON log needs a folder for temporary files: {error}") from None

    def emit(self, record: logging.LogRecord) -> None:
        try:
            line = f"{self.format(record)}\n".encode()
        except Exception:
            self.handleError(record)
            return
        # Unlike flock's, this lock is not shared with forks.
        fcntl.lockf(self._lock_file, fcntl.LOCK_EX)
        try:
            while line:
                line = line[os.write(_STDERR, line) :]
        except OSError:
            pass  # The log is full or closed, so there is nowhere to say so.
        finally:
            fcntl.lockf(self._lock_file, fcntl.LOCK_UN)


class _Unfinished(threading.local):
    text = ""


class PrintedText(io.TextIOBase):
    """Stands in for standard output and error, and logs what is printed."""

    def __init__(self, handler: Handler) -> None:
        self._handler = handler
        self._unfinished = _Unfinished()

    def write(self, text: str) -> int:
        self._unfinished.text += text
        if text.endswith("\n"):
            self.flush()
        return len(text)

    def flush(self) -> None:
        text, self._unfinished.text = self._unfinished.text.strip(), ""
        if text:
            level = logging.ERROR if _ERROR.match(text) else logging.WARNING if "Warning:" in text else logging.INFO
            self._handler.handle(logging.LogRecord("shortlist", level, "", 0, text, None, None))


def capture_output() -> Handler:
    """Log what is printed and what is not caught. It needs no settings, so that their faults are JSON too."""
    handler = Handler()

    def log_uncaught(kind: type[BaseException], error: BaseException | None, traceback: TracebackType | None) -> None:
        info = (kind, error or kind(), traceback)
        handler.handle(logging.LogRecord("shortlist", logging.ERROR, "", 0, "An exception was not caught", None, info))

    sys.stdout = sys.stderr = PrintedText(handler)
    sys.excepthook = log_uncaught
    threading.excepthook = lambda failure: log_uncaught(failure.exc_type, failure.exc_value, failure.exc_traceback)
    sys.unraisablehook = lambda failure: log_uncaught(failure.exc_type, failure.exc_value, failure.exc_traceback)
    return handler
