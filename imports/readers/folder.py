"""Reads an `mlruns` folder: MLflow's file store."""

# A run is dozens of tiny files, and making a Path for one costs more than reading it.
# ruff: noqa: PTH116, PTH123

import os
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import partial
from itertools import repeat
from math import isnan
from pathlib import Path
from typing import Any, TypeVar

import yaml

from database.fields import INT64
from imports import records
from imports.readers import fields, traces
from imports.readers.locator import Locator
from imports.readers.roots import holds_something
from imports.records import File, FileLocation, History, Pairs, placeholder_name
from imports.report import Report, Unreadable
from protocol.errors import shorten
from traces.records import Assessment
from traces.wire import span_files
from tracking.records import Metric, Point

R = TypeVar("R", bound=records.Record)

_NOT_RUNS = {"tags", "datasets", "traces", "models"}
# What file managers and notebooks leave in the folders that they open.
_JUNK_FILES = re.compile(r"(^|/)(\.DS_Store|Thumbs\.db|desktop\.ini|\._[^/]*|\.ipynb_checkpoints/.*)$")
_LINES_BYTES = 256 * 1024
_Loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)


class FolderReader:
    """Reads a file store. An id is its folder's name, whatever meta.yaml says: people move runs by hand."""

    evaluation = records.EvaluationSource()

    def __init__(self, folder: Path, locator: Locator, report: Report) -> None:
        self._root, self._locator, self._disk, self._report = folder, locator, locator.disk, report
        self._experiment_folders: dict[str, Path] = {}
        self._model_folders: dict[str, Path] = {}

    def experiments(self) -> Iterator[records.ExperimentRecord]:
        active = [each for each in self._subfolders(self._root) if each.name != "models"]
        folders = sorted(active) + sorted(self._subfolders(self._root, ".trash"))
        return self._each("experiment", folders, self._experiment)

    def runs(self, experiment: records.ExperimentRecord) -> Iterator[records.RunRecord]:
        folders = self._subfolders(self._experiment_folders[experiment.id])
        return self._each("run", (each for each in folders if each.name not in _NOT_RUNS), self._run)

    def logged_models(self, experiment: records.ExperimentRecord) -> Iterator[records.LoggedModelRecord]:
        folders = self._subfolders(self._experiment_folders[experiment.id], "models")
        return self._each("logged model", folders, self._logged_model)

    def traces(self, experiment: records.ExperimentRecord) -> Iterator[records.TraceRecord]:
        return self._each("trace", self._subfolders(self._experiment_folders[experiment.id], "traces"), self._trace)

    def webhooks(self) -> Iterator[records.WebhookRecord]:
        return iter(())

    def models(self) -> Iterator[records.ModelRecord]:
        return self._each("model", sorted(self._subfolders(self._root, "models"), key=_shortest_first), self._model)

    def versions(self, model: records.ModelRecord) -> Iterator[records.VersionRecord]:
        folders = (e for e in self._subfolders(self._model_folders[model.name]) if e.name.startswith("version-"))
        return self._each("version", sorted(folders, key=_shortest_first), self._version)

    def files(self, location: FileLocation, folder: str = "") -> Iterator[File]:
        return self._locator.files(location, folder)

    def report_unsupported(self) -> None:
        self._locator.report_missing_stores()

    def _each(self, kind: str, folders: Iterable[Path], read: Callable[[Path], R]) -> Iterator[R]:
        for folder in folders:
            with self._report.guard(f"the {kind} in {folder}"):
                failures = self._report.failures
                record = read(folder)
                record.is_complete = self._report.failures == failures
                yield record

    def _experiment(self, folder: Path) -> records.ExperimentRecord:
        try:
            meta = self._meta(folder)
            experiment = fields.experiment(folder.name, meta, self._pairs(folder, "tags", meta))
        except (Unreadable, KeyError) as error:
            if not any(folder.glob("*/meta.yaml")):
                raise
            name = placeholder_name(folder.name)
            reason = f"its meta.yaml has no {error}." if isinstance(error, KeyError) else error
            self._report.fail(f"the name of the experiment in {folder}", f"{reason} Its runs come in '{name}'.")
            experiment = fields.experiment(folder.name, {"name": name}, {})
        experiment.is_deleted = folder.parent != self._root
        self._experiment_folders[experiment.id] = folder
        return experiment

    def _logged_model(self, folder: Path) -> records.LoggedModelRecord:
        meta = self._meta(folder)
        params, tags = self._pairs(folder, "params", meta), self._pairs(folder, "tags", meta)
        metrics = self._model_metrics(folder)
        return fields.logged_model(folder.name, meta, params, tags, metrics, str(folder / "artifacts"))

    def _model(self, folder: Path) -> records.ModelRecord:
        meta = self._meta(folder)
        model = fields.model(meta, self._pairs(folder, "tags", meta), {})
        if (first := self._model_folders.setdefault(model.name, folder)) != folder:
            raise Unreadable(f"its meta.yaml has the same name as that in {first}.")
        for alias, number in self._pairs(folder, "aliases", meta).items():
            with self._report.guard(f"the alias {alias} of the model '{model.name}'"):
                model.aliases[alias] = fields.int64(number)
        return model

    def _version(self, folder: Path) -> records.VersionRecord:
        meta = self._meta(folder)
        version = fields.version(meta, self._pairs(folder, "tags", meta))
        if folder.name != f"version-{version.number}":
            raise Unreadable(f"its meta.yaml is that of version {version.number}.")
        return version

    def _run(self, folder: Path) -> records.RunRecord:
        meta = self._meta(folder)
        histories = []
        for key, path in self._values(folder, "metrics"):
            status = os.stat(path)
            histories.append(History(key, f"{status.st_size} {status.st_mtime_ns}", partial(self._points, key, path)))
        params, tags = self._pairs(folder, "params", meta), self._pairs(folder, "tags", meta)
        run = fields.run(folder.name, meta, params, tags, histories, str(folder / "artifacts"))
        for link in sorted([*self._subfolders(folder, "inputs"), *self._subfolders(folder, "outputs")]):
            with self._report.guard(f"the input or output in {link}"):
                self._add_link(run, link)
        return run

    def _trace(self, folder: Path) -> records.TraceRecord:
        meta = self._meta(folder, "trace_info.yaml")
        info = traces.info(meta, self._pairs(folder, "tags", meta), self._pairs(folder, "request_metadata", meta))
        file = partial(traces.find_file, self._locator, traces.file_location(info, str(folder / "artifacts")))
        record = records.TraceRecord(info=info, spans=lambda: traces.spans_in_file(file(span_files.NAME)), file=file)

        def assessment(name: str) -> Assessment:
            return traces.assessment(self._meta(folder / "assessments", name))

        names = [name for name, _ in self._values(folder, "assessments")]
        traces.add_assessments(record, self._report, (partial(assessment, name) for name in names))
        return record

    def _add_link(self, run: records.RunRecord, folder: Path) -> None:
        link = self._meta(folder)
        source_id = str(link["source_id"])
        if link["source_type"] == "DATASET":
            dataset = self._meta(Path(self._disk.check(str(folder.parents[2] / "datasets" / source_id))))
            tags = link.get("tags") or {}
            run.datasets.append((fields.dataset(dataset), {str(key): fields.text(tags, key) for key in tags}))
        elif link["source_type"] == "MODEL":
            run.model_inputs.append((source_id, 0))
        else:
            run.model_outputs.append((source_id, fields.time(link, "step") or 0))

    def _points(self, key: str, path: str) -> Iterator[tuple[str, list[Point]]]:
        """Read a metric's file. A line is a time, a value, a step (since MLflow 1.0) and perhaps a dataset."""
        with open(path, encoding="utf-8-sig", errors="replace") as file:
            damaged, first_damaged, read, has_steps = 0, "", 0, False
            while lines := file.readlines(_LINES_BYTES):
                has_steps = has_steps or len(lines[0].split()) != 2
                if not (points := _plain_points(lines)):
                    for number, line in enumerate(lines, read + 1):
                        try:
                            if words := line.split():
                                step = words[2] if has_steps or words[2:] else 0
                                points.append(fields.point(step, words[0], float(words[1])))
                        except (ValueError, IndexError):
                            damaged += 1
                            first_damaged = first_damaged or f"line {number} is '{shorten(line.strip(), 60)}'"
                read += len(lines)
                yield key, points
        if damaged:
            self._report.fail(f"{damaged} lines of {path}", f"{first_damaged}, not a time, a value and a step.")

    def _model_metrics(self, folder: Path) -> Iterator[tuple[str, Metric]]:
        for key, path in self._values(folder, "metrics"):
            with self._report.guard(path), Path(path).open(encoding="utf-8-sig") as file:
                for number, line in enumerate(file, 1):
                    try:
                        if line.strip():
                            yield _model_metric(key, line)
                    except ValueError:
                        reason = f"it is '{shorten(line.strip(), 60)}', not a time, a value, a step and a run."
                        self._report.fail(f"line {number} of {path}", reason)

    def _meta(self, folder: Path, name: str = "meta.yaml") -> dict[str, Any]:
        path = folder / name
        if path.is_symlink():
            self._disk.check(str(path))
        if not path.is_file():
            raise Unreadable(f"{folder.name} has no {name}.")
        content = path.read_bytes()
        try:
            meta = yaml.load(content, _Loader)
        except yaml.YAMLError as error:
            raise Unreadable(f"its {name} is damaged: {' '.join(str(error).split())}.") from None
        if not isinstance(meta, dict):
            raise Unreadable(f"its {name} is empty or damaged.")
        return meta | {"crlf": b"\r\n" in content}

    def _pairs(self, folder: Path, name: str, meta: fields.Fields) -> Pairs:
        # Where meta.yaml has Windows line ends, so has every value. Elsewhere a CR is part of the value.
        line_end = "\n" if meta["crlf"] else "\r\n"
        pairs = {}
        for key, path in self._values(folder, name):
            with self._report.guard(path), open(path, "rb", buffering=0) as file:
                pairs[key] = file.read().decode("utf-8-sig").replace("\r\n", line_end)
        return pairs

    def _values(self, folder: Path, name: str) -> Iterator[tuple[str, str]]:
        """Yield the key and the path of each file in a folder. A key with slashes is a file in subfolders."""
        if self._exists(path := folder / name):
            yield from (each for each in self._disk.walk(str(path)) if not _JUNK_FILES.search(each[0]))

    def _subfolders(self, folder: Path, name: str = "") -> Iterator[Path]:
        if not name or self._exists(folder := folder / name):
            for entry in self._disk.entries(str(folder)):
                if entry.is_dir() and _is_in_use(entry):
                    yield Path(entry.path)

    def _exists(self, path: Path) -> bool:
        if not path.is_symlink():
            return path.exists()
        with self._report.guard(f"the link {path}"):
            return bool(self._disk.check(str(path)))
        return False


def _is_in_use(folder: os.DirEntry[str]) -> bool:
    """Say whether a folder is worth reading. One that cannot be read is left for its reader to report."""
    with suppress(OSError):
        # Other programs make such folders, but a model may have such a name.
        if folder.name.startswith((".", "__")):
            return Path(folder.path, "meta.yaml").exists()
        return holds_something(Path(folder.path))
    return True


def _shortest_first(folder: Path) -> tuple[int, str]:
    """Return a sort key that puts numbers in order, and a folder before its copy."""
    return len(folder.name), folder.name


def _model_metric(key: str, line: str) -> tuple[str, Metric]:
    timestamp, value, step, run_id, *dataset = line.split()
    on = " ".join(dataset[:-1]), "".join(dataset[-1:])
    return run_id, Metric(key, float(value), fields.int64(timestamp), fields.int64(step), None, *on)


def _plain_points(lines: list[str]) -> list[Point]:
    """Convert whole columns at once, which is several times faster. Return nothing unless every line is ordinary."""
    try:
        times, values, steps = zip(*map(str.split, lines), strict=True)
        whole = [*map(int, steps)], [*map(int, times)]
        numbers = [*map(float, values)]
    except ValueError:
        return []
    if 0.0 in numbers:
        # Only PostgreSQL would keep -0.0.
        numbers = [number + 0.0 for number in numbers]
    if isnan(sum(numbers)) or any(edge(column) not in INT64 for column in whole for edge in (min, max)):
        return []
    return list(zip(*whole, numbers, repeat(False)))
