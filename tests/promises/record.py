"""What an instance answered when its release was stored, and how a later one is held to that."""

import hashlib
import json
import re
from html import unescape

import requests

from tests.support.instance import LiveProject
from tests.support.pages import text_of


def answer(instance, token, method, url, body):
    """JSON as it is, but for an error's wording, and of anything else its checksum."""
    api = LiveProject(instance, None, None, token).api()
    response = api.send(method, url, body.encode(), {"Content-Type": "application/json"})
    if response.headers["Content-Type"].startswith("application/json"):
        content = json.loads(response.text.replace(instance.url, "http://shortlist"))
        if not response.ok:
            content.pop("message")
    else:
        content = hashlib.sha256(response.content).hexdigest()
    return {"status": response.status_code, "content": content}


def as_far_as(then, now):
    """`now` without the fields that were added since."""
    if isinstance(then, dict) and isinstance(now, dict):
        return {key: as_far_as(then[key], now[key]) for key in now if key in then}
    if isinstance(then, list) and isinstance(now, list):
        return [*map(as_far_as, then, now), *now[len(then) :]]
    return now


class Visitor:
    """Someone who is signed in to the pages."""

    def __init__(self, instance, username, password):
        self.url, self.session = instance.url, requests.Session()
        self.submit("/users/sign_in", username=username, password=password)

    def read(self, path):
        response = self.session.get(self.url + path, allow_redirects=False)
        assert response.status_code == 200, path
        return unescape(response.text)

    def assert_finds(self, words_by_page):
        for path, words in words_by_page.items():
            text = self.read(path)
            assert [each for each in words if each not in text] == [], (path, text_of(text))

    def submit(self, path, **fields):
        """Post the page's last form, and return the address that it leads to."""
        form = self.read(path).rpartition('method="post"')[2]
        hidden = dict(re.findall(r'type="hidden" name="([^"]+)" value="([^"]*)"', form))
        response = self.session.post(self.url + path, hidden | fields, allow_redirects=False)
        assert response.status_code in (302, 303), response.text
        return response.headers["Location"]


def next_numbers(api):
    """What the counters give next."""
    experiment = api.new_experiment("next")
    version = api.post("model-versions/create", name="ranker", source="dummy-source")["model_version"]
    return [experiment, api.run(api.new_run(experiment))["info"]["iid"], version["version"], version["id"]]
