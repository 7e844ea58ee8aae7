"""Asks for panels as their scripts do."""

import csv
import io
import json

from tests.support.api import content_of

ML = "/team/vision/-/ml"


def spec(kind, fields=None):
    return json.dumps({"kind": kind, **(fields or {})}, separators=(",", ":"))


def panel_response(client, kind, fields=None, form="body", **query):
    response = client.get(f"{ML}/panel", {"show": spec(kind, fields), "as": form, **query})
    assert response.status_code == 200, response.content[-2000:]
    return response


def panel_data(client, kind, fields=None, **query):
    response = panel_response(client, kind, fields, **query)
    return response.json() if kind == "lines" else response.context["data"]


def panel_csv(client, kind, fields=None, **query):
    return list(csv.reader(io.StringIO(content_of(panel_response(client, kind, fields, "csv", **query)).decode())))
