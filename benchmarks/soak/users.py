"""What the soak's users share. The clients' environments import it, so it needs only the standard library."""

import json
import random
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

STOP_FILE, REPORT_FILE = "stop", "report.json"
KEYS = [f"layer{n}/norm" for n in range(19)] + ["loss"]
STEPS, STEP_SECONDS = 40, 0.5
# The largest goes to S3 in parts.
_FILE_SIZES = [100, 20_000, 300_000, 20_000, 1_500_000, 100, 9_000_000]


def values(run: int, step: int) -> dict[str, float]:
    chance = random.Random(f"{run} {step}")
    return {key: chance.random() for key in KEYS}


def content(name: str, run: int) -> bytes:
    return random.Random(f"{name} {run}").randbytes(_FILE_SIZES[run % len(_FILE_SIZES)])


def paced_steps() -> Iterator[int]:
    """Yield a run's steps at a fixed pace. A step that is late does not hurry the next."""
    for step in range(STEPS):
        due = time.monotonic() + STEP_SECONDS
        yield step
        time.sleep(max(0, due - time.monotonic()))


@dataclass
class Report:
    """What one user saw."""

    counts: Counter[str] = field(default_factory=Counter)
    failures: list[tuple[float, float, str]] = field(default_factory=list)
    """The start, end and error of each call that failed. Only a kill at that time excuses one."""
    wrong: list[str] = field(default_factory=list)
    """What was acknowledged, and did not read back. Nothing excuses that."""
    events: list[tuple[str, str]] = field(default_factory=list)
    """The entity and version of each event that the webhook must get."""

    @contextmanager
    def attempt(self, what: str) -> Iterator[None]:
        """Note an error in the block as a failure, and go on after it."""
        started = time.time()
        try:
            yield
        except Exception as error:
            self.failures.append((started, time.time(), f"{what}: {error!r:.400}"))

    def check(self, kind: str, where: str, is_right: bool, count: int = 1) -> None:
        self.counts[f"{kind} read back"] += count
        if not is_right:
            self.wrong.append(f"{kind} of {where}")

    def save(self) -> None:
        Path(REPORT_FILE).write_text(json.dumps(vars(self)))
