"""The admin of packages, their files and the blobs behind them. Files go with their owners, and blobs by themselves."""

from django.contrib import admin
from django.urls import reverse
from django.utils.html import format_html

from packages_app.models import Blob, DiscardedObject, Package, PackageFile, ProjectUsage, StorageIdentity
from protocol.sizes import format_size
from web.admin import ProjectFilter, ReadOnlyAdmin


@admin.register(Package)
class PackageAdmin(ReadOnlyAdmin):
    list_display = ["name", "version", "project", "type", "is_read_only", "author", "created_at"]
    list_filter = [ProjectFilter, "type", "is_read_only"]
    search_fields = ["name", "version__exact"]


@admin.register(PackageFile)
class PackageFileAdmin(ReadOnlyAdmin):
    project_field = "package__project"
    list_display = ["path", "package", "size", "blob", "uploaded_at"]
    search_fields = ["path"]

    def size(self, file: PackageFile) -> str:
        return format_size(file.blob.size)


@admin.register(Blob)
class BlobAdmin(ReadOnlyAdmin):
    list_display = ["key", "project", "size", "sha256", "is_pending", "created_at"]
    list_filter = [ProjectFilter, "is_pending", "created_at"]
    search_fields = ["key__exact", "sha256__exact"]
    search_help_text = "A whole key or SHA-256."


@admin.register(ProjectUsage)
class ProjectUsageAdmin(ReadOnlyAdmin):
    list_display = ["stored", "project", "quota"]
    search_fields = ["project__path"]
    ordering = ["-stored_bytes"]

    def stored(self, usage: ProjectUsage) -> str:
        return format_size(usage.stored_bytes)

    def quota(self, usage: ProjectUsage) -> str:
        url = reverse("operations:quota", args=[usage.project.path])
        return format_html('<a href="{}">{}</a>', url, "None" if usage.quota is None else format_size(usage.quota))


@admin.register(DiscardedObject)
class DiscardedObjectAdmin(ReadOnlyAdmin):
    list_display = ["key"]
    list_filter = []
    search_fields = ["key__exact"]


@admin.register(StorageIdentity)
class StorageIdentityAdmin(ReadOnlyAdmin):
    list_display = ["identity", "changed_at"]
    list_filter = ["changed_at"]
    search_fields = ["identity"]
