"""The panels of a page: those that are pinned, and sections of the others. Put one in a context as `workspace`."""

import hashlib
from collections.abc import Collection, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any
from urllib.parse import urlencode

from django.core.paginator import Page, Paginator
from django.http import HttpRequest
from django.urls import reverse

from projects.models import Role
from protocol.errors import InvalidParameter
from tracking.leaderboard.metric_names import sort_by_relevance
from tracking.leaderboard.objectives import Objective
from tracking.models import Media, MediaKind
from tracking.sql import leaderboard as sql
from tracking.views.panels import KINDS, parse_panel
from tracking.views.panels.base import Panel, named
from tracking.views.panels.histogram import HeatMap
from tracking.views.panels.lines import AXES, Lines
from tracking.views.panels.media import Gallery
from tracking.views.panels.table import LoggedTable
from tracking.views.source import Line, Source
from tracking.workspace import sections
from tracking.workspace.patterns import Pattern, is_pattern
from tracking.workspace.sections import Item, Section
from tracking.workspace.view import MAX_PANELS, View

PANELS_PER_PAGE, MAX_SECTIONS = 24, 60
_VIEW_NAMES = {each.name for each in fields(View)}


@dataclass(frozen=True, slots=True)
class Card:
    """A panel's frame, for tracking/parts/panel.html. Its script fills it when it comes into view."""

    id: str
    heading: str
    panel: Panel | None = None
    url: str = ""
    actions: Sequence[tuple[str, str]] = ()
    is_pinned: bool = False
    problem: str = ""
    body: str = ""
    """Its HTML, if the server has drawn it already."""

    @property
    def csv_url(self) -> str:
        return f"{self.url}{'&' if '?' in self.url else '?'}as=csv"


@dataclass(frozen=True, slots=True)
class Shelf:
    """A section as it is shown."""

    section: Section
    id: str
    toggle_url: str
    cards: Sequence[Card] | None = None
    """None while it is folded."""
    page: Page[Item] | None = None
    links: Sequence[tuple[str, str]] = ()

    @property
    def is_wide(self) -> bool:
        return any(item.kind != "metric" for item in self.section.items[:2])


class Workspace:
    def __init__(
        self, request: HttpRequest, source: Source, objective: Objective | None, *, only: Collection[str] | None = None
    ) -> None:
        """With `only`, it has just those metrics. The objective decides which comes first."""
        self.request, self.source, self.objective, self.only = request, source, objective, only
        self.view, self.project = source.view, source.actor.project
        self.problem = ""
        self._others = [(name, value) for name, own in request.GET.lists() if name not in _VIEW_NAMES for value in own]
        if source.chosen and only is None and not self.view.panel and "view" not in request.GET:
            # A candidate's page and Compare take the panels that the experiment's default view has pinned.
            default = source.experiment.saved_views.filter(is_default=True).values_list("query", flat=True).first()
            if inherited := View.of(default or "").panel:
                self.view = replace(self.view, panel=inherited)
                self._others.append(("view", "0"))

    def address(self, **changes: Any) -> str:
        """Return the query string of this page with some of the view changed."""
        return "?" + urlencode([*self._others, *replace(self.view, **changes).pairs()])

    @property
    def line_query(self) -> str:
        return "" if self.source.chosen else urlencode([("line", str(line)) for line in self.source.lines])

    @property
    def legend(self) -> list[tuple[Line, bool]]:
        return [(line, str(line.id) not in self.view.hide) for line in self.source.lines]

    @cached_property
    def metrics(self) -> list[str]:
        if self.only is not None:
            return list(self.only)
        if len(self.source.chosen) == 1:
            return sql.charted_keys(self.source.chosen[0].pk)
        return sql.metric_keys([each.pk for line in self.source.lines for each in line.members])

    @cached_property
    def media(self) -> list[tuple[str, str]]:
        owners = [line.members[0].pk for line in self.source.lines] if self.only is None else []
        return list(Media.objects.filter(candidate__in=owners).order_by().values_list("kind", "key").distinct())

    @cached_property
    def pattern(self) -> Pattern | None:
        try:
            return Pattern(self.view.find) if self.view.find else None
        except InvalidParameter as refusal:
            self.problem = str(refusal)
            return None

    @cached_property
    def ordered_metrics(self) -> list[str]:
        return sort_by_relevance(self.metrics)

    def axes(self) -> list[tuple[str, str]]:
        """Return the choices of an x axis. Counters, such as the epoch, come last by relevance, and first here."""
        keys = sections.counters_first(self.ordered_metrics)
        if any(each.x for each in self.source.definitions.by_name.values()):
            axes = {"": "As defined", **AXES}
        else:
            axes = {"" if name == "step" != self.view.x else name: label for name, label in AXES.items()}
        axes |= named("metrics", keys)
        return list({**axes, self.view.x: axes.get(self.view.x, self.view.x.removeprefix("metrics.")[:80])}.items())

    @cached_property
    def pinned(self) -> list[Card]:
        cards = []
        for spec in self.view.panel:
            try:
                panel = parse_panel(spec)
            except InvalidParameter as refusal:
                actions = [("Unpin", self._without(spec))]
                cards.append(Card(element_id("pinned", spec), "Panel", actions=actions, problem=str(refusal)))
                continue
            if len(self.source.chosen) != 1 or not panel.needs_many:
                cards.append(self.card(panel, pinned_as=spec))
        return cards

    @property
    def pinned_metrics(self) -> list[str]:
        return [key for card in self.pinned if isinstance(card.panel, Lines) for key in card.panel.metrics]

    @cached_property
    def sections(self) -> list[Section]:
        if pattern := self.pattern:
            media = [pair for pair in self.media if pattern.matches(pair[1])]
            return sections.found([key for key in self.ordered_metrics if pattern.matches(key)], media)
        return sections.arrange(self.ordered_metrics, self.media, self.objective.metric if self.objective else None)

    @cached_property
    def shelves(self) -> list[Shelf]:
        return list(map(self._shelf, self.sections[:MAX_SECTIONS]))

    @property
    def more_sections(self) -> int:
        return max(len(self.sections) - MAX_SECTIONS, 0)

    def together(self) -> str:
        """Return the address that pins all that was found as one panel."""
        typed = self.view.find if is_pattern(self.view.find) else f"{self.view.find} *"
        return self._with(Lines(title=self.view.find, metrics=(typed,)).spec)

    def new_panels(self) -> list[tuple[str, str]]:
        kinds = [kind for kind in KINDS.values() if len(self.source.chosen) != 1 or not kind.needs_many]
        return [(kind.label, self._edit_url(kind())) for kind in kinds]

    def card(self, panel: Panel, *, pinned_as: str = "") -> Card:
        query = panel_query(self.source, panel)
        actions = [("Edit" if pinned_as else "Edit and pin", self._edit_url(panel, pinned_as))]
        if not pinned_as:
            actions.append(("Pin", self._with(panel.spec)))
        else:
            first = self.address(panel=tuple(dict.fromkeys([pinned_as, *self.view.panel])))
            actions += [("Move to the top", first)] * (pinned_as != self.view.panel[0]) + [
                ("Unpin", self._without(pinned_as))
            ]
        if isinstance(panel, Lines) and len(panel.metrics) == 1 and not self.source.chosen:
            actions.append(("Rank by it", self.address(objective=panel.metrics[0], direction="", summary="", sort="")))
        actions += report_action(self.source, query)
        url = f"{self._urls['panel']}?{query}"
        return Card(
            element_id("pinned" if pinned_as else "panel", panel.spec),
            panel.heading,
            panel,
            url,
            actions,
            bool(pinned_as),
        )

    @cached_property
    def _urls(self) -> dict[str, str]:
        return {name: reverse(f"tracking:{name}", args=[self.project.path]) for name in ("panel", "edit_panel")}

    def _edit_url(self, panel: Panel, pinned_as: str = "") -> str:
        back = self.request.path + (f"?{urlencode(self._others)}" if self._others else "")
        return f"{self._urls['edit_panel']}?" + urlencode(
            [*self.source.pairs(self.view), ("show", pinned_as or panel.spec), ("next", back)]
        )

    def _with(self, spec: str) -> str:
        return self.address(panel=tuple(dict.fromkeys([*self.view.panel, spec]))[-MAX_PANELS:], find="")

    def _without(self, spec: str) -> str:
        return self.address(panel=tuple(each for each in self.view.panel if each != spec))

    def _shelf(self, section: Section) -> Shelf:
        name, view = section.name, self.view
        is_open = name in view.open or (section.starts_open and name not in view.closed)
        opened, closed = (tuple(each for each in names if each != name) for names in (view.open, view.closed))
        if is_open == section.starts_open:
            opened, closed = (opened, (*closed, name)) if is_open else ((*opened, name), closed)
        shelf = Shelf(section, element_id("section", name), self.address(open=opened, closed=closed))
        if not is_open:
            return shelf
        parts = {own: number for number, _, own in (each.partition(":") for each in view.part)}
        items = (
            section.items if len(section.items) <= sections.MAX_OPEN_SIZE else sections.in_natural_order(section.items)
        )
        page = Paginator(items, PANELS_PER_PAGE).get_page(parts.pop(name, None))
        others = [f"{number}:{own}" for own, number in parts.items()]
        near = [("Previous", page.number - 1)] * page.has_previous() + [("Next", page.number + 1)] * page.has_next()
        links = [(label, self.address(part=(*others, f"{number}:{name}"))) for label, number in near]
        return replace(shelf, cards=[self.card(_panel_of(item)) for item in page], page=page, links=links)


def panel_query(source: Source, panel: Panel) -> str:
    """Return the query string that names a panel by itself, as a report keeps it."""
    view = replace(source.view, panel=(), find="", open=(), closed=(), part=(), page="")
    return urlencode([*source.pairs(view), ("show", panel.spec)])


def report_action(source: Source, query: str) -> list[tuple[str, str]]:
    if not source.actor.can(Role.DEVELOPER):
        return []
    return [("Add to a report", f"{reverse('tracking:add_to_report', args=[source.actor.project.path])}?{query}")]


def element_id(prefix: str, text: str) -> str:
    return f"{prefix}-{hashlib.blake2b(text.encode(errors='replace'), digest_size=6).hexdigest()}"


def _panel_of(item: Item) -> Panel:
    if item.kind == "metric":
        return Lines(metrics=item.keys)
    [key] = item.keys
    if item.kind == MediaKind.TABLE:
        return LoggedTable(key=key)
    return HeatMap(key=key) if item.kind == MediaKind.HISTOGRAM else Gallery(key=key)
