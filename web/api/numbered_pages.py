"""GitLab's way to page a list: by `page` and `per_page`, with the totals and the links in headers."""

from collections.abc import Callable
from typing import Annotated, Literal, TypeVar

from django.db.models import Model, QuerySet
from django.http import HttpResponse
from msgspec import Meta, Struct
from rest_framework.request import Request
from rest_framework.utils.urls import replace_query_param

from protocol import limits
from protocol.messages import Reply
from web import links
from web.api.responses import json_response

Row = TypeVar("Row", bound=Model)
SearchText = Annotated[str, Meta(max_length=limits.NAME)]

MAX_PER_PAGE = 100


class PageQuery(Struct):
    page: Annotated[int, Meta(ge=1, le=2**31)] = 1
    per_page: Annotated[int, Meta(ge=1)] = 20
    sort: Literal["asc", "desc"] = "asc"


def paginated_response(
    request: Request, rows: QuerySet[Row], order: str, query: PageQuery, render: Callable[[Row], Reply]
) -> HttpResponse:
    """Return one page of the rows. python-gitlab follows the Link header to the next."""
    size, total = min(query.per_page, MAX_PER_PAGE), rows.count()
    last = max(1, -(-total // size))
    direction = "-" if query.sort == "desc" else ""
    rows = rows.order_by(direction + order, direction + "pk")[(query.page - 1) * size : query.page * size]
    response = json_response([render(row) for row in rows])
    pages = {"prev": query.page - 1, "next": query.page + 1, "first": 1, "last": last}
    pages = {relation: page for relation, page in pages.items() if 1 <= page <= last}
    url = links.absolute_url(request._request)
    response["Link"] = ", ".join(f'<{replace_query_param(url, "page", n)}>; rel="{rel}"' for rel, n in pages.items())
    numbers = {"Page": query.page, "Per-Page": size, "Total": total, "Total-Pages": last}
    for name, number in {**numbers, "Next-Page": pages.get("next", ""), "Prev-Page": pages.get("prev", "")}.items():
        response[f"X-{name}"] = str(number)
    return response
