"""What every app's admin shares: lists that stay quick on large tables, and no write that goes around a service."""

from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, cast

from django.contrib import admin, messages
from django.core.paginator import Paginator
from django.db import connection, models
from django.db.models import QuerySet
from django.forms import BaseForm
from django.http import HttpRequest, HttpResponse
from django.template.response import TemplateResponse
from django.urls import reverse
from django.utils.html import format_html, format_html_join
from django.utils.text import Truncator, capfirst

from database.fields import parse_id
from database.transactions import locked
from projects.actors import Actor
from projects.models import Project, Role
from protocol.errors import Refusal
from web import edits, submissions
from web.forms import add_refusal
from web.numbers import as_datetime

if TYPE_CHECKING:
    _ModelAdmin = admin.ModelAdmin[Any]
    _Paginator = Paginator[Any]
else:
    _ModelAdmin, _Paginator = admin.ModelAdmin, Paginator

MAX_ROWS = 10_000
MAX_SELECTED = 500
MAX_NAMED = 10

Action = Callable[[Any, HttpRequest, QuerySet[Any]], HttpResponse | None]


class CappedPaginator(_Paginator):
    """Stops counting at MAX_ROWS."""

    @cached_property
    def count(self) -> int:
        return cast(QuerySet[Any], self.object_list).order_by().values("pk")[:MAX_ROWS].count()


class ProjectFilter(admin.SimpleListFilter):
    """Offers the newest projects. Each project's own page links to its rows too."""

    title = parameter_name = "project"
    MAX_CHOICES = 20

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
        self.field = model_admin.project_field
        projects = Project.objects.order_by("-pk").values_list("pk", "path")
        offered = {*projects[: self.MAX_CHOICES], *projects.filter(pk=parse_id(self.value()))}
        return sorted(((str(pk), path) for pk, path in offered), key=lambda choice: choice[1])

    def queryset(self, request: HttpRequest, queryset: QuerySet[Any]) -> QuerySet[Any]:
        return queryset if self.value() is None else queryset.filter(**{self.field: parse_id(self.value())})


class TrashFilter(admin.SimpleListFilter):
    title = parameter_name = "trash"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
        return [("no", "Not in the trash"), ("yes", "In the trash")]

    def queryset(self, request: HttpRequest, queryset: QuerySet[Any]) -> QuerySet[Any]:
        return queryset if self.value() is None else queryset.filter(deleted_at__isnull=self.value() == "no")


class ReadOnlyAdmin(_ModelAdmin):
    """An admin that only shows rows. In a list, a foreign key is a link, milliseconds a date, and long text cut."""

    project_field = "project"
    """The way from a row to its project."""
    also_select: tuple[str, ...] = ()
    """What the names of the rows, and of the rows they link to, are made from."""
    can_add = can_change = False

    paginator = CappedPaginator
    view_on_site: Any = False
    show_full_result_count = False
    show_facets = admin.ShowFacets.NEVER
    list_per_page = 50
    list_max_show_all = 0
    list_filter: ClassVar[Any] = [ProjectFilter]
    ordering = ["-pk"]
    # Sorting by a column without an index reads the whole table.
    sortable_by = ()
    readonly_fields = ["related"]

    def has_add_permission(self, request: HttpRequest) -> bool:
        return self.can_add

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return self.can_change

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def get_list_display(self, request: HttpRequest) -> Any:
        fields = {field.name: field for field in self.opts.fields}
        columns: Any = self.list_display
        return [_column(fields[name]) if name in fields else name for name in columns]

    def get_list_select_related(self, request: HttpRequest) -> Any:
        links = [field.name for field in self.opts.fields if field.is_relation and field.name in self.list_display]
        return [*links, *self.also_select]

    def get_readonly_fields(self, request: HttpRequest, obj: Any = None) -> Any:
        return [name for name in self.readonly_fields if name != "related" or self._relations()] if obj else []

    def changelist_view(self, request: HttpRequest, extra_context: dict[str, Any] | None = None) -> HttpResponse:
        response = super().changelist_view(request, {"title": capfirst(self.opts.verbose_name_plural)})
        context = getattr(response, "context_data", {})
        if "cl" in context and context["cl"].result_count == MAX_ROWS:
            context["subtitle"] = f"Only the first {MAX_ROWS:,} are counted and listed. Search or filter for others."
        return response

    def get_object(self, request: HttpRequest, object_id: str, from_field: str | None = None) -> Any:
        """Return the row. For a form that is being saved, lock it and read it afresh."""
        row = super().get_object(request, object_id, from_field)
        if row and request.method == "POST" and connection.in_atomic_block:
            return locked(self.get_queryset(request)).filter(pk=row.pk).first()
        return row

    def get_form(self, request: HttpRequest, obj: Any = None, change: bool = False, **kwargs: Any) -> Any:
        """Return a form in which the fields that its user left alone keep their stored values."""
        form = super().get_form(request, obj, change=change, **kwargs)
        columns = [field.name for field in self.opts.fields]

        def clean(self: BaseForm) -> None:
            form.clean(self)
            stored = {name: self[name].initial for name in columns if name in self.fields}
            if not self.errors and (changed := edits.changes(self, stored)) is not None:
                self.cleaned_data = stored | changed

        return type(form.__name__, (form,), {"clean": clean}) if change else form

    def render_change_form(self, request: HttpRequest, context: dict[str, Any], *args: Any, **kwargs: Any) -> Any:
        context["edited_form"] = context["adminform"].form if kwargs.get("change") else None
        return super().render_change_form(request, context, *args, **kwargs)

    def log_addition(self, request: HttpRequest, obj: Any, message: Any) -> Any:
        """Log the write, and have its form act once. Every write of the admin ends here or in `log_change`."""
        submissions.mark_acted(request)
        return super().log_addition(request, obj, message)

    def log_change(self, request: HttpRequest, obj: Any, message: Any) -> Any:
        submissions.mark_acted(request)
        return super().log_change(request, obj, message)

    @admin.display(description="Related")
    def related(self, row: models.Model) -> str:
        """Link to the filtered lists of related rows. Inlines would load every one of them."""
        links = []
        for relation in self._relations():
            url = admin_url(relation.related_model, "changelist")
            label = str(relation.related_model._meta.verbose_name_plural)
            if sum(other.related_model is relation.related_model for other in self._relations()) > 1:
                label += f" (as {relation.field.verbose_name})"
            links.append((url, relation.field.name, row.pk, capfirst(label)))
        return format_html_join(" · ", '<a href="{}?{}__exact={}">{}</a>', links)

    def _relations(self) -> list[Any]:
        relations: list[Any] = [relation for relation in self.opts.related_objects if not relation.many_to_many]
        return [relation for relation in relations if self.admin_site.is_registered(relation.related_model)]


class ServiceAdmin(ReadOnlyAdmin):
    """Has a form, which `save_model` hands to a service. A refusal comes back on the form, with what was typed."""

    can_add = True

    def changeform_view(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        try:
            return super().changeform_view(request, *args, **kwargs)
        except Refusal as refusal:
            # Django has no hook between saving and answering, so the form is read again, and this time it fails.
            request.META["shortlist.refusal"] = refusal
            return super().changeform_view(request, *args, **kwargs)

    def get_form(self, request: HttpRequest, obj: Any = None, change: bool = False, **kwargs: Any) -> Any:
        form = super().get_form(request, obj, change, **kwargs)
        if not (refusal := request.META.get("shortlist.refusal")):
            return form

        def clean(self: BaseForm) -> None:
            add_refusal(self, refusal)

        return type(form.__name__, (form,), {"clean": clean})


class PairAdmin(ReadOnlyAdmin):
    """The admin of any table of tags or params."""

    project_field = "owner__project"
    list_display = ["key", "value", "owner"]
    search_fields = ["key__exact", "value__exact"]
    search_help_text = "A whole key or value."


def admin_url(model: type[models.Model], view: str, *args: object) -> str:
    return reverse(f"admin:{model._meta.app_label}_{model._meta.model_name}_{view}", args=args)


def actor_in(request: HttpRequest, project: Project) -> Actor:
    """Return the superuser as the project's owner, who looks after its rows even while a feature is off."""
    return Actor(project, Role.OWNER, request.user.get_username(), user_id=request.user.pk)


def service_action(
    name: str,
    label: str,
    call: Callable[[HttpRequest, Any], object],
    *,
    done: str,
    warning: str = "",
    note: Callable[[Any], str] | None = None,
) -> Action:
    """Make an action that calls a service for each selected row, and asks first if there is a `warning`.

    The question shows each row's `note` beside it. A refusal stops that row alone.
    """

    @admin.action(description=label)
    def action(model_admin: Any, request: HttpRequest, selected: QuerySet[Any]) -> HttpResponse | None:
        rows = list(selected[: MAX_SELECTED + 1])
        if len(rows) > MAX_SELECTED:
            messages.error(request, f"Select at most {MAX_SELECTED} at a time. Nothing was changed.")
            return None
        if warning and "confirmed" not in request.POST:
            for row in rows if note else ():
                row.confirmation_note = note and note(row)
            return confirmation_page(model_admin, request, rows, title=label, warning=warning)
        refusals = []
        for row in rows:
            try:
                call(request, row)
            except Refusal as refusal:
                refusals.append(refusal.page_text)
            else:
                model_admin.log_change(request, row, f"{done}.")
        if len(refusals) < len(rows):
            messages.success(request, f"{done}: {len(rows) - len(refusals)} of {len(rows)}.")
        for reason in refusals[:MAX_NAMED]:
            messages.error(request, reason)
        if len(refusals) > MAX_NAMED:
            messages.error(request, f"{len(refusals) - MAX_NAMED} more were refused.")
        return None

    action.__name__ = name
    return action


def confirmation_page(model_admin: Any, request: HttpRequest, rows: list[Any], **context: Any) -> HttpResponse:
    """Ask before an action. It names the selected rows only: a tree of all that they hold could have millions."""
    context |= {"rows": rows, "opts": model_admin.opts, "action": request.POST["action"]}
    return TemplateResponse(
        request, "admin/confirm_action.html", model_admin.admin_site.each_context(request) | context
    )


def _column(field: "models.Field[Any, Any]") -> str | Callable[[models.Model], Any]:
    is_time = isinstance(field, models.IntegerField) and field.name.endswith(("_ms", "_time"))
    if field.choices or not (field.is_relation or is_time or isinstance(field, models.CharField | models.TextField)):
        return field.name

    @admin.display(description=str(field.verbose_name).removesuffix(" ms"))
    def column(row: models.Model) -> Any:
        value = getattr(row, field.name)
        if value is None:
            return None
        if is_time:
            # A client's clock may be thousands of years off.
            return as_datetime(value) or value
        text = Truncator(str(value)).chars(40)
        if field.is_relation:
            return format_html('<a href="{}">{}</a>', admin_url(type(value), "change", value.pk), text)
        return text

    column.__name__ = field.name
    return column
