"""The route to which a run streams its history, and the answer for whatever is not served."""

import msgspec
from django.http import HttpResponse
from rest_framework.request import Request

from projects.models import Role
from protocol import limits
from protocol.errors import EndpointNotFound, InvalidParameter, shorten
from wandb_api import runs
from wandb_api.api.base import WandbView, json_response
from wandb_api.values import parse_object
from wandb_api.writing import stream


class FileStream(WandbView):
    roles = {"POST": Role.DEVELOPER}

    def post(self, request: Request, experiment: str, run_id: str, **kwargs: str) -> HttpResponse:
        names = (limits.check_text("path", name, limits.NAME) for name in (experiment, run_id))
        candidate = runs.get_candidate(self.actor.project, *names)
        try:
            sent = msgspec.convert(parse_object(self.read_body() or b"{}", "The request"), stream.Request)
        except (msgspec.ValidationError, UnicodeError) as error:
            raise InvalidParameter(f"The request cannot be read: {shorten(error)}.") from None
        stream.Stream(self.actor, candidate, self.client_id).store(sent)
        return json_response({"exitcode": None, "limits": {}})


class Unserved(WandbView):
    def check_permissions(self, request: Request) -> None:
        route = f"{request.method} {shorten(request.path)}"
        raise EndpointNotFound(f"Shortlist does not serve this part of wandb's API ({route}).")
