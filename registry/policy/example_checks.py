"""The check that compares a version's evaluation with the holder's, example by example."""

from protocol.errors import shorten
from registry.evidence.evaluations import Evaluated
from registry.policy.results import Finding, State, worst
from registry.policy.rules import ExamplesCheck
from registry.policy.wording import format_pair
from traces.evaluations.changes import Change
from tracking.leaderboard.metric_names import direction_from_name

_ROUNDING = 1e-9


def check_examples(check: ExamplesCheck, evaluations: list[Evaluated], version: int, holder: int | None) -> Finding:
    """Run the check on each dataset on which either version has the score."""
    relevant = [each for each in evaluations if check.dataset in ("", each.dataset) and check.key in each.scores]
    if not any(each.after and check.key in each.after.scores for each in relevant):
        reason = f"Version {version} has no finished evaluation with {check.label}."
        return State.CANNOT_SAY, f"{reason} A score that is only text or errors does not count."
    if holder is None:
        return State.PASSED, "There is no other holder to compare with."
    return worst(_on_dataset(check, each, version, holder) for each in relevant)


def _on_dataset(check: ExamplesCheck, evaluated: Evaluated, version: int, holder: int) -> Finding:
    where = f" on {shorten(evaluated.dataset)}" if evaluated.dataset else ""
    for run, number in ((evaluated.after, version), (evaluated.before, holder)):
        if run is None or check.key not in run.scores:
            return State.CANNOT_SAY, f"Version {number} has no finished evaluation with {check.key}{where}."
    result = evaluated.result
    change = next((each for each in result.scores if each.name == check.key), None) if result else None
    if result is None or result.unpaired or change is None or change.bounds is None:
        return State.CANNOT_SAY, f"The two evaluations{where} did not score the same examples."
    if (higher_is_better := _direction(check, change)) is None:
        return State.CANNOT_SAY, "Neither the check nor the score's name says whether higher or lower is better."
    sign = 1 if higher_is_better else -1
    worse = change.fell if sign > 0 else change.rose
    lowest, highest = sorted(sign * bound for bound in change.bounds)
    allowed = -check.margin - _ROUNDING * max(abs(change.before or 0), check.margin)
    new, old = format_pair(change.after or 0.0, change.before or 0.0, as_percent=change.is_rate)
    figures = f"Over {change.pairs:,} examples{where} it is {new}, and version {holder} has {old}; {worse:,} got worse."
    if highest < allowed or (check.regressions is not None and worse > check.regressions):
        return State.FAILED, figures
    missing = change.lost + change.gained
    may_be_too_many = check.regressions is not None and worse + missing > check.regressions
    if lowest < allowed or may_be_too_many or change.is_range_unknown:
        return State.CANNOT_SAY, f"{figures} But {missing:,} more have a value on one side only, and could change that."
    return State.PASSED, figures


def _direction(check: ExamplesCheck, change: Change) -> bool | None:
    """Return whether higher is better. A pass is, unless the name is such as `toxicity`, where it may be either."""
    if check.better:
        return check.better == "higher"
    named = direction_from_name(check.key)
    if change.is_rate:
        return None if named is False else True
    return named
