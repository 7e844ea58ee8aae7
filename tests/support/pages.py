"""Visits the pages in this process, and reads them."""

import re
from html import unescape
from html.parser import HTMLParser

from django.db import connection
from django.test import Client
from django.test.utils import CaptureQueriesContext

from projects.actors import Actor
from projects.models import User
from projects.services.members import set_member
from tracking.series.fold import fold_all

PASSWORD = "a long enough phrase"


def person(actor, role, username=None):
    """Make a member with this role, or with None, someone who is no member."""
    user = User.objects.create_user(username or (role.name.lower() if role else "outsider"), password=PASSWORD)
    if role:
        set_member(actor, user, role)
    return user


def client_of(user):
    client = Client()
    client.force_login(user, "django.contrib.auth.backends.ModelBackend")
    return client


def signed_in(project, role, username=None):
    return client_of(person(Actor.operator(project), role, username))


def html_of(response, status=200):
    assert response.status_code == status, response.content.decode()[-3000:]
    return response.content.decode()


def query_count(client, url):
    fold_all()  # A candidate that is logging takes a query of its own.
    with CaptureQueriesContext(connection) as captured:
        html_of(client.get(url))
    return len(captured)


def submit(client, url, /, **fields):
    """Post a form, and return the page that it leads to, or the form again."""
    return html_of(client.post(url, fields, follow=True))


def text_of(html):
    return " ".join(unescape(re.sub(r"<[^>]*>", " ", html)).split())


def cells_of(response):
    """The rows of the page's first table, as text."""
    assert response.status_code == 200, text_of(response.text)
    table = response.text.partition("<table")[2].partition("</table>")[0]
    rows = re.findall(r"<tr\b.*?</tr>", table, re.DOTALL)
    return [[text_of(cell) for cell in re.findall(r"<t[hd]\b.*?</t[hd]>", row, re.DOTALL)] for row in rows]


def column(response, heading):
    headings, *rows = cells_of(response) or [[heading]]
    return [row[headings.index(heading)] for row in rows]


class Tab(HTMLParser):
    """A form as a browser holds it, hidden fields included. `action` picks one that posts to another address."""

    def __init__(self, client, url, action=None, html=None):
        super().__init__()
        self.client, self.url, self.action = client, action or url, action
        self.fields, self._is_open, self._name = {}, False, None
        self.feed(html or html_of(client.get(url)))
        assert "_submission" in self.fields

    def send(self, follow=True, **typed):
        return self.client.post(self.url, self.fields | typed, follow=follow)

    def handle_starttag(self, tag, attributes):
        given = dict(attributes)
        if tag == "form":
            self._is_open = given.get("method") == "post" and given.get("action") == self.action
        elif not self._is_open or "disabled" in given:
            return
        elif tag in ("textarea", "select"):
            self._name = given["name"]
        elif tag == "option" and ("selected" in given or self._name not in self.fields):
            self.fields[self._name] = [given["value"]]
        elif tag == "input" and "checked" in given:
            self.fields.setdefault(given["name"], []).append(given.get("value", "on"))
        elif tag == "input" and given.get("type") not in ("submit", "file", "checkbox", "radio"):
            self.fields.setdefault(given["name"], []).append(given.get("value", ""))

    def handle_data(self, data):
        if self._is_open and self.lasttag == "textarea" and self._name:
            self.fields[self._name], self._name = [data.removeprefix("\n").replace("\n", "\r\n")], None
