"""The route of GraphQL requests."""

from django.http import HttpResponse
from rest_framework.request import Request

from projects.models import Role
from protocol.errors import InvalidParameter
from wandb_api.api.base import WandbView, json_response
from wandb_api.api.signatures import Addresses
from wandb_api.values import parse_object
from web import links


class GraphQL(WandbView):
    """Guests may ask. Each change needs the role that its service requires."""

    roles = {"POST": Role.GUEST}

    def post(self, request: Request, **kwargs: str) -> HttpResponse:
        from wandb_api.api.graphql import execution, nodes  # An idle server is spared them.

        sent = parse_object(self.read_body(), "The request")
        query, variables, name = sent.get("query"), sent.get("variables") or {}, sent.get("operationName")
        if not (isinstance(query, str) and isinstance(variables, dict) and isinstance(name, str | None)):
            raise InvalidParameter("A GraphQL request has a query, which is text, and perhaps an object of variables.")
        addresses = Addresses(self.actor, links.project_api(links.request_origin(request._request), self.actor.project))
        is_shared = "HTTP_X_WANDB_USE_ASYNC_FILESTREAM" in request.META
        caller = nodes.Caller(self.actor, addresses, is_shared)
        return json_response({"data": execution.execute(caller, query, variables, name or None)})
