"""Protections, the requests to change what they protect, and each step of a request."""

from django.db import models
from django.urls import reverse

from database.fields import ByteOrderedText, now_ms
from projects.models import Project
from protocol import limits
from registry.models.registered import Model
from registry.policy.rules import Policy


class Kind(models.TextChoices):
    ALIAS = "alias"
    STAGE = "stage"


class Status(models.TextChoices):
    PENDING = "pending"
    APPROVED = "approved"
    REJECTED = "rejected"
    WITHDRAWN = "withdrawn"
    OUTDATED = "outdated"
    EMERGENCY = "emergency"


class EventKind(models.TextChoices):
    ASKED = "asked"
    ASKED_AGAIN = "asked_again"
    APPROVED = "approved"
    REJECTED = "rejected"
    ROLLED_BACK = "rolled_back"
    ACKNOWLEDGED = "acknowledged"


class Labelled(models.Model):
    """A row about an alias or a stage of a model. It goes by the name, whichever version has that, if any."""

    kind = models.CharField(max_length=10, choices=Kind)
    name = ByteOrderedText(max_length=limits.ALIAS)
    author = models.CharField(blank=True)
    created_ms = models.BigIntegerField(default=now_ms)

    class Meta:
        abstract = True

    @property
    def label(self) -> str:
        return f"@{self.name}" if self.kind == Kind.ALIAS else self.name


class Protection(Labelled):
    model = models.ForeignKey(Model, models.CASCADE, related_name="protections", db_index=False)
    policy = models.JSONField(default=dict, blank=True, help_text="What it asks beyond one second person.")

    class Meta:
        ordering = ["kind", "name"]
        constraints = [models.UniqueConstraint(fields=["model", "kind", "name"], name="protection_unique")]

    def __str__(self) -> str:
        return f"{self.label} of {self.model}"

    @property
    def rules(self) -> Policy:
        return Policy.from_json(self.policy)


class ReleaseRequest(Labelled):
    """Asks to give a version an alias or a stage, or to remove an alias. Its plain numbers outlive what they name."""

    project = models.ForeignKey(Project, models.PROTECT, related_name="release_requests", db_index=False)
    model = models.ForeignKey(Model, models.CASCADE, related_name="requests")
    number = models.BigIntegerField(help_text="The id in URLs. It counts per project.")
    version = models.BigIntegerField(null=True, blank=True, help_text="Its number. With none, the alias is removed.")
    digest = models.CharField(max_length=64, blank=True)
    archive_existing = models.BooleanField(default=False)
    is_rollback = models.BooleanField(default=False)
    holders = models.JSONField(help_text="The versions that had each protected alias or stage that it changes.")
    policies = models.JSONField(default=dict, blank=True, help_text="Their policies when it was made, if any.")
    comment = models.TextField(blank=True)

    # Who may not review it.
    user_id = models.BigIntegerField(null=True, blank=True)
    token_id = models.BigIntegerField(null=True, blank=True)
    token_maker_id = models.BigIntegerField(null=True, blank=True)

    status = models.CharField(max_length=10, choices=Status, default=Status.PENDING)
    closed_by = models.CharField(blank=True)
    closed_ms = models.BigIntegerField(null=True, blank=True)
    closing_comment = models.TextField(blank=True)
    lapsed = models.JSONField(default=dict, blank=True, help_text="By user id, why an approval did not count.")

    was_waiting = False
    """Set on the request that is returned to someone who asks for a change that already waits."""

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "number"], name="request_number_unique")]

    def __str__(self) -> str:
        return f"Request {self.number}"

    def get_absolute_url(self) -> str:
        return reverse(self.model.route_name("request"), args=[self.project.path, self.model_id, self.number])

    @property
    def policy_by_name(self) -> dict[str, Policy]:
        """The policy of each protected alias or stage that it changes. All of them must be met."""
        return {name: Policy.from_json(self.policies.get(name, {})) for name in sorted(self.holders)}

    @property
    def approvals_needed(self) -> int:
        return max(policy.approvals for policy in self.policy_by_name.values())

    @property
    def summary(self) -> str:
        others = ", ".join(str(number) for number in self.holders.get(self.name, []) if number != self.version)
        if self.kind == Kind.STAGE:
            left = "".join(f" from {stage}" for stage in self.holders if stage != self.name)
            archived = " and archive the others there" if self.archive_existing else ""
            return f"Move version {self.version}{left} to {self.name}{archived}"
        if self.version is None:
            return f"Remove {self.label} from version {others}"
        if others:
            move = f"Roll {self.label} back" if self.is_rollback else f"Move {self.label}"
            return f"{move} from version {others} to version {self.version}"
        return f"Give {self.label}{' back' if self.is_rollback else ''} to version {self.version}"

    @property
    def compared_versions(self) -> tuple[int | None, int | None]:
        """The version that is replaced and the one that replaces it. In a stage, the highest version counts."""
        if self.name in self.holders:
            return self.highest_other_holder(self.name), self.version
        [left] = self.holders
        return self.version, self.highest_other_holder(left)

    def highest_other_holder(self, name: str) -> int | None:
        return max((each for each in self.holders.get(name, []) if each != self.version), default=None)


class RequestEvent(models.Model):
    """Someone asked for a release, or reviewed it. It keeps what they had before them, and never changes."""

    request = models.ForeignKey(ReleaseRequest, models.CASCADE, related_name="events")
    kind = models.CharField(max_length=20, choices=EventKind)
    author = models.CharField(blank=True)
    user_id = models.BigIntegerField(null=True, blank=True)
    token_id = models.BigIntegerField(null=True, blank=True)
    created_ms = models.BigIntegerField(default=now_ms)
    comment = models.TextField(blank=True)
    evidence = models.JSONField(null=True, blank=True, help_text="The figures, verdicts, tags and digests.")
    checks = models.JSONField(default=list, blank=True, help_text="The result of each of the policy's checks.")
    code = models.JSONField(null=True, blank=True, help_text="The tags that said which code made each version.")

    class Meta:
        ordering = ["pk"]

    def __str__(self) -> str:
        return f"{self.get_kind_display()} by {self.author}"
