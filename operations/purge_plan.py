"""What a purge takes and what it leaves, as queries. The purge works through them, and a dry run counts them.

What a version came from stays as long as the version does, even one in the trash, so that it keeps its files and
figures, and its traces. An evaluation dataset stays as long as a candidate that ran on it does.
"""

from collections.abc import Collection, Iterator, Mapping
from typing import Any

from django.db.models import Exists, F, OuterRef, Q, QuerySet

from packages_app.models import Blob, PackageFile
from projects.models import Project
from registry.models import Model, Version
from traces.models import DatasetEvaluation, EvaluationDataset, Score, Trace, TraceLink
from tracking.models import Artifact, Candidate, Experiment, FrozenFile, LoggedModel

Source = Artifact | Candidate | LoggedModel
Purgeable = Source | EvaluationDataset | Experiment | Model | Version

DELETED = Q(deleted_at__isnull=False)
IN_TRASH: dict[type[Purgeable], Q] = {
    Model: DELETED,
    Version: DELETED | Q(model__deleted_at__isnull=False),
    Experiment: DELETED,
    Candidate: DELETED | Q(experiment__deleted_at__isnull=False),
    LoggedModel: DELETED | Q(experiment__deleted_at__isnull=False),
    Artifact: DELETED | Q(collection__experiment__deleted_at__isnull=False),
    EvaluationDataset: DELETED,
}
# The ways from a version to what it came from.
_SOURCES = {
    Candidate: ("candidate", "source_candidate", "logged_model__candidate"),
    LoggedModel: ("logged_model",),
    Artifact: ("artifact",),
}


def is_trace_of(candidates: QuerySet[Candidate]) -> Q:
    """Match the traces that one of these candidates made, was given or scored."""
    links = TraceLink.objects.filter(trace=OuterRef("pk"), kind=TraceLink.Kind.RUN)
    scores = Score.objects.filter(trace=OuterRef("pk"))
    # From the trace's few rows to their candidates. With IN, SQLite would try every candidate on every trace.
    near = candidates.filter(project=OuterRef("trace__project"))
    is_linked = Exists(links.filter(Exists(near.filter(eid=OuterRef("target")))))
    return Q(is_linked) | Q(Exists(scores.filter(Exists(near.filter(eid=OuterRef("run_id"))))))


class Plan:
    """The things in the trash that meet their table's condition, and all that they hold.

    What `spared` names by its keys stays, as if a version had come from it. So do the traces that those candidates
    made or scored, in whichever experiment.
    """

    def __init__(
        self, conditions: Mapping[type[Purgeable], Q], spared: Mapping[type[Source], Collection[int]] | None = None
    ) -> None:
        self._spared = spared or {}
        asked = {table: conditions.get(table, Q(pk__in=[])) & in_trash for table, in_trash in IN_TRASH.items()}

        self.models = Model.objects.filter(asked[Model])
        version_goes = asked[Version] | Q(model__in=self.models)
        self.versions = Version.objects.filter(version_goes)
        self.staying_versions = Version.objects.exclude(version_goes)

        self.emptied_experiments = Experiment.objects.filter(
            asked[Experiment] & Q(model=None) | DELETED & Q(model__in=self.models)
        )
        self._of_staying_models = (
            Experiment.objects.filter(asked[Experiment]).exclude(model=None).exclude(model__in=self.models)
        )
        is_inside = Q(experiment__in=self.emptied_experiments)

        self._asked_candidates = Candidate.objects.filter(asked[Candidate] | is_inside)
        self.candidates = self._asked_candidates.exclude(self._is_a_source(Candidate))

        # A candidate takes its logged models along. These are the ones that go, or stay, by themselves.
        is_loose = asked[LoggedModel] | is_inside & ~Q(candidate__experiment=F("experiment"))
        self._asked_logged_models = LoggedModel.objects.filter(is_loose)
        self.logged_models = self._asked_logged_models.exclude(self._is_a_source(LoggedModel))
        logged_model_goes = Q(Exists(self.candidates.filter(pk=OuterRef("candidate")))) | (
            is_loose & ~self._is_a_source(LoggedModel)
        )
        self.all_logged_models = LoggedModel.objects.filter(logged_model_goes)

        is_held = Q(collection__experiment__in=self.emptied_experiments) | Q(
            Exists(self.candidates.filter(pk=OuterRef("creator"))), collection__is_internal=True
        )
        self._asked_artifacts = Artifact.objects.filter(asked[Artifact] | is_held)
        self.artifacts = self._asked_artifacts.exclude(self._is_a_source(Artifact))

        sources = Candidate.objects.filter(self._is_a_source(Candidate))
        self._holds_a_source = (
            Q(Exists(sources.filter(experiment=OuterRef("pk"))))
            | Q(Exists(LoggedModel.objects.filter(experiment=OuterRef("pk")).exclude(logged_model_goes)))
            | Q(Exists(self.staying_versions.filter(artifact__collection__experiment=OuterRef("pk"))))
            | Q(pk__in=Artifact.objects.filter(pk__in=self._spared.get(Artifact, ())).values("collection__experiment"))
            | Q(Exists(Trace.objects.filter(self._is_a_spared_trace(), experiment=OuterRef("pk"))))
        )
        self.experiments = self.emptied_experiments.exclude(self._holds_a_source)

        linked = sources.filter(experiment=OuterRef("trace__experiment"), eid=OuterRef("target"))
        of_a_source = TraceLink.objects.filter(Exists(linked), kind=TraceLink.Kind.RUN, trace=OuterRef("pk"))
        self.traces = Trace.objects.filter(is_inside, ~Exists(of_a_source)).exclude(self._is_a_spared_trace())

        self._staying_evaluations = DatasetEvaluation.objects.exclude(candidate__in=self.candidates)
        is_evaluated = Exists(self._staying_evaluations.filter(version__dataset=OuterRef("pk")))
        self.datasets = EvaluationDataset.objects.filter(asked[EvaluationDataset], ~is_evaluated)
        self._evaluated_datasets = EvaluationDataset.objects.filter(asked[EvaluationDataset], is_evaluated)

    def count(self) -> int:
        """Count the things that go, traces aside."""
        going = (self.models, self.versions, self.artifacts, self.candidates, self.all_logged_models, self.experiments)
        return sum(rows.count() for rows in (*going, self.datasets))

    def package_keys(self) -> list[int]:
        """Return the keys of the packages that go. As a subquery, they would be nested deeper than SQLite parses."""
        owners = (self.candidates, self.all_logged_models, self.artifacts, self.versions, self.traces)
        return [key for rows in owners for key in rows.exclude(package=None).values_list("package", flat=True)]

    def freed_blobs(self) -> QuerySet[Blob]:
        """Return the blobs that only what goes is using."""
        packages, experiments = self.package_keys(), list(self.experiments.values_list("pk", flat=True))
        files, frozen = PackageFile.objects.all(), FrozenFile.objects.all()
        going, thawing = Q(package__in=packages), Q(panel__experiments__in=experiments)
        return Blob.objects.filter(
            Q(pk__in=files.filter(going).values("blob")) | Q(pk__in=frozen.filter(thawing).values("blob")),
            ~Exists(files.filter(blob=OuterRef("pk")).exclude(going)),
            ~Exists(frozen.filter(blob=OuterRef("pk")).exclude(thawing)),
        )

    def kept(self) -> Iterator[tuple[Project, str]]:
        """Yield what stays and why, a sentence each."""
        for each in self._sources_among(self._asked_candidates):
            yield each.project, f"The candidate {each} ({each.eid}) stays: {self._version_of(each)} came from it."
        for each in self._sources_among(self._asked_logged_models):
            yield each.project, f"The logged model {each} stays: {self._version_of(each)} came from it."
        for each in self._sources_among(self._asked_artifacts):
            yield each.project, f"The artifact {each} stays: {self._version_of(each)} came from it."
        for each in self.emptied_experiments.filter(self._holds_a_source):
            yield each.project, f"The experiment {each} stays: it still holds what a version came from."
        for each in self._of_staying_models:
            yield each.project, f"The experiment {each} stays: it goes when its model, {each.model}, is purged."
        for each in self._evaluated_datasets.order_by("pk"):
            for use in self._staying_evaluations.filter(version__dataset=each).order_by("pk")[:1]:
                yield each.project, f"The dataset {each} stays: the candidate {use.candidate} ran on its records."

    def _is_a_source(self, table: type[Source]) -> Q:
        uses = (self.staying_versions.filter(**{way: OuterRef("pk")}) for way in _SOURCES[table])
        return Q(*map(Exists, uses), pk__in=self._spared.get(table, ()), _connector=Q.OR)

    def _is_a_spared_trace(self) -> Q:
        spared = Candidate.objects.filter(pk__in=self._spared.get(Candidate, ()))
        return is_trace_of(spared) if self._spared.get(Candidate) else Q(pk__in=[])

    def _sources_among(self, rows: QuerySet[Any]) -> QuerySet[Any]:
        return rows.filter(self._is_a_source(rows.model)).select_related("project").order_by("pk")

    def _version_of(self, source: Source) -> Version | None:
        uses = Q(*((way, source) for way in _SOURCES[type(source)]), _connector=Q.OR)
        return self.staying_versions.filter(uses).order_by("pk").first()
