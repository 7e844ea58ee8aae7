"""The candidates that panels draw: the first rows of an experiment's view, or some that were chosen."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

from django.http import QueryDict
from django.utils.encoding import escape_uri_path

from database.fields import parse_id
from packages_app.models import PackageFile
from projects.actors import Actor
from protocol.errors import InvalidParameter, NotFound, shorten
from tracking import selectors
from tracking.leaderboard.definitions import Definitions
from tracking.leaderboard.objectives import directions_of, goals_for
from tracking.models import Candidate, Experiment
from tracking.views.board import Board
from tracking.views.cells import colour_of, shorten_apart
from tracking.workspace.view import View

MAX_SELECTED = 50
MAX_CANDIDATES = 200
MAX_DOTS = 1000
LABEL_WIDTH = 50
# These tell lines of one colour apart.
DASHES = ("", "6 3", "2 2", "9 3 2 3", "12 5")


@dataclass(frozen=True, slots=True)
class Line:
    """One candidate, or a group that is drawn as its mean within a band."""

    label: str
    members: Sequence[Candidate]
    dash: str = ""

    @property
    def id(self) -> int:
        return min(each.iid for each in self.members)

    @property
    def colour(self) -> int:
        return colour_of(self.id)

    def __str__(self) -> str:
        """Spell it for `?line=`, which spares each panel the ranking."""
        return f"{','.join(str(each.iid) for each in self.members)}:{self.label}"


class Source:
    def __init__(self, actor: Actor, view: View, experiment: Experiment, chosen: Sequence[Candidate] = ()) -> None:
        self.actor, self.view, self.experiment, self.chosen = actor, view, experiment, chosen

    @classmethod
    def of(cls, actor: Actor, view: View, chosen: Sequence[Candidate]) -> Self:
        """Show the chosen candidates, whatever filter or groups the view has."""
        return cls(actor, replace(view, filter="", group="", within="", page=""), chosen[0].experiment, chosen)

    @classmethod
    def parse(cls, actor: Actor, query: QueryDict) -> Self:
        """Read what `pairs` writes, and the lines if they are given."""
        view = View.parse(query)
        if "c" in query:
            return cls.of(actor, view, selected(query, actor))
        source = cls(actor, view, selectors.get_experiment(actor.project, query.get("experiment", "")))
        if given := [each.partition(":") for each in query.getlist("line")]:
            lines = [(label[:200], list(map(parse_id, iids.split(",")))) for iids, _, label in given]
            if len(every := [iid for _, iids in lines for iid in iids]) > MAX_CANDIDATES:
                raise InvalidParameter(f"A chart holds at most {MAX_CANDIDATES} candidates.")
            # A frozen panel is purged with the experiments that it names, so it may show no other's candidates.
            own = selectors.candidates(actor.project).filter(iid__in=every, experiment=source.experiment)
            found = {each.iid: each for each in own}
            source.lines = _lines([(label, [found[iid] for iid in iids if iid in found]) for label, iids in lines])
        return source

    def pairs(self, view: View | None = None) -> Iterator[tuple[str, str]]:
        """Yield the part of an address that names these candidates, and their view or another."""
        yield from [("c", str(each.iid)) for each in self.chosen] or [("experiment", str(self.experiment.number))]
        yield from (view or self.view).pairs()

    @cached_property
    def board(self) -> Board:
        return self.ranked(self.view, is_paged=True)

    def ranked(self, view: View, *, is_paged: bool = False) -> Board:
        """Return a leaderboard of these candidates in some view."""
        if not self.chosen:
            return Board(view, self.experiment, is_paged=is_paged)
        board = Board(view, self.experiment, Candidate.objects.filter(pk__in=[each.pk for each in self.chosen]))
        if len(self.experiments) > 1:
            board.saved_directions = directions_of(self.experiments)
        return board

    def sweep(self, *, brushed: bool = True) -> Board:
        """Return all candidates in the order of their scores, for a panel that analyses them."""
        brush = self.view.brush if brushed else ()
        board = self.ranked(
            replace(self.view, sort="", page="", brush=brush, group=self.view.group * bool(self.view.within))
        )
        if board.problem:
            raise InvalidParameter(board.problem)
        return board

    @cached_property
    def definitions(self) -> Definitions:
        return goals_for(self.experiment).definitions

    @property
    def experiments(self) -> set[Experiment]:
        return {self.experiment, *(each.experiment for each in self.chosen)}

    @cached_property
    def lines(self) -> list[Line]:
        if not self.chosen and self.board.groups:
            return self._group_lines()
        listed = list(self.chosen)
        if not listed:
            first = self.board.ranking.order[: self.view.lines]
            found = Candidate.objects.in_bulk(first)
            listed = [found[pk] for pk in first if pk in found]
        names = shorten_apart([each.name or "Unnamed" for each in listed], LABEL_WIDTH)
        named = zip(names, listed, strict=True)
        return _lines([(f"{name} #{each.iid}" if names.count(name) > 1 else name, [each]) for name, each in named])

    @property
    def shown(self) -> list[Line]:
        """The lines that are not hidden."""
        return [line for line in self.lines if str(line.id) not in self.view.hide]

    def file_page(self, candidate: Candidate, file: PackageFile) -> str:
        """Return the page of a candidate's file. Panels keep addresses from the project's `/-/ml/` on."""
        return f"candidates/{candidate.iid}/artifacts/{escape_uri_path(file.path)}"

    def file_address(self, candidate: Candidate, file: PackageFile) -> str:
        """Return where a page gets a candidate's file."""
        # The checksum makes a page that follows a run notice a new file under an old name.
        return f"{self.file_page(candidate, file)}?embed={file.blob.sha256[:8]}"

    def _group_lines(self) -> list[Line]:
        groups = [group for group in self.board.groups[: self.view.lines] if group.successful]
        most = MAX_CANDIDATES // max(len(groups), 1)
        found = Candidate.objects.in_bulk(
            [pk for each in groups for pk in (*each.successful[:most], each.parent) if pk]
        )
        labels = [
            found[group.parent].name if group.parent else ", ".join(map("=".join, params.items())) or "Others"
            for group, params in zip(groups, self.board.shared_params(groups), strict=True)
        ]
        lines = []
        for group, label in zip(groups, shorten_apart(labels, LABEL_WIDTH), strict=True):
            size = f"{most} of {len(group.successful):,}" if len(group.successful) > most else len(group.successful)
            lines.append((f"{label} ({size})", [found[pk] for pk in group.successful[:most] if pk in found]))
        return _lines(lines)


def selected(query: QueryDict, actor: Actor) -> list[Candidate]:
    """Return the candidates that `c` names in the query string, in that order."""
    iids = list(dict.fromkeys(query.getlist("c")))
    if not 0 < len(iids) <= MAX_SELECTED:
        raise InvalidParameter(f"Select from 1 to {MAX_SELECTED} candidates on a leaderboard first.")
    rows = selectors.candidates(actor.project).filter(iid__in=map(parse_id, iids)).select_related("experiment")
    found = {str(each.iid): each for each in rows}
    if missing := [iid for iid in iids if iid not in found]:
        raise NotFound(f"This project has no candidate {shorten(missing[0], 20)}.")
    return [found[iid] for iid in iids]


def evenly(items: Sequence[int], most: int = MAX_DOTS) -> list[int]:
    """Return at most so many of the items, spread evenly from the first to the last."""
    if len(items) <= most:
        return list(items)
    return [items[at * (len(items) - 1) // (most - 1)] for at in range(most)]


def _lines(labelled: Sequence[tuple[str, Sequence[Candidate]]]) -> list[Line]:
    lines = [Line(label, members) for label, members in labelled if members]
    earlier = [sum(other.colour == line.colour and other.id < line.id for other in lines) for line in lines]
    return [replace(line, dash=DASHES[count % len(DASHES)]) for line, count in zip(lines, earlier, strict=True)]
