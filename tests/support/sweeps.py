"""Fills an experiment through the services, and reads a page's table back."""

import re
from html import unescape

from protocol.messages import Metric
from tracking import selectors
from tracking.models import Candidate
from tracking.services import candidates, logging


def add_candidate(actor, name, metrics=None, params=None, *, tags=None, parent=None, status="FINISHED", number=0):
    """A metric is one value, or a list with one for each step."""
    tags = {**(tags or {}), **({Candidate.PARENT_TAG: parent.eid} if parent else {})}
    made = candidates.create_candidate(actor, selectors.get_experiment(actor.project, number), name=name, tags=tags)
    points = [
        Metric(key=key, value=float(value), timestamp=1000 * step, step=step)
        for key, values in (metrics or {}).items()
        for step, value in enumerate(values if isinstance(values, list) else [values])
    ]
    logging.log_batch(actor, made.eid, metrics=points, params={k: str(v) for k, v in (params or {}).items()})
    candidates.update_candidate(actor, made.eid, status=status)
    return made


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
