"""The base of this protocol's views, and its errors.

The client repeats nearly any failed request, for days, while `finish()` waits. So only an outage is answered with a
status that it repeats.
"""

import json
from typing import Any

from django.db import IntegrityError
from django.http import HttpResponse

from projects.models import Feature
from protocol.errors import TooManyRequests, Unavailable
from web.api.base import ProjectAPIView
from web.api.responses import as_refusal

_FINAL_STATUSES = (400, 401, 403, 404)
_REPEATED_STATUSES = (TooManyRequests.status, Unavailable.status)


class WandbView(ProjectAPIView):
    features = (Feature.TRACKING,)

    @property
    def client_id(self) -> str:
        """The id of one of several processes that share a run, or else nothing."""
        return str(self.request.META.get("HTTP_X_WANDB_ASYNC_CLIENT_ID", ""))

    def handle_exception(self, exc: Exception) -> Any:
        refusal = as_refusal(exc)
        status = refusal.status if refusal.status in (*_FINAL_STATUSES, *_REPEATED_STATUSES) else 400
        # The frames hold the request's body.
        exc.__traceback__ = None
        content = {"errors": [{"message": str(refusal)}]}
        return json_response(content, Unavailable.status if isinstance(exc, IntegrityError) else status)


def json_response(content: object, status: int = 200) -> HttpResponse:
    """Return JSON in ASCII, which carries whatever text the client has sent."""
    body = json.dumps(content, separators=(",", ":"), allow_nan=False)
    headers = {"Content-Length": len(body), "X-Content-Type-Options": "nosniff"}
    return HttpResponse(body, "application/json", status, headers=headers)
