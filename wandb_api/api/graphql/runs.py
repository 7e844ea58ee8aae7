"""A candidate as the client's run."""

import json
import math
import mimetypes
from base64 import b64encode
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Annotated, Any

import msgspec

from database.patterns import like
from packages_app.models import PackageFile
from packages_app.selectors import Tree
from protocol import limits
from protocol.errors import InvalidParameter, shorten
from protocol.times import to_milliseconds
from tracking.artifacts import used_by
from tracking.models import Candidate, ConsoleLine
from wandb_api import runs
from wandb_api.api.graphql import nodes
from wandb_api.models import Run
from wandb_api.reading import history
from wandb_api.reading.runs import config_of, state_of, summary_of, times
from wandb_api.values import Object, to_text
from wandb_api.writing.config import internal

if TYPE_CHECKING:
    from wandb_api.api.graphql.queries import ProjectNode

_Step = Annotated[int, msgspec.Meta(gt=-(2**63), lt=2**63 - 1)]


class _Spec(msgspec.Struct, rename="camel"):
    keys: Annotated[list[str], msgspec.Meta(max_length=limits.LIST_ITEMS)]
    samples: int = 500
    min_step: _Step | None = None
    max_step: _Step | None = None

    @property
    def steps(self) -> range:
        """0.19 leaves `max_step` out. Later clients include it, add `_step` and ask for one sample for each step."""
        asked = _steps(self.min_step, self.max_step)
        is_included = self.keys[-1:] == ["_step"] and self.samples == asked.stop - asked.start + 1
        return range(asked.start, asked.stop + is_included)


def _tag(name: str) -> property:
    return property(lambda node: node.stored_tags.get(runs.TAGS[name]))


@dataclass
class RunNode:
    project: "ProjectNode"
    candidate: Candidate
    stopped = False
    description = sweep_name = None
    group, job_type, notes, commit, host = map(_tag, ["group", "job_type", "notes", "commit", "host"])

    @cached_property
    def stored_tags(self) -> dict[str, str]:
        return {tag.key: tag.value for tag in self.candidate.tags.all()}

    @cached_property
    def run(self) -> Run:
        return runs.run_of(self.candidate) or Run(name=self.candidate.eid)

    def id(self) -> str:
        return self.candidate.eid

    def name(self) -> str:
        return self.run.name

    def display_name(self) -> str:
        return self.candidate.name

    def project_id(self) -> int:
        return self.candidate.experiment.number

    def state(self) -> str:
        return state_of(self.candidate)

    def tags(self) -> list[str]:
        return [key.removeprefix(runs.LABEL_PREFIX) for key in self.stored_tags if key.startswith(runs.LABEL_PREFIX)]

    def user(self) -> Object:
        return nodes.user(self.candidate.author, self.project.entity_name)

    def read_only(self) -> bool:
        return self.project.read_only()

    def created_at(self) -> str:
        return nodes.moment(self.candidate.start_time)

    def heartbeat_at(self) -> str:
        return nodes.moment(self.candidate.ended_at or to_milliseconds(self.candidate.last_activity_at))

    def config(self) -> str:
        return to_text(config_of(self.candidate))

    def wandb_config(self, **unused: Any) -> str:
        """The client resumes only a run that has `t` here, and starts any other from its first step."""
        return to_text({"t": internal(json.loads(self.run.config)).get("t", {})})

    def summary_metrics(self) -> str:
        return to_text(self._summary)

    def system_metrics(self) -> str:
        return self.run.last_event

    def history_line_count(self) -> int:
        return self.run.history_lines

    def events_line_count(self) -> int:
        return self.run.event_lines

    def log_line_count(self) -> int:
        return self.run.console_lines

    def history_tail(self) -> str:
        """A run that is resumed reads its last step and its runtime from this."""
        if (last_step := self.history_keys()["lastStep"]) < 0:
            return "[]"
        return to_text([to_text({"_step": last_step, **times(self.candidate, self.run.last_time)})])

    def events_tail(self) -> str:
        return "[]"

    def history_keys(self) -> Object:
        return history.describe_keys(self.candidate)

    def history(self, samples: int = 500, min_step: int | None = None, max_step: int | None = None) -> list[str]:
        return list(map(to_text, history.history(self.candidate, samples, _steps(min_step, max_step))))

    def sampled_history(self, specs: list[str]) -> list[list[Object]]:
        try:
            parsed = [msgspec.json.decode(each, type=_Spec) for each in specs[: limits.SORT_KEYS + 1]]
        except (msgspec.DecodeError, RecursionError) as error:
            raise InvalidParameter(f"What to sample cannot be read: {shorten(error)}.") from None
        if len(parsed) > limits.SORT_KEYS:
            raise InvalidParameter(f"A request samples at most {limits.SORT_KEYS} sets of keys.")
        return list(map(self._sampled, parsed))

    def events(self, samples: int = 500) -> list[str]:
        return list(map(to_text, history.events(self.candidate, samples)))

    def parquet_history(self, **unused: Any) -> Object:
        """With no exported files, the client reads the history page by page."""
        return {"parquetUrls": [], "liveData": []}

    def log_lines(self, after: str = "", first: int = 1000, last: int = 0, **unused: Any) -> Object:
        lines = self.candidate.console.order_by("number")
        if last > 0:
            return nodes.listed(list(lines.reverse()[: min(last, nodes.MAX_FILES_PAGE)])[::-1], _log_line)
        return nodes.connection(self.project.caller, lines, _log_line, after, first, nodes.MAX_FILES_PAGE)

    def file_count(self) -> int:
        return Tree(self.candidate.package_id).files().count()

    def files(self, names: tuple[str, ...] = (), pattern: str = "", after: str = "", first: int = 50) -> Object:
        files = Tree(self.candidate.package_id).files().select_related("blob")
        if names:
            found = {file.path: file for file in files.filter(path__in=names)}
            return nodes.listed(names, lambda name: self._file(name, found.get(name)), after, first)
        if pattern:
            files = files.filter(like("path", limits.check_text("pattern", pattern, limits.FILTER_PATTERN)))
        return nodes.connection(self.project.caller, files, lambda file: self._file(file.path, file), after, first)

    def input_artifacts(self, after: str = "", first: int = 50) -> Object:
        return self._artifacts(after, first, is_output=False)

    def output_artifacts(self, after: str = "", first: int = 50) -> Object:
        return self._artifacts(after, first, is_output=True)

    @cached_property
    def _summary(self) -> Object:
        return summary_of(self.candidate)

    def _sampled(self, spec: _Spec) -> list[Object]:
        keys = [limits.check_text("key", key, limits.VALUE) for key in spec.keys]
        rows = history.history(self.candidate, spec.samples, spec.steps, keys)
        return [{key: _strict(value) for key, value in row.items()} for row in rows]

    def _artifacts(self, after: str, first: int, *, is_output: bool) -> Object:
        rows = used_by(self.candidate, is_output=is_output)
        return nodes.connection(self.project.caller, rows, self.project.artifact_node, after, first)

    def _file(self, path: str, file: PackageFile | None) -> Object:
        """Describe a file. The client knows a missing one by the checksum 0."""
        url = self.project.caller.addresses.signed("GET", f"runs/{self.candidate.iid}/{path}")
        md5 = file and file.blob.md5 and b64encode(bytes.fromhex(file.blob.md5)).decode()
        return {
            "id": str(file.pk if file else 0),
            "name": path,
            "url": url,
            "directUrl": url,
            "sizeBytes": file.blob.size if file else 0,
            "mimetype": mimetypes.guess_type(f"/{path}")[0],
            "updatedAt": file and nodes.moment(to_milliseconds(file.uploaded_at)),
            "md5": md5 if file else "0",
        }


def _steps(start: int | None, stop: int | None) -> range:
    return range(history.ALL_STEPS.start if start is None else start, history.ALL_STEPS.stop if stop is None else stop)


def _log_line(line: ConsoleLine) -> Object:
    return {"number": line.number, "line": line.text}


def _strict(value: Any) -> Any:
    """Spell what JSON has no number for as text, as wandb's own server does here."""
    if isinstance(value, float):
        return value if math.isfinite(value) else json.dumps(value)
    return json.loads(to_text(value), parse_constant=str) if isinstance(value, dict | list) else value
