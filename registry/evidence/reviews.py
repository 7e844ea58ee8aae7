"""What a release request shows: the present while it waits, with what has changed, and its record once it is closed."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any

import msgspec

from protocol.errors import shorten
from registry import prompts, selectors
from registry.evidence.comparison import Evidence, Side, compare
from registry.models import EventKind, ReleaseRequest, RequestEvent, Status
from tracking.leaderboard.verdicts import FAILED_STATUSES


@dataclass(frozen=True)
class Shown:
    evidence: Evidence | None
    """None for a request that was closed before such records were kept."""
    record: RequestEvent | None
    """The event that stored the evidence, if the request is closed."""
    changes: list[str]
    """What had changed by then since the request was made, a sentence each."""


def shown(request: ReleaseRequest) -> Shown:
    """Return the request's evidence. A closed one has what its reviewer saw or, with no review, what was asked on."""
    records = request.events.filter(evidence__isnull=False)
    # An approval that was not the last decided nothing.
    is_undecided = request.status in (Status.WITHDRAWN, Status.OUTDATED)
    if request.status == Status.PENDING:
        evidence, record = present(request), None
    elif record := records.first() if is_undecided else records.last():
        evidence = stored(record)
    else:
        return Shown(None, None, [])
    return Shown(evidence, record, changes_since_asking(request, evidence))


def present(request: ReleaseRequest) -> Evidence:
    """Return the evidence about the request's two versions as it is now."""
    before, after = (selectors.find_version(request.model, number) for number in request.compared_versions)
    return compare(before, after)


def stored(event: RequestEvent) -> Evidence:
    return msgspec.convert(event.evidence, Evidence)


def to_json(evidence: Evidence) -> Any:
    """Return the evidence as plain values, in the form that events store and the API sends."""
    return msgspec.to_builtins(evidence)


def changes_since_asking(request: ReleaseRequest, evidence: Evidence) -> list[str]:
    """Say how the evidence differs from that which the request was made on."""
    asking = request.events.filter(kind=EventKind.ASKED, evidence__isnull=False).first()
    return changes(stored(asking), evidence) if asking else []


def changes(earlier: Evidence, later: Evidence) -> list[str]:
    """Say how the figures, data, params, tags and digests differ. A run that has merely finished is no news."""
    found = []
    for was, now in ((earlier.before, later.before), (earlier.after, later.after)):
        if was and now:
            old, new = _facts(was), _facts(now)
            found += [
                f"Version {now.version}: {_change(name, old.get(name), new.get(name))}."
                for name in sorted(old | new)
                if old.get(name) != new.get(name)
            ]
    old, new = (_evaluation_facts(each) for each in (earlier, later))
    changed = (name for name in sorted(old | new) if old.get(name) != new.get(name))
    return found + [f"Evaluations: {_change(name, old.get(name), new.get(name))}." for name in changed]


def _change(name: str, old: str | None, new: str | None) -> str:
    if old is None:
        return f"{name} is new, {shorten(new, 100)}"
    if new is None:
        return f"{name} is gone, and was {shorten(old, 100)}"
    return f"{name} was {shorten(old, 100)}, and is now {shorten(new, 100)}"


def _facts(side: Side) -> dict[str, str]:
    facts = {"the digest": side.digest}
    for figure in side.figures.metrics:
        failure = f" from a {figure.run_status.lower()} run" if figure.run_status in FAILED_STATUSES else ""
        # PostgreSQL's JSON stores -0.0 as 0.0, which must not look like a change.
        facts[f"the metric {figure.label}"] = f"{figure.value or 0.0}{failure}"
    for used in side.figures.datasets:
        facts[f"the dataset {used.name} ({used.digest})"] = f"used for {used.context}" if used.context else "an input"
    facts |= {f"the param {key}": f"“{value}”" for key, value in side.params.items()}
    for key, value in side.tags.items():
        facts[f"the {prompts.SETTINGS[key].lower()}" if key in prompts.SETTINGS else f"the tag {key}"] = f"“{value}”"
    return facts


def _evaluation_facts(evidence: Evidence) -> dict[str, str]:
    facts: defaultdict[str, list[str]] = defaultdict(list)
    # What the holder alone is evaluated on, such as each day's traffic, says nothing about the new version.
    for each in (each for each in evidence.evaluations if each.after):
        where = f" on {each.dataset}" if each.dataset else ""
        for side, run in ((evidence.before, each.before), (evidence.after, each.after)):
            if side and run:
                facts[f"that of version {side.version}{where}"].append(f"candidate {run.iid}")
        for score in each.result.scores if each.result else ():
            means = " to ".join(
                "none" if mean is None else f"{mean or 0.0:.10g}" for mean in (score.before, score.after)
            )
            fact = f"{means}, with {score.fell} of {score.pairs} examples lower"
            facts[f"the score {score.name}{where}"].append(fact)
    return {name: " and ".join(dict.fromkeys(own)) for name, own in facts.items()}
