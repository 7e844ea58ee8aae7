"""Fills an experiment with a month of traces, by SQL that makes the rows. It runs in an instance's shell.

A trace has a root span, a retrieval and a call of one of four models, a prompt version, and three scores. The oldest
are the examples of three evaluations: two with equal inputs, and one whose inputs also hold its prompt.
"""

from django.db import connection

from database.fields import now_ms
from database.transactions import write_transaction
from operations.projects import create_project
from projects.actors import Actor
from traces import records
from traces.models.rollups import DAY, HOUR
from traces.services import rollups
from tracking.models import Experiment, Status
from tracking.services.candidates import create_candidate, update_candidate
from tracking.services.experiments import create_experiment

RARE = 10_000
"""One trace in so many fails the score `safe`, and one in 19 `polite`. Four in five pass `correct`."""
PER_TRANSACTION = 50_000
EXAMPLES = 10_000


def fill(count: int) -> None:
    actor = Actor.operator(create_project("bench", visibility="public"))
    experiment = create_experiment(actor, "assistant")
    start_ms = now_ms() - 29 * DAY
    for first in range(1, count + 1, PER_TRANSACTION):
        with write_transaction(), connection.cursor() as cursor:
            if connection.vendor == "postgresql":
                # Checking the foreign keys would take most of the time.
                cursor.execute("SET LOCAL session_replication_role = replica")
            numbers = (
                f"WITH RECURSIVE n(i) AS (SELECT CAST({first} AS bigint) "
                f"UNION ALL SELECT i + 1 FROM n WHERE i < {min(first + PER_TRANSACTION - 1, count)})"
            )
            for statement in _statements(actor.project.pk, experiment.pk, start_ms, count):
                cursor.execute(f"{numbers} {statement}")
    for number, prompt in enumerate(("", "", "Answer in one word. " * 20)):
        _evaluate(actor, experiment, number * EXAMPLES, prompt)
    if connection.vendor == "postgresql":
        # What autovacuum does within a minute.
        connection.cursor().execute("VACUUM ANALYZE")
    with write_transaction():
        rollups.mark_times((experiment.pk, moment) for moment in range(start_ms, now_ms() + HOUR, HOUR))


@write_transaction()
def _evaluate(actor: Actor, experiment: Experiment, after: int, prompt: str) -> None:
    """Make an evaluation of the traces that follow the one numbered `after`, and give each an expectation."""
    run_id = create_candidate(actor, experiment).eid
    update_candidate(actor, run_id, status=Status.FINISHED)
    own = f"BETWEEN {after + 1} AND {after + EXAMPLES}"
    text = f"{prompt}Question ' || (owner_id / 3 - {after}) || '. {'words ' * 30}"
    question = f"""'{{"messages": [{{"role": "user", "content": "{text}"}}]}}'"""
    with connection.cursor() as cursor:
        for statement in (
            f"INSERT INTO tracking_tracelink (trace_id, kind, target) SELECT id, 'run', '{run_id}' "
            f"FROM tracking_trace WHERE id {own}",
            f"UPDATE tracking_spanattribute SET value = {question}, is_json = TRUE "
            f"WHERE key = '{records.INPUTS}' AND owner_id IN (SELECT id FROM tracking_span WHERE trace_id {own})",
            f"UPDATE traces_score SET run_id = '{run_id}' WHERE trace_id {own}",
            f"UPDATE tracking_assessment SET run_id = '{run_id}' WHERE trace_id {own}",
            f"""INSERT INTO tracking_assessment (id, trace_id, eid, name, kind, text, is_json, rationale, source_type,
                source_id, span_eid, run_id, session, metadata, overrides, is_valid, author, created_ms, updated_ms)
            SELECT -id, id, 'a-9', 'answer', 'expectation', 'Answer ' || (id - {after}), FALSE, '', 'HUMAN', '', '', '',
                '', '{{}}', '', TRUE, 'benchmark', start_ms, start_ms FROM tracking_trace WHERE id {own}""",
        ):
            cursor.execute(statement)


def roll_up() -> None:
    for experiment_id, hours in rollups.due_days(quiet_ms=0):
        rollups.remake(experiment_id, hours)


def _chance(salt: int, size: int) -> str:
    """Return SQL for a number below `size` that looks random, and depends on the trace's number `i` alone."""
    return f"((i * i % 1000003 * {salt} + i * 7919) % 1000003 % {size})"


def _each(*values: str) -> str:
    """Return SQL for the value that belongs to the row number `k`."""
    return f"CASE k {' '.join(f'WHEN {at} THEN {value}' for at, value in enumerate(values))} END"


def _rows(count: int) -> str:
    """Return SQL that makes so many rows for each trace, with `k` counting them."""
    return f"FROM n CROSS JOIN ({' UNION ALL '.join(f'SELECT {at} AS k' for at in range(count))}) AS own"


def _statements(project: int, experiment: int, start_ms: int, count: int) -> list[str]:
    start = f"({start_ms} + i * {29 * DAY} / {count})"
    duration = f"(100 + {_chance(11, 100)} * {_chance(13, 100)} * {_chance(17, 100)} / 50)"
    state = f"CASE WHEN {_chance(19, 50)} = 0 THEN 'ERROR' ELSE 'OK' END"
    tokens = f"(100 + {_chance(23, 2000)})"
    usage = f"""'{{"input_tokens": ' || {tokens} || ', "output_tokens": 100, '"""
    usage += f""" || '"total_tokens": ' || ({tokens} + 100) || '}}'"""
    cost = f"""'{{"total_cost": ' || {tokens} || 'e-6}}'"""
    question, answer = f"'Question ' || i || '. {'words ' * 10}'", f"'{'answer ' * 10}'"
    span_id = "'000000000000000' || (k + 1)"
    passes = _each(f"{_chance(29, 5)} > 0", f"i % {RARE} <> 7", "i % 19 <> 7")
    score_name = _each("'correct'", "'safe'", "'polite'")
    attributes = [
        (0, records.INPUTS, question, False),
        (0, records.OUTPUTS, answer, False),
        (2, records.MODEL, f"'model-' || {_chance(31, 4)}", False),
        (2, records.PROVIDER, "'local'", False),
        (2, records.USAGE, usage, True),
        (2, records.COST, cost, True),
    ]
    spans, keys, texts, are_json = zip(*attributes, strict=True)
    return [
        f"""INSERT INTO tracking_trace (id, project_id, experiment_id, eid, name, state, start_ms, duration_ms,
            client_request_id, request_preview, response_preview, has_info, span_count, author, updated_ms)
        SELECT i, {project}, {experiment}, 'tr-{"0" * 22}' || (1000000000 + i), 'answer', {state}, {start}, {duration},
            '', {question}, {answer}, TRUE, 3, 'benchmark', {start} FROM n""",
        f"INSERT INTO tracking_tracetag (owner_id, key, value) SELECT i, '{records.NAME}', 'answer' FROM n",
        f"""INSERT INTO tracking_tracemetadata (owner_id, key, value)
        SELECT i, {_each(repr(records.TRACE_USAGE), repr(records.TRACE_COST))}, {_each(usage, cost)} {_rows(2)}""",
        f"""INSERT INTO tracking_tracelink (trace_id, kind, target)
        SELECT i, 'prompt', 'answer/' || (1 + 5 * i / {count + 1} + {_chance(37, 2)}) FROM n""",
        f"""INSERT INTO tracking_span (id, trace_id, eid, parent_eid, name, type, kind, status, status_message,
            start_ns, end_ns, events, links)
        SELECT 3 * i + k, i, {span_id}, CASE WHEN k = 0 THEN '' ELSE '0000000000000001' END,
            {_each("'answer'", "'retrieve'", "'generate'")}, {_each("'CHAIN'", "'RETRIEVER'", "'LLM'")}, 'INTERNAL',
            {state}, '', {start} * 1000000, ({start} + {duration}) * 1000000, '', '' {_rows(3)}""",
        f"""INSERT INTO tracking_spanattribute (owner_id, key, value, is_json)
        SELECT 3 * i + {_each(*map(str, spans))}, {_each(*map(repr, keys))}, {_each(*texts)},
            {_each(*map(str, are_json))} {_rows(len(attributes))}""",
        f"""INSERT INTO tracking_assessment (id, trace_id, eid, name, kind, text, is_json, rationale, source_type,
            source_id, span_eid, run_id, session, metadata, overrides, is_valid, author, created_ms, updated_ms)
        SELECT 3 * i + k, i, 'a-' || k, {score_name}, 'feedback', CASE WHEN {passes} THEN 'true' ELSE 'false' END,
            TRUE, '', 'CODE', 'benchmark', '', '', '', '{{}}', '', TRUE, 'benchmark', {start}, {start} {_rows(3)}""",
        f"""INSERT INTO traces_score (trace_id, name, run_id, outcome, value, text, assessment_id, parts, is_corrected,
            is_current)
        SELECT i, {score_name}, '', CASE WHEN {passes} THEN 'pass' ELSE 'fail' END,
            CASE WHEN {passes} THEN 1 ELSE 0 END, '', 3 * i + k, 1, FALSE, TRUE {_rows(3)}""",
    ]
