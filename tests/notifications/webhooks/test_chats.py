"""The form that each chat takes. Nothing is sent."""

import json

import pytest

from notifications.webhooks.chats import build_body

pytestmark = pytest.mark.once

LINK = "https://ml.example.com/a_b_/-/x"
TYPED = "<!channel> <users/all> @everyone [a](b) lr_*"
SLACK, GOOGLE = "https://hooks.slack.com/services/a", "https://chat.googleapis.com/v1/spaces/a/messages?key=b"
DISCORD, TEAMS = "https://Discord.com/api/webhooks/1/a", "https://a.environment.api.powerplatform.com:443/a"


def body(url, lines=("title", TYPED)):
    return json.loads(build_body(url, lines, LINK))


@pytest.mark.parametrize("url", [SLACK, "https://chat.invalid/hooks/a", "https://nodiscord.com/", f"{DISCORD}/slack"])
def test_slacks_form_is_the_usual_one(url):
    text = "&lt;!channel&gt; &lt;users/all&gt; @\u2060everyone [a]\u2060(b) lr_*"
    assert body(url) == {"text": f"title\n{text}\n{LINK}", "mrkdwn": False}


def test_discord_gets_content_that_may_mention_nobody():
    text = r"\<!channel\> \<users/all\> @everyone \[a\](b) lr\_\*"
    assert body(DISCORD) == {"content": f"title\n{text}\n{LINK}", "allowed_mentions": {"parse": []}, "flags": 4}


def test_google_chat_gets_no_field_but_the_text():
    assert body(GOOGLE) == {"text": f"title\n\uff1c!channel> \uff1cusers/all> @everyone [a](b) lr_*\n{LINK}"}


def test_teams_gets_a_card_of_plain_text():
    [attachment] = body(TEAMS)["attachments"]
    assert attachment["contentType"] == "application/vnd.microsoft.card.adaptive"
    card = attachment["content"]
    assert [each["inlines"] for each in card["body"]] == [[{"type": "TextRun", "text": t}] for t in ("title", TYPED)]
    assert [each["url"] for each in card["actions"]] == [LINK]


@pytest.mark.parametrize(("sign", "kept"), [("a", 6), ("_", 3), ("\N{ROCKET}", 3)])
def test_a_long_message_loses_its_last_lines_and_keeps_its_link(sign, kept):
    text = body(DISCORD, ["title", *[sign * 300] * 11])["content"]
    title, *details, cut, link = text.split("\n")
    assert (title, len(details), cut, link) == ("title", kept, "…", LINK)
    assert len(text) <= 2000
