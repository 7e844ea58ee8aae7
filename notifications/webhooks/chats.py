"""Writes a message in the form that a chat's incoming webhook takes. Users' text in it mentions nobody."""

import json
import re
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from urllib3.util import parse_url

# Discord refuses more, and the others take more.
MAX_LENGTH = 2000

# Mattermost ignores `mrkdwn`. The word joiner keeps it from finding a mention or a link.
_SLACK_ESCAPES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;", "@": "@\u2060", "]": "]\u2060"})
_DISCORD_MARKUP = re.compile(r"[\\*_~`|<>\[\]#]|^-")
_DISCORD_SUPPRESS_EMBEDS = 4

Lines = Sequence[str]
Payload = dict[str, Any]


class Chat(NamedTuple):
    escape: Callable[[str], str]
    payload: Callable[[Lines, str | None], Payload]


def build_body(url: str, lines: Lines, link: str | None) -> str:
    """Return the JSON for the chat at this URL. The first line and the link stay, and the others as far as they fit."""
    chat = _chat_at(url)
    title, *details = map(chat.escape, lines)
    shown = [title, *details]
    while details and len(_text(shown, link).encode("utf-16-le")) > 2 * MAX_LENGTH:
        details.pop()
        shown = [title, *details, "…"]
    return json.dumps(chat.payload(shown, link))


def _chat_at(url: str) -> Chat:
    """Tell the service by its host. Slack's form is also that of the chats that people host themselves."""
    parts = parse_url(url)
    host, path = f".{parts.host}".rstrip("."), (parts.path or "").rstrip("/")
    if host.endswith((".discord.com", ".discordapp.com")) and not path.endswith("/slack"):
        return Chat(lambda line: _DISCORD_MARKUP.sub(r"\\\g<0>", line), _discord)
    if host == ".chat.googleapis.com":
        # Its mentions and links begin with this sign, for which it has no escape.
        return Chat(lambda line: line.replace("<", "\N{FULLWIDTH LESS-THAN SIGN}"), _google_chat)
    if host.endswith((".api.powerplatform.com", ".logic.azure.com")):
        return Chat(str, _teams)
    return Chat(lambda line: line.translate(_SLACK_ESCAPES), _slack)


def _slack(lines: Lines, link: str | None) -> Payload:
    return {"text": _text(lines, link), "mrkdwn": False}


def _discord(lines: Lines, link: str | None) -> Payload:
    return {"content": _text(lines, link), "allowed_mentions": {"parse": []}, "flags": _DISCORD_SUPPRESS_EMBEDS}


def _google_chat(lines: Lines, link: str | None) -> Payload:
    """It refuses any field that it does not know."""
    return {"text": _text(lines, link)}


def _teams(lines: Lines, link: str | None) -> Payload:
    """Return an Adaptive Card, as a workflow takes it. Unlike a TextBlock, a TextRun is not read as Markdown."""
    card = {
        "type": "AdaptiveCard",
        "version": "1.2",
        "body": [{"type": "RichTextBlock", "inlines": [{"type": "TextRun", "text": line}]} for line in lines],
        "actions": [{"type": "Action.OpenUrl", "title": "Open", "url": link}] if link else [],
    }
    attachment = {"contentType": "application/vnd.microsoft.card.adaptive", "content": card}
    return {"type": "message", "attachments": [attachment]}


def _text(lines: Lines, link: str | None) -> str:
    return "\n".join([*lines, link] if link else lines)
