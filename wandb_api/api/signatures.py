"""Signed addresses, since the client moves files' bytes without its key.

A signature is for one method and one path in one project. It names the token that asked for it, whose rights are
checked again when it is used. It travels in the query string, which is not logged.
"""

from dataclasses import dataclass
from datetime import timedelta
from urllib.parse import quote

from django.core import signing
from rest_framework.authentication import BaseAuthentication
from rest_framework.request import Request

from projects.actors import Actor
from projects.services import tokens
from protocol.errors import PermissionDenied, Unauthorized

# The client asks for many addresses at once, and may then take hours to work through them.
LIFETIME = timedelta(hours=24)
ROOT = "packages/wandb"


@dataclass(frozen=True)
class Addresses:
    actor: Actor
    project_api: str

    def signed(self, method: str, resource: str, detail: str = "") -> str:
        """Return an address for a path below ROOT. The request that uses it gets `detail` back."""
        signature = _signer(method, str(self.actor.project.pk), resource).sign_object([self.actor.token_id, detail])
        return f"{self.project_api}/{ROOT}/{quote(resource)}?signature={signature}"


class SignatureAuthentication(BaseAuthentication):
    """Sets `request.auth` to the Actor of the token that signed, and gives the view the signature's detail."""

    def authenticate(self, request: Request) -> tuple[None, Actor]:
        assert request.parser_context
        arguments = request.parser_context["kwargs"]
        project, method = arguments["project"], "GET" if request.method == "HEAD" else str(request.method)
        resource = request.path_info.partition(f"/projects/{project}/{ROOT}/")[2]
        if not (signature := request.query_params.get("signature")):
            raise Unauthorized("this address needs the signature that it was given with")
        try:
            token_id, detail = _signer(method, project, resource).unsign_object(signature, max_age=LIFETIME)
        except signing.SignatureExpired:
            raise PermissionDenied("This address has expired. Ask for a new one.") from None
        except signing.BadSignature:
            raise PermissionDenied("The signature is not that of this address.") from None
        request.parser_context["detail"] = detail
        return None, tokens.authenticate_by_id(token_id, project)


def _signer(method: str, project: str, resource: str) -> signing.TimestampSigner:
    return signing.TimestampSigner(sep=".", salt=f"wandb {method!a} {project!a} {resource!a}")
