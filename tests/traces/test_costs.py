"""What calls cost by the public prices, and how a trace adds them up."""

import itertools
import random
from datetime import UTC, datetime

import pytest

from projects.models import Role
from tests.parity.dialects import SPANS
from tests.support.costs import call, cost_of, finish_repricing, log_call
from tests.support.pages import html_of, signed_in, text_of
from tests.support.traces import CHILD, OTHER, ROOT, export, log, new_id, search, span, stored
from traces import records
from traces.models import TraceMetadata

MINI = 0.00021
UNKNOWN = (None, "1")
AGENT = {records.TYPE: "AGENT"}
STREAMED = {records.TYPE: "CHAT_MODEL", records.MODEL: "gpt-4o-mini"}


def given(total):
    return {records.COST: {"total_cost": total}}


def test_a_known_model_is_priced_and_the_span_says_by_whom(api):
    [found] = stored(trace_id := log_call(api, call()))

    assert found.attributes[records.COST] == {"input_cost": 0.00015, "output_cost": 0.00006, "total_cost": MINI}
    assert found.attributes[records.COST_SOURCE] == "genai-prices"
    assert cost_of(trace_id) == (MINI, None)


@pytest.mark.parametrize(
    ("attributes", "expected"),
    [
        (call(" GPT-4o-Mini-2024-07-18"), MINI),
        (call("openai/gpt-4o-mini"), MINI),
        (call(provider="langchain"), MINI),
        (call(cache_read_input_tokens=800), 0.00015),
        (call(input=200, cache_read_input_tokens=800), 0.00015),
        (call(input=800, cache_read_input_tokens=200, total_tokens=1100), 0.000195),
        (call("claude-haiku-4-5", "openai", cache_creation_input_tokens=1000), 0.00175),
        (
            call("claude-haiku-4-5", cache_creation_input_tokens=1000, cache_creation_input_tokens_above_1hr=1000),
            0.0025,
        ),
        (call("claude-sonnet-4-5", input=300_000, output=0), 1.8),
        (call("gemini-2.5-flash", total_tokens=2000), 0.0028),
        ({records.TYPE: "EMBEDDING", **call("text-embedding-3-small"), records.USAGE: {"total_tokens": 1000}}, 0.00002),
        (call("deepseek/deepseek-r1:free", "openrouter"), 0),
        (call("ft:gpt-4o-mini-2024-07-18:team::abc", "openai"), 0.00042),
        (call() | given(5.0), 5),
        (call() | given(0.0), 0),
        (call() | {records.COST: 0.5}, 0.5),
        (call() | {records.COST: {"input_cost": 0.1, "output_cost": 0.2}}, 0.3),
        (call() | {"llm.cost.total": 0.5}, 0.5),
    ],
)
def test_a_call_costs(api, attributes, expected):
    assert cost_of(log_call(api, attributes)) == (expected, None)


@pytest.mark.parametrize(
    "attributes",
    [
        call("sommelier-7b"),
        call(None),
        call("deepseek-r1", "ollama"),
        call("ollama/deepseek-r1"),
        call("gpt-oss-20b", "vllm"),
        call("gpt-oss-20b", "openai"),
        call("deepseek-r1:7b", "openai"),
        call("deepseek-r1:latest"),
        call("deepseek-ai/DeepSeek-R1-Distill-Qwen-7B", "openai"),
        STREAMED,
        call("whisper-1"),
        call("gemma-3", "google"),
        call("gpt-4o-mini\0"),
        call(["gpt-4o-mini"]),
        call() | AGENT,
        call() | {records.USAGE: {"total_tokens": 1100}},
        call() | {records.USAGE: {"input_tokens": -5, "output_tokens": 100, "total_tokens": 1100}},
        call() | {records.COST: {"total_cost": float("nan")}},
    ],
)
def test_a_cost_that_cannot_be_known_is_not_zero(api, attributes):
    assert cost_of(log_call(api, attributes)) == UNKNOWN


def test_a_span_that_used_no_tokens_leaves_no_gap(api):
    assert cost_of(log_call(api, STREAMED | call(input=0, output=0))) == (None, None)
    assert cost_of(log_call(api, STREAMED, status={"code": 2})) == (None, None)
    assert cost_of(log_call(api, {records.TYPE: "TOOL", records.INPUTS: {"model": "Corolla"}})) == (None, None)


@pytest.mark.parametrize("provider", ["azure.ai.openai", "az.ai.openai", "az.ai.inference", "azure_openai"])
def test_each_name_of_azure_gets_its_prices(api, provider):
    assert cost_of(log_call(api, call("phi-4", provider))) == cost_of(log_call(api, call("phi-4", "azure"))) != UNKNOWN


@pytest.mark.parametrize(
    ("parent", "children", "shown"),
    [
        ({}, [call(), STREAMED], ("≥ 1,100", "≥ $0.00021")),
        ({}, [STREAMED], ("unknown", "unknown")),
        ({}, [call(), STREAMED | given(1.0)], ("≥ 1,100", "$1.00")),
        (STREAMED, [call()], ("1,100", "$0.00021")),
        (call(), [STREAMED], ("1,100", "$0.00021")),
        (call() | AGENT, [call(), STREAMED], ("≥ 1,100", "≥ $0.00021")),
    ],
)
def test_a_call_that_reports_no_tokens_makes_the_totals_lower_bounds(api, project, trace_id, parent, children, shown):
    export(api, span(trace_id, attributes=parent))
    export(api, *(span(trace_id, f"{n:016x}", attributes=each) for n, each in enumerate(children, 1)))
    reader, pages = signed_in(project, Role.GUEST), f"/{project.path}/-/ml"

    overview = reader.get(f"{pages}/experiments/0/traces/overview").context["whole"]
    [row] = reader.get(f"{pages}/experiments/0/traces").context["rows"]
    assert (overview.tokens, overview.cost) == row["totals"] == shown
    text = text_of(html_of(reader.get(f"{pages}/traces/{trace_id}")))
    assert f"Tokens {shown[0]} " in text
    assert f"Cost {shown[1]} " in text


def test_a_model_that_costs_nothing_needs_no_tokens(api):
    trace_id = log_call(api, STREAMED)
    for rate, expected in ((0, (0, None)), (1, UNKNOWN)):
        api.post("prices/set", model="gpt-4o-mini", input=rate, output=0)
        finish_repricing()
        assert cost_of(trace_id) == cost_of(log_call(api, STREAMED)) == expected


def test_repricing_marks_a_call_without_tokens_that_was_stored_before(api):
    trace_id = log_call(api, STREAMED)
    TraceMetadata.objects.all().delete()

    api.post("prices/reprice")
    finish_repricing()

    assert cost_of(trace_id) == UNKNOWN


def test_a_call_gets_the_price_of_its_day(api):
    days = [int(datetime(2025, month, 1, tzinfo=UTC).timestamp()) for month in (5, 7)]

    costs = [cost_of(log_call(api, call("o3"), start=day, end=day + 1))[0] for day in days]

    assert costs == [0.014, 0.0028]


@pytest.mark.parametrize(
    ("parent", "children", "expected"),
    [
        ({}, [call(), call("sommelier")], (MINI, "1")),
        (call(), [call()], (MINI, None)),
        (call("alias"), [call()], (MINI, None)),
        (call(), [call("deployment")], (MINI, None)),
        (call("alias"), [call("deployment")], UNKNOWN),
        (call(), [call(cache_read_input_tokens=800)], (0.00015, None)),
        (call(cache_read_input_tokens=800), [call()], (0.00015, None)),
        (call(), [call() | given(5.0)], (5, None)),
        (call() | given(5.0), [call(), call("sommelier")], (5, None)),
        (call(input=2000, output=200), [call(), call("sommelier")], (MINI, "1")),
        (call(input=2000, output=200), [call(), call("gpt-4o")], (0.00371, None)),
        (call(input=2000, output=200), [call()], (0.00042, None)),
        (call(input=2000, output=200) | AGENT, [call(), call()], (0.00042, None)),
        (call(input=2000, output=200) | AGENT, [call()], (MINI, "1")),
    ],
)
def test_each_call_counts_once_in_whatever_order_the_spans_come(api, parent, children, expected):
    def spans(eid):
        below = [span(eid, f"{n + 1:016x}", attributes=each, parentSpanId=CHILD) for n, each in enumerate(children)]
        return [[span(eid, ROOT, attributes=parent)], [span(eid, CHILD)], below]

    export(api, *itertools.chain(*spans(at_once := new_id())))
    assert cost_of(at_once) == expected
    for order in itertools.permutations(range(3)):
        parts = spans(trace_id := new_id())
        for index in order:
            export(api, *parts[index])
        assert cost_of(trace_id) == expected, order


@pytest.mark.parametrize(
    ("name", "start", "response", "calls"),
    [("sdk", 2, "one", 1), ("library", 2, "one", 2), ("sdk", 3, "one", 2), ("sdk", 2, "another", 2)],
)
def test_two_libraries_that_trace_one_call_side_by_side_count_once(api, trace_id, name, start, response, calls):
    export(api, span(trace_id, CHILD, "library", call() | {records.RESPONSE_ID: "one"}, start=1, end=3))
    export(api, span(trace_id, OTHER, name, call() | {records.RESPONSE_ID: response}, start=start, end=3))

    assert cost_of(trace_id) == (calls * MINI, None)


def test_a_span_that_comes_again_replaces_its_share(api, trace_id):
    export(api, span(trace_id), span(trace_id, CHILD, attributes=call()), span(trace_id, OTHER, attributes=call("own")))
    assert search(api, f"metadata.`{records.UNPRICED_CALLS}` IS NOT NULL") == [trace_id]

    export(api, span(trace_id, OTHER, attributes=call()))
    assert cost_of(trace_id) == (0.00042, None)

    export(api, span(trace_id, CHILD, attributes=call("own")), span(trace_id, OTHER))
    assert cost_of(trace_id) == UNKNOWN


@pytest.mark.parametrize("info_first", [True, False])
def test_the_cost_that_a_client_gave_for_the_whole_trace_stays(api, trace_id, info_first):
    steps = [
        lambda: log(api, trace_id, trace_metadata={records.TRACE_COST: '{"total_cost": 7}'}),
        lambda: export(api, span(trace_id, CHILD, attributes=call()), span(trace_id, OTHER, attributes=call("own"))),
    ]
    for step in steps if info_first else reversed(steps):
        step()

    assert cost_of(trace_id) == (7, None)


def test_a_copied_span_is_priced_anew_or_else_keeps_its_cost(api):
    copied = given(5.0) | {records.COST_SOURCE: "project"}

    assert [cost_of(log_call(api, call(model) | copied))[0] for model in ("gpt-4o-mini", "own")] == [MINI, 5]


def test_numbered_messages_become_a_list_in_their_order(api):
    numbered = {f"gen_ai.prompt.{n}.{field}": f"{field} {n}" for n in (10, 2) for field in ("role", "content")}

    [found] = stored(log_call(api, numbered))

    assert found.inputs == [{"role": f"role {n}", "content": f"content {n}"} for n in (2, 10)]


def test_no_odd_value_under_a_known_key_loses_the_span_or_stops_the_job(api):
    rng = random.Random(1)
    odd = [
        "",
        "a\0",
        "1e400",
        '"7"',
        -1,
        0,
        0.5,
        1e-320,
        2**63 - 1,
        float("nan"),
        float("inf"),
        True,
        [],
        [[1]],
        {"a": 1},
    ]
    usage = call(cache_read_input_tokens=1, cache_creation_input_tokens=1, cache_creation_input_tokens_above_1hr=1)
    costly = call() | {
        records.COST: {"input_cost": 1, "total_cost": 1},
        records.COST_SOURCE: "",
        records.RESPONSE_ID: "",
    }

    def spoil(value):
        if rng.random() < 0.25:
            return rng.choice(odd)
        return {key: spoil(each) for key, each in value.items()} if isinstance(value, dict) else value

    ids = [new_id() for _ in range(100)]
    sound = [*SPANS.values(), *[usage, costly] * 30]
    for span_id in ROOT, CHILD, OTHER:
        spoiled = [{key: spoil(value) for key, value in rng.choice(sound).items()} for _ in ids]
        export(api, *(span(eid, span_id, attributes=each) for eid, each in zip(ids, spoiled, strict=True)))
    costs = [cost_of(eid) for eid in ids]

    api.post("prices/reprice")
    finish_repricing()

    assert [cost_of(eid) for eid in ids] == costs
    assert all(total is None or total >= 0 for total, _ in costs)
