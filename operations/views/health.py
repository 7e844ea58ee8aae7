"""Probes for load balancers. They need no token, and answer to any Host."""

from django.http import HttpRequest, HttpResponse

from database.connections import wait_for_connection
from database.statements import fetch
from packages_app.storage import blob_storage
from web.api.responses import error_response, json_response


def alive(request: HttpRequest) -> HttpResponse:
    return json_response({"status": "ok"})


def ready(request: HttpRequest) -> HttpResponse:
    """Answer 200 if both the database and the storage can be reached."""
    try:
        wait_for_connection(3)
        fetch("SELECT 1 FROM projects_project LIMIT 1")
        blob_storage().check()
    except Exception as error:
        return error_response(error)
    return json_response({"status": "ok"})
