"""Runs a policy's checks on the version that a request would release. A check that cannot know does not pass."""

from projects.models import Action, Role, Subject, Token
from protocol.errors import shorten
from registry import history, selectors
from registry.evidence.comparison import OTHER_EXAMPLES, UNCLEAR_DATA, Evidence, Row, Side, compare
from registry.evidence.figures import Figure
from registry.models import Kind, ReleaseRequest
from registry.policy.example_checks import check_examples
from registry.policy.results import Finding, Result, State, worst
from registry.policy.reviewers import current_actor
from registry.policy.rules import Check, ExamplesCheck, MetricCheck, NoWorseCheck, Policy, TagCheck, ThresholdCheck
from registry.policy.wording import format_beside, format_pair
from tracking.leaderboard.metric_names import direction_from_name
from tracking.leaderboard.verdicts import Outcome, Score, flaw, judge


def run_checks(request: ReleaseRequest, evidence: Evidence) -> list[Result]:
    """Return the result of each check. To remove an alias or to leave a stage releases no version, and has none."""
    policy = request.policy_by_name.get(request.name)
    if policy is None or evidence.after is None:
        return []
    side = evidence.after
    needs_holder = any(isinstance(check, NoWorseCheck | ExamplesCheck) for check in policy.checks)
    against = _with_last_holder(request, evidence, side) if needs_holder else evidence
    return [Result(str(check), *_run(check, request, side, against)) for check in policy.checks]


def _run(check: Check, request: ReleaseRequest, side: Side, against: Evidence | str) -> Finding:
    """Run one check. `against` is the comparison with the holder, or why there is none."""
    if isinstance(check, TagCheck):
        return _tag(check, request, side)
    if isinstance(check, ExamplesCheck):
        if isinstance(against, str):
            return State.CANNOT_SAY, against
        holder = against.before.version if against.before else None
        return check_examples(check, against.evaluations, side.version, holder)
    if not (figures := _figures(check, side)):
        return State.CANNOT_SAY, _why_missing(check, side)
    if isinstance(check, ThresholdCheck):
        return worst(_threshold(check, side, figure) for figure in figures)
    return _no_worse(check, request, side, against)


def _tag(check: TagCheck, request: ReleaseRequest, side: Side) -> Finding:
    if (value := side.tags.get(check.key)) is None:
        return State.CANNOT_SAY, f"Version {side.version} has no such tag."
    if value != check.value:
        return State.FAILED, f"It is “{shorten(value, 100)}”."
    settings = history.entries(request.model).filter(action=Action.VERSION_TAG_SET, version=side.version, key=check.key)
    entry = settings.first()
    origin = f"{entry.author} set it" if entry else "It came with the version"
    if not check.token:
        return State.PASSED, f"{origin}."
    again = "Remove the tag, and let the token set it."
    if entry is None or not (token := request.project.tokens.filter(pk=entry.token_id or 0, name=check.token).first()):
        return State.FAILED, f"{origin}, not that token. {again}"
    # Anyone who makes a token of that name can pass the check, which is as good as removing it.
    if token.created_by and _is_newer(token, check, request):
        origin += f", with a token that {token.created_by} made after this check was set"
        maker = current_actor(request.project, token.created_by_id)
        if request.policy_by_name[request.name].role == Role.OWNER and not (maker and maker.role == Role.OWNER):
            return State.FAILED, f"{origin}. Under this policy, only an owner's new token counts."
    if entry.details.get("digest", "") != side.digest:
        return State.CANNOT_SAY, f"{origin} before the version was locked, so perhaps for other files. {again}"
    return State.PASSED, f"{origin}."


def _is_newer(token: Token, check: TagCheck, request: ReleaseRequest) -> bool:
    """Say whether the token was made after the check last came into the policy."""
    settings = history.entries(request.model).filter(action=Action.POLICY_SET, key=request.name)
    added = (each for each in settings if check not in Policy.from_json(each.details["previous"]).checks)
    entry = next((each for each in added if check in Policy.from_json(each.details["policy"]).checks), None)
    later = request.project.changes.filter(pk__gt=entry.pk if entry else 0, action=Action.TOKEN_CREATED)
    return later.filter(subject_type=Subject.TOKEN, subject_id=token.pk).exists()


def _threshold(check: ThresholdCheck, side: Side, figure: Figure) -> Finding:
    if doubt := _doubt(side, figure):
        return State.CANNOT_SAY, doubt
    value = format_beside(figure.number, [each for each in (check.at_least, check.at_most) if each is not None])
    return State.PASSED if check.allows(figure.number) else State.FAILED, f"It is {value}{_on_data(figure)}."


def _no_worse(check: NoWorseCheck, request: ReleaseRequest, side: Side, against: Evidence | str) -> Finding:
    new = _figures(check, side)
    if doubt := next(filter(None, (_doubt(side, figure) for figure in new)), ""):
        return State.CANNOT_SAY, doubt
    if isinstance(against, str):
        return State.CANNOT_SAY, against
    if (before := against.before) is None:
        return State.PASSED, f"There is no other holder of {request.label} to compare with."
    if not (old := _figures(check, before)):
        return State.CANNOT_SAY, _why_missing(check, before)
    findings = [_against_holder(check, figure, before, against.metrics) for figure in new]
    # Or it could pass on the easiest of the holder's datasets alone.
    if skipped := ", ".join(sorted(_dataset_names(old) - _dataset_names(new))):
        findings.append((State.CANNOT_SAY, f"Only version {before.version} was scored on {shorten(skipped)}."))
    return worst(findings)


def _against_holder(check: NoWorseCheck, figure: Figure, holder: Side, rows: list[Row]) -> Finding:
    if not figure.data:
        return State.CANNOT_SAY, "The value names no dataset, so nothing says that the data is the same."
    if (old := next((each for each in _figures(check, holder) if each.data == figure.data), None)) is None:
        return State.CANNOT_SAY, f"Version {holder.version} was not scored on {_data(figure)}."
    if doubt := _doubt(holder, old):
        return State.CANNOT_SAY, doubt
    higher_is_better = check.better == "higher" if check.better else direction_from_name(check.key)
    outcome = judge(Score(figure.number), Score(old.number), higher_is_better).outcome
    shown = next((row for row in rows if (row.before, row.after) == (old, figure)), None)
    if shown and shown.reason == OTHER_EXAMPLES:
        return State.CANNOT_SAY, f"The datasets have one digest, but {OTHER_EXAMPLES}."
    if outcome == Outcome.CANNOT_SAY:
        return State.CANNOT_SAY, "Neither the check nor the metric's name says whether higher or lower is better."
    if not check.better and not (shown and shown.verdict == outcome):
        return State.CANNOT_SAY, "The metric's name and its experiments disagree on which way is better."
    state = State.FAILED if outcome == Outcome.WORSE else State.PASSED
    now, was = format_pair(figure.number, old.number)
    return state, f"It is {now}{_on_data(figure)}, and version {holder.version} has {was}."


def _with_last_holder(request: ReleaseRequest, evidence: Evidence, side: Side) -> Evidence | str:
    """Return the comparison with the holder or else the last one, or why there is none.

    Otherwise a worse version could pass by first removing the holder.
    """
    if evidence.before is not None or (last := _last_holder(request)) in (None, side.version):
        return evidence
    if (holder := selectors.find_version(request.model, last)) is None:
        return f"Version {last}, which last had {request.label}, was deleted."
    return compare(holder, selectors.find_version(request.model, side.version))


def _last_holder(request: ReleaseRequest) -> int | None:
    action = Action.ALIAS_SET if request.kind == Kind.ALIAS else Action.STAGE_SET
    given = history.entries(request.model).filter(action=action, key=request.name)
    return given.values_list("version", flat=True).first()


def _figures(check: MetricCheck, side: Side) -> list[Figure]:
    found = [each for each in side.figures.metrics if each.key == check.key]
    return [each for each in found if not check.dataset or _dataset_names([each]) == {check.dataset}]


def _dataset_names(figures: list[Figure]) -> set[str]:
    return {data.name for figure in figures for data in figure.data}


def _why_missing(check: MetricCheck, side: Side) -> str:
    if check.key in side.figures.left_out:
        return f"The run's {check.key} may not be that of version {side.version}: {side.figures.why_left_out}."
    return f"Version {side.version} has no value of {check.label}."


def _doubt(side: Side, figure: Figure) -> str:
    """Return why nothing can be decided on the figure, if so."""
    reason = flaw(figure.number, figure.run_status) or ""
    if not reason and not figure.is_finished:
        reason = "the candidate that logged it has not finished"
    if not reason and figure.is_data_unclear:
        reason = UNCLEAR_DATA
    value = figure.value if isinstance(figure.value, str) else format_beside(figure.value)
    return f"Version {side.version} has {value}{_on_data(figure)}, but {reason}." if reason else ""


def _on_data(figure: Figure) -> str:
    return f" on {_data(figure)}" if figure.data else ""


def _data(figure: Figure) -> str:
    return shorten(" and ".join(map(str, figure.data)))
