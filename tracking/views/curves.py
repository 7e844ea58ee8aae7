"""The curves of one metric, as static/charts.js asks for them."""

import math
from collections.abc import Sequence

from django.http import HttpRequest, HttpResponse

from database.fields import parse_id
from projects.actors import Actor
from projects.models import Feature
from protocol.errors import InvalidParameter
from tracking import selectors
from tracking.models import Status
from tracking.series.samples import Bucket, Window, sample
from web.api.responses import json_response
from web.pages import project_page

MAX_CURVES = 200
DEFAULT_PIXELS, MAX_PIXELS = 500, 2000
MAX_BUCKETS = 60_000


@project_page(Feature.TRACKING)
def curves(request: HttpRequest, actor: Actor) -> HttpResponse:
    """Answer with the curves of `?metric=` for the candidates in `?c=`, as fine as a chart of `?pixels=` shows."""
    iids = [parse_id(iid) for iid in request.GET.get("c", "").split(",")]
    if len(iids) > MAX_CURVES:
        raise InvalidParameter(f"A chart holds at most {MAX_CURVES} candidates.")
    rows = selectors.candidates(actor.project).filter(iid__in=iids).values_list("pk", "iid", "status")
    numbers = {pk: iid for pk, iid, _ in rows}
    pixels = max(parse_id(request.GET.get("pixels")), 0) or DEFAULT_PIXELS
    by_time = request.GET.get("x") == "time"
    found = sample(
        numbers,
        request.GET.get("metric", ""),
        by_time=by_time,
        window=_window(request, by_time),
        buckets=min(pixels, MAX_PIXELS, MAX_BUCKETS // len(iids)),
    )
    unit = 1000 if found.by_time else 1
    return json_response(
        {
            "x": "time" if found.by_time else "step",
            "running": any(status == Status.RUNNING for _, _, status in rows),
            "width": found.width / unit,
            "curves": {str(numbers[pk]): _columns(buckets, unit) for pk, buckets in found.curves.items()},
            "damaged": [numbers[pk] for pk in found.damaged],
        }
    )


def _window(request: HttpRequest, by_time: bool) -> Window | None:
    if "from" not in request.GET:
        return None
    try:
        low, high = (float(request.GET.get(name, "")) * (1000 if by_time else 1) for name in ("from", "to"))
        return Window(*sorted(min(max(bound, -(2**63)), 2**63) for bound in (math.floor(low), math.ceil(high))))
    except (ValueError, OverflowError):
        raise InvalidParameter("'from' and 'to' must be numbers.") from None


def _columns(buckets: Sequence[Bucket], unit: int) -> dict[str, Sequence[float | None]]:
    """Return each bucket's place and mean, and the places of those with NaN or infinity.

    Where buckets hold several points, add how many are finite, and their extremes. With none, the figures are null.
    """
    is_exact = all(bucket.size == 1 for bucket in buckets)
    digits = _digits([bucket.mean for bucket in buckets if bucket.size > bucket.non_finite], 7 if is_exact else 5)

    def figures(name: str) -> list[float | None]:
        at = Bucket._fields.index(name)
        return [float(f"{each[at]:.{digits}g}") if each.size > each.non_finite else None for each in buckets]

    places = [(each.first + each.last) // 2 if unit == 1 else (each.first + each.last) // 2 / unit for each in buckets]
    columns: dict[str, Sequence[float | None]] = {"x": places, "y": figures("mean")}
    if marks := [place for place, bucket in zip(places, buckets, strict=True) if bucket.non_finite]:
        columns["marks"] = marks
    if not is_exact:
        columns["n"] = [bucket.size - bucket.non_finite for bucket in buckets]
        columns["low"], columns["high"] = figures("minimum"), figures("maximum")
    return columns


def _digits(values: Sequence[float], usual: int) -> int:
    """Return how many digits to send. A curve that moves little, far from zero, needs more."""
    spread = max(values, default=0) - min(values, default=0)
    if not 0 < spread < math.inf:
        return 7
    return min(usual + max(int(math.log10(max(map(abs, values)) / spread)), 0), 17)
