"""A signed-in person who keeps loading pages and their panels."""

import html
import itertools
import re
import threading
from urllib.parse import urljoin

import requests

from benchmarks.soak.users import Report

PAGE_SECONDS, PANELS_A_PAGE = 1.0, 4
_EXPERIMENT_PAGES = ["", "/charts", "/sweep", "/traces", "/traces/overview", "/artifacts"]
_PANEL = re.compile(r'class="title"[^>]*href="([^"?]+/panel\?[^"]+)"')
_ITEM = re.compile(r'href="([^"?]+/(?:candidates/\d+|traces/tr-\w+|versions/\d+|models/\d+))"')


def visit(session: requests.Session, project_url: str, stop: threading.Event) -> Report:
    """Go round the project's pages until `stop` is set. From each, load some panels and one thing that it lists."""
    report = Report()
    lists = [f"experiments/{number}{page}" for number in (1, 2) for page in _EXPERIMENT_PAGES]
    pages = [project_url, *(f"{project_url}/-/ml/{page}" for page in [*lists, "experiments", "models"])]

    def load(kind: str, url: str) -> str:
        with report.attempt(url):
            response = session.get(url, timeout=60)
            response.raise_for_status()
            if "/sign_in" in response.url:
                report.wrong.append(f"the session, at {url}")
            report.counts[f"{kind} loaded"] += 1
            return response.text
        return ""

    def load_page(url: str, turn: int) -> str:
        text = load("pages", url)
        panels = [urljoin(url, html.unescape(each)) for each in _PANEL.findall(text)]
        for n in range(min(PANELS_A_PAGE, len(panels))):
            panel = panels[(turn + n) % len(panels)]
            load("panels", f"{panel}&as=body")
        stop.wait(PAGE_SECONDS)
        return text

    for turn, page in enumerate(itertools.cycle(pages)):
        if stop.is_set():
            break
        if items := _ITEM.findall(load_page(page, turn)):
            load_page(urljoin(page, items[turn % len(items)]), turn)
    return report
