"""An experiment's Charts and Sweep tabs."""

from django.http import HttpRequest, HttpResponse

from projects.actors import Actor
from projects.models import Feature
from tracking.views.experiments import ExperimentPage
from tracking.views.panels.importance import Importance
from tracking.views.panels.parallel import Parallel
from tracking.views.panels.progress import Progress
from tracking.views.panels.scatter import Scatter
from tracking.views.workspace import Workspace
from tracking.workspace.view import LINE_COUNTS
from web.pages import project_page

SWEEP_PANELS = (Parallel(), Importance(), Progress(), Scatter(), Scatter(x="metrics"))


@project_page(Feature.TRACKING)
def experiment_charts(request: HttpRequest, actor: Actor, number: int) -> HttpResponse:
    page = ExperimentPage(request, actor, number)
    if response := page.to_default_view():
        return response
    board = page.source.board
    return page.render(
        "tracking/experiment_charts.html",
        workspace=Workspace(request, page.source, board.objective),
        line_counts=LINE_COUNTS,
        available=len(board.groups) or board.row_count,
        are_best=not (board.sort or board.standings.obstacle) and len(board.standings.contenders) >= board.view.lines,
    )


@project_page(Feature.TRACKING)
def sweep(request: HttpRequest, actor: Actor, number: int) -> HttpResponse:
    page = ExperimentPage(request, actor, number)
    if response := page.to_default_view():
        return response
    workspace = Workspace(request, page.source, None)
    pinned = [card for card in workspace.pinned if card.panel and card.panel.needs_many]
    cards = [workspace.card(panel) for panel in SWEEP_PANELS if panel.spec not in page.source.view.panel]
    return page.render("tracking/experiment_sweep.html", workspace=workspace, cards=[*pinned, *cards])
