import base64
import json
import random
import re

import pytest

from artifacts import files
from artifacts.owners import owner_of
from projects.models import Role
from tests.support.api import content_of
from tests.support.pages import html_of, signed_in, text_of
from tests.support.reviews import ML, log
from traces import records
from traces.chats.messages import read_chat
from traces.chats.repeats import Thread
from traces.views.conversations import Layout
from traces.views.media import Attachments
from traces.views.span_values import SpanValue

PAGE = f"{ML}/traces/a"
PNG = b"\x89PNG\r\n\x1a\n" + b"\xff" * 16
BASE64 = base64.b64encode(PNG).decode()
IMAGE = f"data:image/png;base64,{BASE64}"
CITY, ARGUMENTS = {"city": "Oslo"}, '{"city": "Oslo"}'
CALL = {"id": "c1", "type": "function", "function": {"name": "weather", "arguments": ARGUMENTS}}

REQUESTS = {
    "OpenAI's chat": {
        "messages": [
            {"role": "system", "content": "Be brief."},
            {
                "role": "user",
                "content": [{"type": "text", "text": "Cold?"}, {"type": "image_url", "image_url": {"url": IMAGE}}],
            },
            {"role": "assistant", "content": None, "refusal": None, "tool_calls": [CALL]},
            {"role": "tool", "tool_call_id": "c1", "content": "Snow"},
        ]
    },
    "OpenAI's responses": {
        "instructions": "Be brief.",
        "input": [
            {
                "role": "user",
                "content": [{"type": "input_text", "text": "Cold?"}, {"type": "input_image", "image_url": IMAGE}],
            },
            {"type": "function_call", "id": "f", "call_id": "c1", "name": "weather", "arguments": ARGUMENTS},
            {"type": "function_call_output", "call_id": "c1", "output": "Snow"},
        ],
    },
    "Anthropic": {
        "system": [{"type": "text", "text": "Be brief."}],
        "messages": [
            {
                "role": "user",
                "content": [
                    "Cold?",
                    {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": BASE64}},
                ],
            },
            {"role": "assistant", "content": [{"type": "tool_use", "id": "c1", "name": "weather", "input": CITY}]},
            {
                "role": "user",
                "content": [
                    {"type": "tool_result", "tool_use_id": "c1", "content": [{"type": "text", "text": "Snow"}]}
                ],
            },
        ],
    },
    "Gemini": {
        "config": {"system_instruction": "Be brief."},
        "contents": [
            {
                "parts": [
                    {"text": "Cold?", "inline_data": None},
                    {"inlineData": {"mimeType": "image/png", "data": BASE64.replace("/", "_")}},
                ]
            },
            {"role": "model", "parts": [{"text": None, "function_call": {"name": "weather", "args": CITY}}]},
            {"role": "user", "parts": [{"functionResponse": {"name": "weather", "response": "Snow"}}]},
        ],
    },
    "LangChain": [
        [
            ["system", "Be brief."],
            {
                "lc": 1,
                "id": ["schema", "HumanMessage"],
                "kwargs": {"content": ["Cold?", {"type": "image", "base64": BASE64}]},
            },
            {
                "type": "ai",
                "content": "",
                "tool_calls": [{"name": "weather", "args": CITY, "id": "c1", "type": "tool_call"}],
            },
            {"type": "tool", "data": {"content": "Snow", "tool_call_id": "c1"}},
        ]
    ],
    "OpenTelemetry": [
        {"role": "system", "parts": [{"type": "text", "content": "Be brief."}]},
        {
            "role": "user",
            "parts": [
                {"type": "text", "content": "Cold?"},
                {"type": "blob", "mime_type": "image/png", "content": BASE64},
            ],
        },
        {"role": "assistant", "parts": [{"type": "tool_call", "id": "c1", "name": "weather", "arguments": CITY}]},
        {"role": "tool", "parts": [{"type": "tool_call_response", "id": "c1", "response": "Snow"}]},
    ],
}
RESPONSES = {
    "OpenAI's chat": {"id": "x", "choices": [{"message": {"role": "assistant", "content": "Yes."}}]},
    "OpenAI's responses": {
        "object": "response",
        "output": [{"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "Yes."}]}],
    },
    "Anthropic": {"type": "message", "role": "assistant", "content": [{"type": "text", "text": "Yes."}]},
    "Gemini": {"candidates": [{"content": {"role": "model", "parts": [{"text": "Yes."}]}}]},
    "LangChain": {"generations": [[{"text": "Yes.", "message": {"type": "ai", "content": "Yes."}}]]},
    "OpenTelemetry": [{"role": "assistant", "parts": [{"type": "text", "content": "Yes."}], "finish_reason": "stop"}],
}
READS_AS = [
    ("System", ["Be brief."]),
    ("User", ["Cold?", IMAGE]),
    ("Assistant", [f"call weather {ARGUMENTS}"]),
    ("Tool", ["result weather Snow"]),
    ("Assistant", ["Yes."]),
]


@pytest.fixture
def guest(project):
    return signed_in(project, Role.GUEST)


def conversation(response):
    def words(block):
        if block.media:
            return block.media.image
        return block.text if block.kind == "text" else f"{block.kind} {block.name} {block.text}"

    bubbles = [bubble for _, shown in response.context["ends"] for bubble in shown.history + shown.bubbles]
    return [(bubble.role, [words(block) for block in bubble.blocks]) for bubble in bubbles]


def user(*parts):
    return {"role": "user", "content": list(parts)}


def images_in(page):
    return re.findall(r'<img class="shot" src="(.*?)"', page)


@pytest.mark.parametrize("library", REQUESTS)
def test_each_librarys_messages_read_as_the_same_conversation(actor, guest, library):
    log(actor, "a", REQUESTS[library], RESPONSES[library])

    response = guest.get(PAGE)

    assert conversation(response) == READS_AS
    assert [json.loads(shown.raw) for _, shown in response.context["ends"]] == [REQUESTS[library], RESPONSES[library]]
    assert images_in(response.text) == [IMAGE]
    assert f"Calls weather {ARGUMENTS} Tool Result of weather Snow" in text_of(response.text).replace(" c1", "")


def test_flattened_attributes_read_as_that_conversation_too(actor, guest):
    asked = {
        "10.message.role": "tool",
        "10.message.tool_call_id": "c1",
        "10.message.content": "Snow",
        "0.message.role": "system",
        "0.message.content": "Be brief.",
        "1.message.role": "user",
        "1.message.contents.0.message_content.type": "text",
        "1.message.contents.0.message_content.text": "Cold?",
        "1.message.contents.1.message_content.type": "image",
        "1.message.contents.1.message_content.image.image.url": IMAGE,
        "2.message.role": "assistant",
        "2.message.tool_calls.0.tool_call.id": "c1",
        "2.message.tool_calls.0.tool_call.function.name": "weather",
        "2.message.tool_calls.0.tool_call.function.arguments": ARGUMENTS,
    }
    attributes = {f"llm.input_messages.{key}": value for key, value in asked.items()}
    attributes |= {"gen_ai.completion.0.role": "assistant", "gen_ai.completion.0.content": "Yes.", records.TYPE: "LLM"}
    log(actor, "a", outputs="Yes.", attributes=attributes)

    assert conversation(guest.get(PAGE)) == READS_AS


def test_instructions_other_arguments_reasoning_errors_and_an_early_stop_are_shown(actor, guest):
    failed = {"type": "tool_result", "tool_use_id": "c9", "content": "Timed out", "is_error": True}
    inputs = {"request": {"messages": [user(failed), user({"type": "hologram", "id": 7})], "seed": 3}, "tenant": "<i>"}
    answer = {"role": "assistant", "content": [{"type": "thinking", "thinking": "Hmm"}], "stop_reason": "max_tokens"}
    log(actor, "a", inputs, answer, attributes={"gen_ai.system_instructions": '[{"type": "text", "content": "Hi"}]'})

    page = html_of(guest.get(PAGE))

    for shown in ("System Hi Tool Result Error c9 Timed out", '"hologram"', "tenant <i> request.seed 3"):
        assert shown in text_of(page)
    assert "stopped early: max_tokens Reasoning Hmm" in text_of(page)


def test_an_agent_that_returns_the_whole_conversation_shows_its_answer_once(actor, guest):
    answer = {"type": "ai", "content": "Yes."}
    log(actor, "a", {"messages": [["user", "Cold?"]]}, {"messages": [{"type": "human", "content": "Cold?"}, answer]})

    assert conversation(guest.get(PAGE)) == [("User", ["Cold?"]), ("Assistant", ["Yes."])]


@pytest.mark.parametrize(
    "value",
    [
        {"input": "Embed this", "model": "small"},
        {"role": "engineer", "content": "A CV"},
        {"choices": ["red", "white"]},
        [{"type": "phone_call", "id": 1}],
        [user("Hi"), "and a string"],
        ["user", "system"],
        [["user", "system"]],
        {"messages": []},
    ],
    ids=str,
)
def test_other_data_is_no_conversation(value):
    assert read_chat(value) is None


def test_only_raster_images_are_drawn_and_no_other_host_is_named_in_an_attribute(actor, guest):
    drawing = base64.b64encode(b'<svg xmlns="http://www.w3.org/2000/svg"/>').decode()
    addresses = [
        "https://images.example/a.png",
        "//images.example/a.png",
        "/users/account",
        f"data:image/svg+xml;base64,{drawing}",
        f"data:image/png;base64,{drawing}",
        f'{IMAGE}" title="',
        "mlflow-attachment://missing?content_type=image%2Fpng",
        "mlflow-attachment://../traces.json?content_type=image%2Fpng",
        f"data:text/html;base64,{BASE64}",
    ]
    log(actor, "a", [user(*({"type": "image_url", "image_url": {"url": each}} for each in addresses))])

    page = html_of(guest.get(PAGE))

    assert images_in(page) == [IMAGE]
    assert "kept elsewhere: https://images.example/a.png" in page
    assert not re.search(r'(src|href)="[^"]*images\.example', page)


def test_an_attachment_is_drawn_by_its_bytes_and_any_other_is_a_download(actor, guest):
    kinds = {"photo": "image%2Fpng", "fake": "image%2Fpng", "drawing": "image%2Fsvg%2Bxml"}
    trace = log(actor, "a", {name: f"mlflow-attachment://{name}?content_type={kind}" for name, kind in kinds.items()})
    for name in kinds:
        files.upload(actor, owner_of(trace), f"attachments/{name}", [PNG if name == "photo" else b"<svg/>"])
    log(actor, "b")

    page = html_of(guest.get(PAGE))
    photo, fake = (guest.get(f"{PAGE}/attachments/{name}") for name in ("photo", "fake"))

    assert images_in(page) == [f"{PAGE}/attachments/photo", f"{PAGE}/attachments/fake"]
    assert f'<a href="{PAGE}/attachments/drawing">' in page
    assert (photo["Content-Type"], photo["Content-Disposition"], content_of(photo)) == ("image/png", "inline", PNG)
    assert (fake["Content-Type"], fake["Content-Disposition"][:10], content_of(fake)) == (
        "application/octet-stream",
        "attachment",
        b"<svg/>",
    )
    assert guest.get(f"{ML}/traces/b/attachments/photo").status_code == 404


def test_a_large_image_does_not_turn_its_chat_into_json(actor, guest):
    large = IMAGE + "A" * 2_000_000
    log(actor, "a", [user("Cold?", large)])
    assert conversation(guest.get(PAGE)) == [("User", ["Cold?", large])]


@pytest.mark.parametrize(
    ("make", "shown"),
    [
        (lambda: [user(f"Number {n}") for n in range(5000)], "4,799 messages are left out here."),
        (lambda: [user("x" * 1_000_000), user("The question")], "The question"),
        (lambda: [user(*["word"] * 20_000)], "cut short"),
        (
            lambda: [user({"type": "tool_result", "content": [{"type": "text", "text": "a"}] * 9000})],
            "8,800 more parts",
        ),
        (lambda: [user(*[IMAGE] * 100)], "one too many"),
        (lambda: [user("x" * 9_000_000)], "cut short"),
        (lambda: [[]] * 200_000, "cut short"),
    ],
)
def test_a_huge_chat_makes_a_small_page_that_says_what_it_leaves_out(actor, guest, make, shown):
    log(actor, "a", make())

    page = html_of(guest.get(PAGE))

    assert len(page) < 250_000
    assert shown in page


def test_messages_with_any_field_replaced_are_laid_out(actor):
    attachments, chance = Attachments(actor.project, log(actor, "a")), random.Random(1)
    odd = [None, 0, True, float("nan"), "", "\0", '"\\ud800"', "data:;base64,", "user", [], [[]], [None], {}, CALL]
    odd += [{"type": []}, {"parts": 1}, "mlflow-attachment://", user("x")]

    def damage(value):
        if chance.random() < 0.06:
            return chance.choice(odd)
        if isinstance(value, dict):
            return {key: damage(each) for key, each in value.items()}
        return [damage(each) for each in value] if isinstance(value, list) else value

    chats = 0
    for value in map(damage, [*REQUESTS.values(), *RESPONSES.values()] * 300):
        chat = read_chat(value, is_prompt=True)
        shown = Layout(1000, 20).show(SpanValue(value, chat), attachments)
        assert bool(shown.bubbles) != bool(shown.excerpt)
        assert "".join(block.text for bubble in shown.bubbles for block in bubble.blocks).encode().count(b"\0") == 0
        if chat:
            chats += 1
            assert Thread().add_turn(chat.messages, [])[0] == chat.messages
    assert chats > 1500
