"""What a client says about a trace as a whole: its times and state, tags, metadata and links."""

from collections.abc import Iterable, Mapping, Sequence

from database.transactions import write_transaction
from projects.actors import Actor
from projects.models import Role
from protocol import limits
from protocol.errors import InvalidParameter, NotFound, invalid_value, shorten
from traces import records, sql, values
from traces.models import Trace, TraceLink, TraceMetadata, TraceTag
from traces.services import assessments, locks, rollups, totals
from tracking import selectors
from tracking.models import Experiment
from tracking.services import experiments, pairs


@write_transaction()
def log_trace(actor: Actor, experiment: Experiment, info: records.TraceInfo) -> Trace:
    """Create a trace, or complete the one that its spans made. Doing it twice is harmless."""
    experiments.check_writable(actor, experiment)
    start_ms = records.check_time("request_time", info.start_ms)
    [trace] = locks.get_or_create_for_update(actor, experiment, {info.trace_id: start_ms})
    if trace.has_info and trace.experiment_id != experiment.pk:
        raise InvalidParameter(f"Trace with ID '{trace.eid}' already exists in another experiment.")
    # A second process may have sent its spans to an experiment of its own. The root's process decides.
    trace.experiment = experiment
    store(trace, info)
    if info.assessments:
        assessments.store_all(actor, trace, info.assessments)
    return trace


@write_transaction()
def end_trace(
    actor: Actor, trace_id: str, end_ms: int, state: str, *, tags: Mapping[str, str], metadata: Mapping[str, str]
) -> Trace:
    """Record a trace's end, state, tags and metadata. MLflow 2 logs the trace itself when it starts."""
    trace = locks.get_for_update(actor, trace_id)
    duration = records.check_time("timestamp_ms", end_ms) - trace.start_ms
    info = records.TraceInfo(trace_id, trace.start_ms, duration, state, tags=dict(tags), metadata=dict(metadata))
    _apply_info(trace, info)
    return trace


@write_transaction()
def set_trace_tags(actor: Actor, trace_id: str, tags: Mapping[str, str]) -> None:
    """Set tags of a trace, other than those that the server sets."""
    trace = locks.get_for_update(actor, trace_id)
    _check_changeable(tags)
    write_tags(trace, tags)


@write_transaction()
def delete_trace_tag(actor: Actor, trace_id: str, key: str) -> None:
    """Delete a tag of a trace."""
    trace = locks.get_for_update(actor, trace_id)
    _check_changeable([key])
    if not remove_tag(trace, key):
        raise NotFound(f"No trace tag with key '{shorten(key)}' for trace with ID '{trace.eid}'")


@write_transaction()
def link_traces_to_run(actor: Actor, trace_ids: Sequence[str], run_id: str) -> None:
    """Link traces to a candidate. As in MLflow, trace ids that the project does not know are passed over."""
    actor.require(Role.DEVELOPER)
    candidate = selectors.get_candidate(actor.project, run_id)
    link_run(locks.filter_for_update(actor, trace_ids), candidate.eid)


@write_transaction()
def link_prompts(actor: Actor, trace_id: str, prompts: Iterable[tuple[str, str]]) -> None:
    """Link a trace to the prompts that it used. Each is a name and a version."""
    _link_prompts(locks.get_for_update(actor, trace_id), prompts)


def create_empty(actor: Actor, experiment: Experiment, trace_id: str, author: str) -> Trace:
    """Create a trace for an import to fill with `store`. It keeps its author, and the experiment may be deleted."""
    actor.require(Role.DEVELOPER)
    eid, author = records.check_id("trace_id", trace_id), values.truncate(author, limits.NAME)
    return Trace.objects.create(project=actor.project, experiment=experiment, eid=eid, start_ms=0, author=author)


def store(trace: Trace, info: records.TraceInfo) -> None:
    """Save all of a trace's info but its assessments. The caller holds its lock."""
    trace.start_ms, trace.has_info = records.check_time("request_time", info.start_ms), True
    trace.client_request_id = limits.check_text("client_request_id", info.client_request_id, limits.NAME)
    _apply_info(trace, info)


def _apply_info(trace: Trace, info: records.TraceInfo) -> None:
    limits.check_choice("state", info.state, records.STATES)
    if info.duration_ms is not None:
        records.check_time("the trace's end", trace.start_ms + info.duration_ms)
    trace.state, trace.duration_ms = info.state, info.duration_ms
    # MLflow 2 has its previews among the metadata.
    if request := info.request_preview or info.metadata.get(records.TRACE_INPUTS):
        trace.request_preview = values.truncate(request, limits.VALUE)
    if response := info.response_preview or info.metadata.get(records.TRACE_OUTPUTS):
        trace.response_preview = values.truncate(response, limits.VALUE)
    # A trace that is copied from another server says where that one kept it.
    _store_tags(trace, {key: value for key, value in info.tags.items() if key not in records.SERVERS_TAGS})
    pairs.set_tags(TraceMetadata, trace.pk, info.metadata)
    totals.follow_info(trace, info.metadata)
    if run_id := info.metadata.get(records.SOURCE_RUN):
        link_run([trace], run_id)
    locks.save(trace)


def write_tags(trace: Trace, tags: Mapping[str, str]) -> None:
    """Set tags, and save the trace's copy of its name. The caller holds its lock."""
    _store_tags(trace, tags)
    trace.save(update_fields=["name"])


def remove_tag(trace: Trace, key: str) -> bool:
    """Delete a tag, and return whether there was one. The caller holds the trace's lock."""
    if key == records.NAME:
        trace.name = ""
        trace.save(update_fields=["name"])
    return pairs.delete_tag(TraceTag, trace.pk, key)


def _store_tags(trace: Trace, tags: Mapping[str, str]) -> None:
    pairs.set_tags(TraceTag, trace.pk, tags)
    trace.name = tags.get(records.NAME, trace.name)
    # Clients that do not call link-prompts say it with this tag alone.
    if isinstance(listed := values.decode_if_json(tags.get(records.LINKED_PROMPTS)), list):
        named = [each for each in listed if isinstance(each, dict) and each.keys() >= {"name", "version"}]
        _link_prompts(trace, [(str(each["name"]), str(each["version"])) for each in named])


def link_run(traces: Iterable[Trace], run_id: str) -> None:
    """Link traces to a run, which the project need not know. The caller holds their locks."""
    limits.check_text("run_id", run_id, limits.KEY)
    sql.insert_links(TraceLink.Kind.RUN, [(trace.pk, run_id) for trace in traces])


def add_links(trace: Trace, kind: TraceLink.Kind, targets: Iterable[str]) -> None:
    """Link a trace to runs or to prompts, which the project need not know. The caller holds its lock."""
    links = [(trace.pk, limits.check_text(kind, target, limits.NAME)) for target in targets]
    sql.insert_links(kind, links)
    if links and kind == TraceLink.Kind.PROMPT:
        rollups.mark(trace)


def _link_prompts(trace: Trace, prompts: Iterable[tuple[str, str]]) -> None:
    add_links(trace, TraceLink.Kind.PROMPT, (f"{name}/{version}" for name, version in prompts))


def _check_changeable(keys: Iterable[str]) -> None:
    for key in keys:
        if key in records.SERVERS_TAGS:
            raise invalid_value("key", key, "The server sets this tag.")
