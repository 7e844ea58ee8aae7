"""The page that compares two evaluations, example by example."""

from collections import Counter

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from projects.actors import Actor
from projects.models import Feature
from protocol.errors import NotFound
from traces.evaluations.comparison import Comparison
from traces.evaluations.reading import evaluations_among
from traces.views.changed_examples import KINDS, example_rows
from traces.views.changes import change_rows
from tracking import selectors as tracking
from tracking.leaderboard.objectives import directions_of
from tracking.models import Candidate
from web.pages import paginate, project_page

MAX_CHOICES = 100
EXAMPLES_ON_A_PAGE = 20


@project_page(Feature.TRACKING)
def compare(request: HttpRequest, actor: Actor, iid: int) -> HttpResponse:
    """Compare with the candidate whose number is in `?with=`, or else with the evaluation before."""
    after = tracking.get_candidate_by_iid(actor.project, iid)
    others = other_evaluations(after)
    if asked := request.GET.get("with", "").strip():
        before = tracking.get_candidate_by_iid(actor.project, asked)
    elif others:
        before = others[0]
    else:
        raise NotFound("This experiment has no other evaluation to compare with.")
    comparison = Comparison(before, after, directions_of([before.experiment, after.experiment]))
    result, score, kind = comparison.result(), request.GET.get("score", ""), request.GET.get("show", "")
    examples = comparison.examples(score)
    counts = Counter(own for own, _ in examples)
    page = paginate(request, [each for each in examples if each[0] == kind] or examples, size=EXAMPLES_ON_A_PAGE)
    context = {
        "candidate": after,
        "tab": "traces",
        "before": before,
        "others": others if before in others else [before, *others],
        "result": result,
        "changes": change_rows(result),
        "direction_keeper": after.experiment,
        "kinds": [(own, KINDS[own][0], count) for own, count in counts.items()],
        "kind": kind if kind in counts else "",
        "score": score if score in comparison.names else "",
        "page": page,
        "examples": example_rows(actor.project, list(page), [comparison.before.run_id, comparison.after.run_id]),
    }
    return render(request, "traces/compare.html", context)


def other_evaluations(candidate: Candidate) -> list[Candidate]:
    """Return the other evaluations of its experiment: those before it, the nearest first, and then the later."""
    found = evaluations_among(Candidate.objects.filter(experiment=candidate.experiment_id, deleted_at=None))
    earlier, later = found.filter(iid__lt=candidate.iid), found.filter(iid__gt=candidate.iid).reverse()
    return [*earlier[:MAX_CHOICES], *later[:MAX_CHOICES]]
