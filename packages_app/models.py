"""A package is a set of paths, each pointing at a blob. Users' paths are values here, never keys in the storage."""

import uuid
from typing import Any, Protocol

from django.conf import settings
from django.db import models
from django.db.models import Exists, OuterRef, Q
from django.utils import timezone

from database.fields import ByteOrderedText
from projects.models import Project
from protocol import limits


class PackageType(models.TextChoices):
    ML_MODEL = "ml_model", "ml_model"
    GENERIC = "generic", "generic"


class BlobQuerySet(models.QuerySet["Blob"]):
    def used(self) -> "BlobQuerySet":
        return self.filter(self._is_used())

    def unused(self) -> "BlobQuerySet":
        return self.filter(~self._is_used())

    def equal_to(self, blob: "Blob") -> "BlobQuerySet":
        """Return the blobs of its project that have its bytes and are in use, oldest first.

        An unused blob is never shared again. So what one copy of a database may free, no later copy needs.
        """
        return self.used().filter(project=blob.project_id or 0, size=blob.size, sha256=blob.sha256).order_by("pk")

    def _is_used(self) -> Q:
        """Match the blobs that any table points at. That keeps them from `gc`, and puts them in backups."""
        uses = [Exists(key.model._base_manager.filter(**{key.name: OuterRef("pk")})) for key in self.model.holders()]
        return Q(*uses, _connector=Q.OR)


class Blob(models.Model):
    """Stored bytes. They never change, and all files of a project that have these bytes share them."""

    KEY_PATTERN = r"[0-9a-f]{2}/[0-9a-f]{32}"

    project = models.ForeignKey(Project, models.SET_NULL, null=True, blank=True, related_name="blobs", db_index=False)
    key = models.CharField(max_length=64)
    size = models.BigIntegerField(default=0)
    sha256 = models.CharField("SHA-256", max_length=64, blank=True)
    md5 = models.CharField(  # noqa: DJ001
        "MD5", max_length=32, null=True, blank=True, help_text="Only of uploads from a client that goes by it."
    )
    # The row is written before the first byte, so that no object in the storage is ever unknown to the database.
    is_pending = models.BooleanField(default=True)
    created_at = models.DateTimeField(default=timezone.now)
    last_used_at = models.DateTimeField(
        default=timezone.now, help_text="When its bytes last arrived, or a file last let go of it."
    )
    is_counted = models.BooleanField(default=False, help_text="Its size is part of its project's usage.")
    is_released = models.BooleanField(default=False, help_text="A file has let go of it since it was last counted.")

    HEAD_BYTES = 64 * 1024
    head = b""
    """Its first bytes, in the request that has received it."""

    objects = BlobQuerySet.as_manager()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["key"], name="blob_key_unique")]
        indexes = [
            models.Index(fields=["md5"], condition=Q(md5__isnull=False), name="blob_by_md5"),
            models.Index(fields=["project", "size", "sha256"], name="blob_by_content"),
            models.Index(fields=["is_released", "project"], condition=Q(is_released=True), name="blob_released"),
        ]

    def __str__(self) -> str:
        return self.key

    @classmethod
    def holders(cls) -> list[Any]:
        """Return the foreign key of each table that points at blobs."""
        return [each.field for each in cls._meta.related_objects]


class ProjectUsage(models.Model):
    """How many bytes a project's files take, and how many they may. A project gets its row with its first upload."""

    project = models.OneToOneField(Project, models.CASCADE, primary_key=True, related_name="usage")
    stored_bytes = models.BigIntegerField(default=0, help_text="The sum of its counted blobs.")
    operator_quota = models.BigIntegerField(null=True, blank=True, help_text="With none, the server's default holds.")
    own_quota = models.BigIntegerField(null=True, blank=True, help_text="What its maintainers have set.")

    class Meta:
        verbose_name_plural = "project usage"

    def __str__(self) -> str:
        return f"The usage of {self.project}"

    @property
    def operator_limit(self) -> int | None:
        """The quota that the project's members cannot lift."""
        return settings.PROJECT_QUOTA if self.operator_quota is None else self.operator_quota

    @property
    def quota(self) -> int | None:
        """The quota that holds: the lower of the two."""
        return min((each for each in (self.operator_limit, self.own_quota) if each is not None), default=None)


class DiscardedObject(models.Model):
    """Takes a blob's place from when `gc` deletes its row until its object is gone too."""

    key = models.CharField(max_length=64, primary_key=True)

    def __str__(self) -> str:
        return self.key


class Package(models.Model):
    """The files of one candidate, logged model, trace or version, or of one of GitLab's generic packages."""

    project = models.ForeignKey(Project, models.PROTECT, related_name="packages")
    type = models.CharField(max_length=10, choices=PackageType)
    name = ByteOrderedText(max_length=limits.NAME)
    version = ByteOrderedText(max_length=255)
    is_read_only = models.BooleanField(default=False)
    author = models.CharField(blank=True)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [
            # Only a generic package is looked up by these. An ml_model package is found through its owner.
            models.UniqueConstraint(
                fields=["project", "name", "version"], condition=Q(type="generic"), name="generic_package_unique"
            )
        ]

    def __str__(self) -> str:
        return f"{self.name} {self.version}"


class HasPackage(Protocol):
    """A row whose files are in a package of its own, from its first upload on."""

    package: Any

    @property
    def package_id(self) -> int | None: ...

    def package_label(self, type: PackageType) -> tuple[PackageType, str, str]:
        """Return the type, name and version for its package. `type` is that of the route that brings the first file."""

    def save(self, *, update_fields: list[str]) -> None: ...


class PackageFile(models.Model):
    package = models.ForeignKey(Package, models.CASCADE, related_name="files", db_index=False)
    path = ByteOrderedText(max_length=limits.PATH_BYTES)
    blob = models.ForeignKey(Blob, models.PROTECT, related_name="files")
    uploaded_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["package", "path"], name="package_file_unique")]

    def __str__(self) -> str:
        return self.path

    @property
    def name(self) -> str:
        return self.path.rpartition("/")[2]


class StorageIdentity(models.Model):
    """The one row that says who this instance is to its storage. A restore never takes it from a backup."""

    id = models.PositiveSmallIntegerField(primary_key=True, default=1)
    identity = models.UUIDField(default=uuid.uuid4)
    changed_at = models.DateTimeField(auto_now=True)
    progress = models.BigIntegerField(default=0, help_text="The newest blob of which it has told the storage.")

    class Meta:
        verbose_name_plural = "storage identity"

    def __str__(self) -> str:
        return str(self.identity)
