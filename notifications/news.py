"""Something to tell of, and its wording for an inbox, a chat and a webhook."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from django.conf import settings

from notifications.models import Topic
from notifications.webhooks import chats, events
from projects.models import Feature, Project
from protocol.errors import shorten

EVENT = "notification.sent"
MAX_LINES, MAX_LINE_LENGTH, MAX_WEBHOOK_ITEMS = 10, 300, 1000

_COUNTED = {
    Topic.RUN_FAILED: "failed",
    Topic.RUN_DIED: "fell silent",
    Topic.RUN_NAN: "went NaN",
    Topic.RUN_ALERTED: "raised an alert",
    Topic.RUN_FINISHED: "finished",
}


class Item(NamedTuple):
    """One thing that happened. `path` is that of its page, from `reverse`, and `facts` are for webhooks."""

    topic: Topic
    text: str
    path: str
    facts: Mapping[str, object]
    detail: str = ""


@dataclass(frozen=True)
class News:
    """What makes one message. `subject` and `path` are those of what several items have in common."""

    project: Project
    subject: str
    path: str
    items: Sequence[Item]

    def only(self, topics: Collection[str]) -> "News":
        """Return the news of these topics, the most pressing first."""
        wanted = (item for item in self.items if item.topic in topics)
        return replace(self, items=sorted(wanted, key=lambda item: Topic.values.index(item.topic)))

    @property
    def title(self) -> str:
        if len(self.items) == 1:
            return one_line(f"{shorten(self.subject, 80)}: {self.items[0].text}")
        counts = Counter(topic for topic, _ in dict.fromkeys((item.topic, item.path) for item in self.items))
        said = ", ".join(f"{count:,} {_COUNTED[topic]}" for topic, count in counts.items())
        return one_line(f"{shorten(self.subject, 80)}: {said}")

    @property
    def lines(self) -> list[str]:
        if len(self.items) == 1:
            return [one_line(self.items[0].detail)] if self.items[0].detail.strip() else []
        lines = [one_line(f"{item.text}. {item.detail}") for item in self.items[:MAX_LINES]]
        return [*lines, f"And {len(self.items) - MAX_LINES:,} more."] if self.items[MAX_LINES:] else lines

    @property
    def page(self) -> str:
        return page_of(self.items[0].path if len({item.path for item in self.items}) == 1 else self.path)

    def chat_body(self, url: str) -> str:
        """Return the JSON for the chat's incoming webhook at this URL."""
        lines = [f"{self.project.path}: {self.title}", *self.lines]
        return chats.build_body(url, lines, public_url(self.project, self.page))

    def webhook_body(self) -> str:
        """Return JSON in the envelope of MLflow's events."""
        items = [
            {"topic": item.topic, "text": item.text, "url": public_url(self.project, page_of(item.path)), **item.facts}
            for item in self.items[:MAX_WEBHOOK_ITEMS]
        ]
        data = {"project": self.project.path, "title": self.title, "url": public_url(self.project, self.page)}
        return events.build_envelope(EVENT, {**data, "count": len(self.items), "items": items})


def example(project: Project, topic: Topic) -> News:
    """Return what a test of a webhook sends."""
    path = f"/{project.path}/-/settings/webhooks"
    return News(project, "example", path, [Item(topic, f"A test of “{topic.label}”", path, {})])


def feature_of(topic: str) -> Feature:
    """Return the feature without which nobody can read what a topic is about."""
    return Feature.TRACKING if topic in _COUNTED else Feature.REGISTRY


def page_of(path: str) -> str:
    return path.partition("/-/")[2]


def public_url(project: Project, page: str) -> str | None:
    """Return a page's full address, if the server knows its own."""
    return f"{settings.PUBLIC_URL}/{project.path}/-/{page}" if settings.PUBLIC_URL else None


def one_line(text: str) -> str:
    """Make text that may hold a user's fit for a header, or a line of a list."""
    printable = "".join(each if each.isprintable() else " " for each in text[: 2 * MAX_LINE_LENGTH])
    return shorten(" ".join(printable.split()), MAX_LINE_LENGTH)
