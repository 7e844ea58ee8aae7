"""What each kind of retention rule takes, and the taking. A preview and the job use the same queries."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from datetime import datetime, timedelta
from functools import cached_property
from itertools import islice
from typing import Any, ClassVar

from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone

from database.transactions import locked, write_transaction
from operations.models import RetentionRule
from operations.purge import run_plan
from operations.purge_plan import Plan, Purgeable, is_trace_of
from operations.storage import needs
from operations.trash import KINDS
from packages_app.models import PackageFile
from projects import selectors
from projects.actors import Actor
from projects.models import Action, Feature
from projects.services import history
from registry.models import Model, ReleaseRequest, Version
from registry.models import Status as RequestStatus
from traces.evaluations.reading import evaluations_among
from traces.models import Assessment, Trace
from traces.services.deletion import drop_traces
from tracking.models import Artifact, Candidate, Experiment, LoggedModel, Status
from tracking.nesting import descendants

ENDED_STATUSES = (Status.FINISHED.value, Status.FAILED.value, Status.KILLED.value)
# MLflow's evaluators give their run one of these.
EVALUATION_TAGS = ("mlflow.runType", "mlflow.datasets")
# What is spared is worked out anew for each step.
THINGS_PER_STEP = 500

_WAYS_TO_EXPERIMENT: dict[type[Purgeable], str] = {
    Experiment: "pk",
    Candidate: "experiment",
    LoggedModel: "experiment",
    Artifact: "collection__experiment",
    Model: "default_experiment",
}


class Selection(ABC):
    """What one rule, saved or not, takes as of one moment. A subclass for each kind of rule answers for it."""

    outcome: ClassVar[str]
    """What the history says, with the {count} and the plural's {s}."""
    is_for_good: ClassVar[bool] = True

    def __init__(self, rule: RetentionRule, now: datetime) -> None:
        self.rule, self.project, self.now = rule, rule.project, now
        self.cutoff = now - timedelta(days=rule.days)
        self.actor = Actor.operator(rule.project, name=str(rule))
        self.features = selectors.features(rule.project)

    @abstractmethod
    def things(self) -> dict[str, QuerySet[Any]]:
        """Return what goes, by its noun."""

    @abstractmethod
    def files(self) -> QuerySet[PackageFile]:
        """Return the files of what goes."""

    @abstractmethod
    def take_some(self) -> int:
        """Take a step's worth, and return how many things that was."""

    def _in_scope(self, way: str | None = "experiment", feature: Feature = Feature.TRACKING) -> Q:
        """Match the rows that the rule is for. `way` leads from one to its experiment, if it has any."""
        if not self.features[feature] or (self.rule.experiment_id and not way):
            return Q(pk__in=[])
        if self.rule.experiment_id:
            return Q((str(way), self.rule.experiment_id), project=self.project)
        others = self.project.retention_rules.filter(kind=self.rule.kind).exclude(experiment=None)
        overridden = list(others.values_list("experiment", flat=True))
        return Q(project=self.project) & ~Q((f"{way}__in", overridden)) if way else Q(project=self.project)

    def _in_settled_experiment(self) -> Q:
        """Match the rows whose experiment is not in the trash, and has not lately come back from there."""
        return Q(experiment__deleted_at=None) & ~Q(experiment__restored_at__gt=self.cutoff)

    def _in_use(self) -> set[int]:
        """Return the candidates that a version needs or that are running, and those nested below a running one."""
        running = self.project.candidates.active().exclude(status__in=ENDED_STATUSES).values_list("pk", flat=True)
        return needs.needed_by(self.project, Version.objects.all())[Candidate] | {*running, *descendants(running)}


class OldCandidates(Selection):
    outcome = "Moved {count} candidate{s} to the trash"
    is_for_good = False

    @cached_property
    def candidates(self) -> QuerySet[Candidate]:
        old = Candidate.objects.filter(
            self._in_scope(),
            self._in_settled_experiment(),
            ~Q(restored_at__gt=self.cutoff),
            deleted_at=None,
            status__in=self.rule.statuses,
            last_activity_at__lte=self.cutoff,
        )
        in_use = self._in_use()
        # A parent waits for the last of its children.
        staying = self.project.candidates.active().exclude(pk__in=old.exclude(pk__in=in_use).values("pk"))
        parents = needs.with_ancestors(staying.exclude(parent=None).values_list("parent", flat=True).distinct())
        return old.exclude(pk__in=in_use | parents).filter(versions=None, versions_of_files=None)

    def things(self) -> dict[str, QuerySet[Any]]:
        return {"candidate": self.candidates}

    def files(self) -> QuerySet[PackageFile]:
        logged = LoggedModel.objects.filter(candidate__in=self.candidates)
        return PackageFile.objects.filter(
            Q(package__in=self.candidates.values("package")) | Q(package__in=logged.values("package"))
        )

    def take_some(self) -> int:
        if not (pks := list(self.candidates.order_by("-pk").values_list("pk", flat=True)[:THINGS_PER_STEP])):
            return 0
        with write_transaction():
            list(locked(Candidate.objects.filter(pk__in=pks)).order_by("pk").values_list("pk"))
            # One may have been resumed or registered meanwhile. With one time for all, a parent restores its children.
            return self.candidates.filter(pk__in=pks).update(deleted_at=self.now, deleted_by=self.actor.name)


class OldTrash(Selection):
    outcome = "Purged {count} item{s} from the trash"

    @cached_property
    def plan(self) -> Plan:
        old = Q(deleted_at__lte=self.cutoff)
        conditions = {
            table: old & self._in_scope(_WAYS_TO_EXPERIMENT.get(table), kind.feature) for table, kind in KINDS.items()
        }
        # Deleting a version closes the requests for it, but those of a deleted model wait for its return.
        waiting = ReleaseRequest.objects.filter(project=self.project, status=RequestStatus.PENDING)
        conditions[Model] &= ~Q(pk__in=list(waiting.values_list("model", flat=True)))
        return Plan(conditions, needs.needed_by(self.project, Plan(conditions).staying_versions))

    def things(self) -> dict[str, QuerySet[Any]]:
        plan = self.plan
        return {
            "experiment": plan.experiments,
            "candidate": plan.candidates,
            "logged model": plan.all_logged_models,
            "artifact": plan.artifacts,
            "dataset": plan.datasets,
            "model": plan.models,
            "version": plan.versions,
            "trace": plan.traces,
        }

    def files(self) -> QuerySet[PackageFile]:
        return PackageFile.objects.filter(package__in=self.plan.package_keys())

    def take_some(self) -> int:
        # Traces first, since the plan would drop all of an experiment's in one step, and count none.
        steps = run_plan(self.plan, lambda _: self.actor)
        return _drop_some(self.plan.traces) or sum(islice(steps, THINGS_PER_STEP // 10))


class OldTraces(Selection):
    outcome = "Deleted {count} trace{s} for good"

    @cached_property
    def traces(self) -> QuerySet[Trace]:
        cutoff_ms = int(self.cutoff.timestamp() * 1000)
        candidates = self.project.candidates.all()
        evaluations = (evaluations_among(candidates), candidates.filter(tags__key__in=EVALUATION_TAGS))
        keys = self._in_use().union(*(each.values_list("pk", flat=True) for each in evaluations))
        is_spared = is_trace_of(Candidate.objects.filter(pk__in=keys))
        scores = Assessment.objects.filter(trace=OuterRef("pk")).exclude(run_id="")
        # Both, since the start is by the client's clock.
        old = Trace.objects.filter(start_ms__lte=cutoff_ms, updated_ms__lte=cutoff_ms)
        return old.filter(self._in_scope(), self._in_settled_experiment(), ~is_spared, ~Exists(scores))

    def things(self) -> dict[str, QuerySet[Any]]:
        return {"trace": self.traces}

    def files(self) -> QuerySet[PackageFile]:
        return PackageFile.objects.filter(package__in=self.traces.values("package"))

    def take_some(self) -> int:
        return _drop_some(self.traces)


def _drop_some(traces: QuerySet[Trace]) -> int:
    """Delete a step's worth of these traces. They are chosen out here, so that no transaction searches the project."""
    # In no order, or each step would read and sort all that are left.
    pks = list(traces.order_by().values_list("pk", flat=True)[:THINGS_PER_STEP])
    return drop_traces(traces.filter(pk__in=pks)) if pks else 0


_SELECTIONS: dict[str, type[Selection]] = {
    RetentionRule.Kind.CANDIDATES: OldCandidates,
    RetentionRule.Kind.TRASH: OldTrash,
    RetentionRule.Kind.TRACES: OldTraces,
}


def select(rule: RetentionRule, now: datetime | None = None) -> Selection:
    """Return what the rule would take now. It writes nothing."""
    return _SELECTIONS[rule.kind](rule, now or timezone.now())


def apply(rule: RetentionRule) -> Iterator[int]:
    """Take all that the rule names, and yield each step's count. It stops if the rule is paused or deleted."""
    now, summary, total = timezone.now(), rule.summary, 0
    selection = select(rule, now)
    try:
        while RetentionRule.objects.filter(pk=rule.pk, is_paused=False).exists() and (count := selection.take_some()):
            total += count
            yield count
            selection = select(rule, now)
    finally:
        if total:
            outcome = selection.outcome.format(count=f"{total:,}", s="" if total == 1 else "s")
            with write_transaction():
                history.record_setting(
                    selection.actor,
                    Action.RETENTION_APPLIED,
                    key=str(rule.pk),
                    summary=summary,
                    count=total,
                    outcome=outcome,
                )
