"""The template library `shortlist`. Django's own `querystring` and `filesizeformat` make links and sizes."""

import re
import secrets
from collections.abc import Callable
from datetime import datetime, timedelta
from functools import lru_cache
from typing import Any, NamedTuple

import nh3
from django import template
from django.core.paginator import Page
from django.forms.utils import flatatt
from django.urls import reverse
from django.utils import timezone
from django.utils.html import escape, format_html, format_html_join
from django.utils.safestring import SafeString, mark_safe
from markdown_it import MarkdownIt

from web import edits, links, submissions
from web.numbers import MISSING, as_datetime, format_column, format_duration, format_number

register = template.Library()
register.filter("number", format_number)
register.filter("duration", format_duration)

MAX_UNBROKEN_KEY, MAX_SHOWN_KEY = 28, 80

_HAS_SCHEME = re.compile(r"https?://|(?!https?:)[a-z][a-z0-9+.-]*:", re.IGNORECASE)
_MARKDOWN = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"])


@register.filter
def figure(value: float | None) -> str:
    """Format a metric's value, with the digits that a leaderboard gives it."""
    return format_column([value])[0]


@register.filter
def wrapped(key: str) -> str:
    """Let a long key break after its separators. It is not clipped, since nested keys may differ in any part."""
    return key if len(key) <= MAX_UNBROKEN_KEY else _with_breaks(key)


@lru_cache(maxsize=2048, typed=True)
def _with_breaks(key: str) -> SafeString:
    shown = key if len(key) <= MAX_SHOWN_KEY else f"{key[: MAX_SHOWN_KEY // 2]}…{key[-MAX_SHOWN_KEY // 2 :]}"
    broken = re.sub(r"[/._]", r"\g<0><wbr>", escape(shown))
    return format_html('<span class="key" title="{}">{}</span>', key, mark_safe(broken))


@register.filter
def when(moment: datetime | int | None) -> str:
    """Show a datetime, or milliseconds since 1970, as how long ago it was, or as its date once that says more."""
    if isinstance(moment, int):
        if not as_datetime(moment):
            return str(moment)
        moment = as_datetime(moment)
    if not moment:
        return MISSING
    minutes = (timezone.now() - moment) / timedelta(minutes=1)
    if not -1 < minutes < 7 * 24 * 60:
        text = f"{moment.day} {moment:%b %Y}"
    elif minutes < 60:
        text = "just now" if minutes < 1 else f"{int(minutes)} min ago"
    else:
        text = f"{int(minutes / 60)} h ago" if minutes < 48 * 60 else f"{int(minutes / 60 / 24)} days ago"
    exact = moment.isoformat(timespec="seconds")
    return format_html('<time class="nowrap" datetime="{0}" title="{0}">{1}</time>', exact, text)


class Target(NamedTuple):
    """Where a relative address in Markdown leads: a page of this site and, if it is an image, that image."""

    page: str
    image: str


@register.filter
def markdown(text: str) -> SafeString:
    """Render Markdown for an element of the class `prose`. An image becomes a link: a page asks no other host."""
    return render_markdown(text, lambda address: None)


def render_markdown(text: str, resolve: Callable[[str], Target | None]) -> SafeString:
    """Render Markdown in which a relative link or image leads where `resolve` says, or else nowhere."""
    tokens = _MARKDOWN.parse(text)
    for token in tokens:
        if token.type in ("heading_open", "heading_close"):
            # The page has the one h1.
            token.tag = f"h{max(int(token.tag[1]), 2)}"
        for child in token.children or ():
            address = str(child.attrs.get("href") or child.attrs.get("src") or "")
            if child.type in ("link_open", "image") and not _HAS_SCHEME.match(address):
                child.meta["target"] = resolve(address) or Target("", "")
    html = _MARKDOWN.renderer.render(tokens, _MARKDOWN.options, {})
    return mark_safe(nh3.clean(html, url_schemes={"http", "https"}))


def _link(renderer: Any, tokens: Any, index: int, options: Any, env: Any) -> str:
    link = tokens[index]
    href = link.meta["target"].page if link.meta else link.attrs.get("href") or link.attrs["src"]
    attributes = {"href": href, "title": link.attrs.get("title")}
    return f"<a{flatatt({name: value for name, value in attributes.items() if value})}>"


def _image(renderer: Any, tokens: Any, index: int, options: Any, env: Any) -> str:
    image = tokens[index]
    if image.meta and image.meta["target"].image:
        return format_html('<img src="{}" alt="{}">', image.meta["target"].image, image.content)
    return f"{_link(renderer, tokens, index, options, env)}{escape(image.content or image.attrs['src'])}</a>"


_MARKDOWN.add_render_rule("link_open", _link)
_MARKDOWN.add_render_rule("image", _image)


@register.simple_tag
def status_badge(status: str) -> SafeString:
    return format_html('<span class="badge {}">{}</span>', status.lower(), status.capitalize())


@register.simple_block_tag
def snippet(content: str) -> SafeString:
    """Show the content as code, with a button that copies it."""
    return format_html(
        '<div class="snippet"><pre tabindex="0"><code>{}</code></pre>'
        '<button type="button" class="small" data-copy data-needs-script hidden>Copy</button></div>',
        mark_safe(content.strip()),
    )


@register.simple_block_tag(takes_context=True)
def post_form(
    context: template.Context, content: str, route: str = "", *args: Any, classes: str = "", multipart: bool = False
) -> SafeString:
    """Wrap the content in a form that posts to this route, or else to the page itself, with its hidden fields."""
    action = reverse(route, args=args) if route else ""
    attributes = {"class": classes, "action": action, "enctype": "multipart/form-data" if multipart else ""}
    return format_html(
        '<form method="post"{}><input type="hidden" name="csrfmiddlewaretoken" value="{}">{}{}</form>',
        flatatt({name: value for name, value in attributes.items() if value}),
        context["csrf_token"],
        submission_fields(context, with_snapshot=not route),
        mark_safe(content),
    )


@register.simple_tag(takes_context=True)
def submission_fields(context: template.Context, with_snapshot: bool = True) -> SafeString:
    """Write the hidden fields by which a form acts once and, if it edits something, saves only what was changed."""
    fields = {submissions.ID_FIELD: secrets.token_urlsafe(24)}
    if with_snapshot and (form := context.get("edited_form")):
        fields[edits.SHOWN_FIELD] = edits.snapshot(form)
    return format_html_join("", '<input type="hidden" name="{}" value="{}">', fields.items())


@register.simple_tag(takes_context=True)
def tracking_uri(context: template.Context) -> str:
    return links.tracking_uri(links.request_origin(context["request"]), context["project"])


@register.simple_tag(takes_context=True)
def export_lines(context: template.Context) -> str:
    return links.export_lines(links.request_origin(context["request"]), context["project"], "YOUR_TOKEN")


@register.inclusion_tag("parts/paging.html", takes_context=True)
def paging(context: template.Context, page: Page[Any], parameter: str = "page", label: str = "Pages") -> dict[str, Any]:
    """Link to the other pages of a Paginator, keeping the rest of the query string."""

    def url(number: int | str) -> str:
        if not isinstance(number, int):
            return ""
        query = context["request"].GET.copy()
        query[parameter] = number
        return f"?{query.urlencode()}"

    near = page.paginator.get_elided_page_range(page.number, on_each_side=1, on_ends=1)
    targets: list[tuple[int | str, int | str]] = [(number, number) for number in near]
    if page.has_previous():
        targets.insert(0, ("Previous", page.number - 1))
    if page.has_next():
        targets.append(("Next", page.number + 1))
    return {"page": page, "label": label, "links": [(text, url(number)) for text, number in targets]}
