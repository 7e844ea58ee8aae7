"""Two versions side by side, with a verdict for each metric, in a form that can be stored as it was shown."""

import hashlib
from collections import defaultdict
from collections.abc import Iterator

import msgspec
from msgspec import Struct

from registry import prompts
from registry.evidence.evaluation_runs import evaluations_of
from registry.evidence.evaluations import Evaluated, compare_evaluations
from registry.evidence.figures import Figure, Figures, figures_of, params_of
from registry.models import Version
from tracking.leaderboard.directions import Directions
from tracking.leaderboard.metric_names import sort_by_relevance
from tracking.leaderboard.objectives import directions_of
from tracking.leaderboard.verdicts import Outcome, Reason, Score, judge

UNFINISHED = "a candidate has not finished"
UNCLEAR_DATA = "a value was logged more than once, without saying for which dataset"
OTHER_EXAMPLES = "the two evaluations did not score the same examples"
DISPUTED = "the Objective menus of their experiments and of the model's Candidates tab disagree on which way is better"


class Side(Struct, frozen=True):
    """One version, as it is at one moment."""

    version: int
    digest: str
    description: str
    run_id: str
    tags: dict[str, str]
    params: dict[str, str]
    figures: Figures


class Row(Struct, frozen=True):
    """One metric of both versions. The verdict is about the one after."""

    key: str
    before: Figure | None
    after: Figure | None
    verdict: Outcome
    reason: str = ""
    """Why there is no verdict."""


class Evidence(Struct, frozen=True):
    """All that can change among what a reviewer is shown. Reviews store it, so a new field needs a default."""

    before: Side | None
    after: Side | None
    metrics: list[Row]
    evaluations: list[Evaluated] = []

    @property
    def id(self) -> str:
        """A name for exactly this content."""
        return hashlib.sha256(msgspec.json.encode(self, order="sorted")).hexdigest()[:32]


def compare(before: Version | None, after: Version | None) -> Evidence:
    """Return what is known now about two versions of a model or a prompt. Either may be missing."""
    versions = [each for each in (before, after) if each]
    if not versions:
        return Evidence(None, None, [])
    figures = [Figures() for _ in versions] if versions[0].model.is_prompt else figures_of(versions)
    sides = {each: _side(each, own) for each, own in zip(versions, figures, strict=True)}
    old, new = (sides[each] if each else None for each in (before, after))
    runs = (evaluations_of(each, sides[each].figures) if each else [] for each in (before, after))
    evaluations = compare_evaluations(next(runs), next(runs), versions[0])
    owners = [owner for each in versions if (owner := each.candidate or each.logged_model)]
    directions = directions_of([*(owner.experiment for owner in owners), versions[0].model.default_experiment])
    pairs = _pairs(*(side.figures.metrics if side else [] for side in (old, new)))
    rows = [_row(key, was, now, directions) for key, was, now in pairs]
    return Evidence(old, new, [_on_same_examples(row, evaluations) for row in rows], evaluations)


def _side(version: Version, figures: Figures) -> Side:
    tags = dict(version.tags.values_list("key", "value"))
    if version.model.is_prompt:
        # Clients add tags of their own whenever they load a prompt.
        shown = {*prompts.FIXED_TAGS, *prompts.SETTINGS}
        tags = {key: value for key, value in tags.items() if key in shown or prompts.is_users_tag(key)}
    return Side(version.number, version.digest, version.description, version.run_id, tags, params_of(version), figures)


def _pairs(before: list[Figure], after: list[Figure]) -> Iterator[tuple[str, Figure | None, Figure | None]]:
    """Pair the figures of each metric that are on the same data. If one is left on each side, those are a pair too."""
    by_key: dict[str, tuple[list[Figure], list[Figure]]] = defaultdict(lambda: ([], []))
    for side, figures in enumerate((before, after)):
        for figure in figures:
            by_key[figure.key][side].append(figure)
    for key in sort_by_relevance(by_key):
        old, new = by_key[key]
        for figure in [*new]:
            if match := next((each for each in old if each.data == figure.data), None):
                old.remove(match)
                new.remove(figure)
                yield key, match, figure
        if len(old) == len(new) == 1:
            yield key, old[0], new[0]
        else:
            yield from ((key, figure, None) for figure in old)
            yield from ((key, None, figure) for figure in new)


def _row(key: str, before: Figure | None, after: Figure | None, directions: Directions) -> Row:
    verdict = judge(_score(after), _score(before), directions.higher_is_better(key))
    if verdict.reason == Reason.NO_DIRECTION and directions.is_disputed(key):
        return Row(key, before, after, Outcome.CANNOT_SAY, DISPUTED)
    if verdict.is_provisional:
        # A release is decided once, so it gets no verdict that may yet change.
        return Row(key, before, after, Outcome.CANNOT_SAY, UNFINISHED)
    if verdict.outcome != Outcome.CANNOT_SAY and any(each and each.is_data_unclear for each in (before, after)):
        return Row(key, before, after, Outcome.CANNOT_SAY, UNCLEAR_DATA)
    return Row(key, before, after, verdict.outcome, str(verdict.reason or ""))


def _on_same_examples(row: Row, evaluations: list[Evaluated]) -> Row:
    """Take back a verdict on two evaluations of other examples. MLflow's digest of a list ignores the inputs in it."""
    runs = [figure and figure.run_id for figure in (row.before, row.after)]
    for each in evaluations:
        is_about_row = [run and run.run_id for run in (each.before, each.after)] == runs
        if is_about_row and each.result and each.result.unpaired and row.reason != Reason.UNLIKE_DATA:
            return Row(row.key, row.before, row.after, Outcome.CANNOT_SAY, OTHER_EXAMPLES)
    return row


def _score(figure: Figure | None) -> Score:
    if figure is None:
        return Score(None)
    # As one item: with only some datasets in common, nothing says that both values were measured on those.
    return Score(figure.number, figure.run_status, frozenset([figure.data] if figure.data else []))
