import dataclasses
import re

import pytest
from django.apps import apps
from django.contrib import admin
from django.contrib.auth.models import Permission
from django.db import connection
from django.test import Client
from django.test.utils import CaptureQueriesContext
from django.urls import reverse

from imports.models import Origin
from notifications.models import Channel, Delivery, Topic
from notifications.services import inboxes
from operations.models import Fact
from operations.projects import create_project
from operations.storage import rules
from packages_app.models import DiscardedObject
from projects.actors import Actor
from projects.models import Feature, Identity, Role, User
from projects.services import features, group_roles, groups, invitations, tokens
from tests.support.factories import (
    make_artifact,
    make_evaluation_dataset,
    make_frozen_report,
    make_registered_version,
    make_release_request,
    make_trace,
    make_trained_candidate,
    upload_files,
)
from tests.support.overview import roll_up
from tests.support.pages import client_of, html_of, person
from tests.support.webhooks import make_webhook
from traces.models import Walk
from traces.services import prices
from tracking.models import Candidate, MetricPoint, Pace
from tracking.records import Metric
from tracking.series.fold import fold_all
from tracking.services import experiments, logging, media, notices, saved_views
from tracking.workspace.view import View
from wandb_api.writing.runs import lock_run
from web.admin import ProjectFilter, admin_url

APPS = (
    *("operations", "imports", "wandb_api", "registry", "traces", "tracking"),
    *("notifications", "packages_app", "projects"),
)
# Ours, and every other that has an admin.
TABLES = [
    model
    for model in apps.get_models()
    if (model._meta.app_label in APPS and model is not MetricPoint) or admin.site.is_registered(model)
]


def fill(actor, name):
    """Gives the tables another row each."""
    user = person(actor, Role.MAINTAINER, name)
    Identity.objects.create(user=person(actor, None, f"{name}-linked"), issuer="https://id.example.com", subject=name)
    group = groups.create_group(None, name)
    groups.add_members(None, group, [user])
    group_roles.add_role(actor, group, Role.GUEST)
    make_webhook(actor, name=name)
    prices.set_price(Actor.operator(create_project(f"{name}-priced")), name, input=1, output=2)
    version = make_registered_version(actor, name)
    make_release_request(actor, version)
    Delivery.objects.latest("pk").log.create(number=1, attempted_ms=1, response_status=500)
    Client().post(reverse("sign_in"), {"username": name, "password": "wrong"})
    tokens.create_project_token(actor, name=name)
    invitations.create_invitation(dataclasses.replace(actor, user_id=user.pk), name=name, role=Role.GUEST)
    features.set_project_feature(Actor.operator(create_project(name)), Feature.REGISTRY, enabled=False)
    experiments.create_experiment(actor, name, tags={"a": "b"})
    origin = Origin.objects.create(project=actor.project, kind="version", key=name, version=version)
    origin.files.create(path="a.txt")
    fold_all()
    logging.log_batch(actor, version.run_id, metrics=[Metric("loss", 0.0, 1)])
    make_trace(actor, version.candidate)
    roll_up()
    make_trace(actor, version.candidate)
    Walk.objects.create(project=actor.project, user=user, question=name, trace_ids=[])
    make_evaluation_dataset(actor, version.candidate, name)
    image = upload_files(actor, version.candidate, {"a.png": b"x"}).media.get().file
    media.log_console(actor, version.run_id, 0, [name])
    make_frozen_report(actor, version.candidate.experiment, image.blob)
    saved_views.save_view(actor, version.candidate.experiment, name, View(), tab="charts", is_shared=True)
    artifact = make_artifact(actor, version.candidate, name)
    notices.raise_alert(actor, version.run_id, name, "", "info")
    notices.report_skipped(actor, version.run_id, {name: ("Odd.", None)})
    Pace.objects.create(candidate=version.candidate, active_at=version.candidate.created_at)
    inboxes.choose(user, {Topic.RUN_NAN: Channel.INBOX}, [actor.project])
    user.mails.create(message=user.inbox.create(project=actor.project, topic=Topic.RUN_NAN, title=name, page=name))
    run = lock_run(actor, version.candidate)
    run.writers.create(client_id=name)
    run.other_values.create(step=0, timestamp=0, values="{}")
    run.uploads.create(path=name, number=1)
    artifact.client_ids.create(project=actor.project, name=name)
    rules.create_rule(actor, rules.draft_rule(actor, "traces", 9, experiment=version.model.default_experiment))
    Fact.objects.create(name=name, value={})
    DiscardedObject.objects.create(key=name)
    dataset = {"name": name, "digest": "d", "source_type": "local", "source": "x", "schema": "", "profile": ""}
    logging.log_inputs(actor, version.run_id, datasets=[(dataset, {})], model_ids=[version.logged_model_eid])


def queries(client, url):
    with CaptureQueriesContext(connection) as captured:
        html_of(client.get(url))
    return [query["sql"] for query in captured]


def test_every_model_but_metric_points_has_an_admin_with_search_and_filters():
    assert not admin.site.is_registered(MetricPoint)
    assert [model for model in TABLES if not admin.site.is_registered(model)] == []
    for model in TABLES:
        assert admin.site.get_model_admin(model).search_fields, model
        assert admin.site.get_model_admin(model).list_filter or len(model._meta.fields) == 1, model


def test_every_page_loads_with_data_and_every_related_link_leads_to_a_list(actor, browse):
    fill(actor, "one")
    for model in TABLES:
        listing = admin_url(model, "changelist")
        row = model.objects.first()
        assert row, f"fill() makes no {model.__name__}"
        assert admin_url(model, "change", row.pk) in html_of(browse.get(listing))
        html_of(browse.get(listing, {"q": "one 1"}))
        page = html_of(browse.get(admin_url(model, "change", row.pk)))
        for link in re.findall(r'href="([^"]+__exact=\d+)"', page):
            html_of(browse.get(link))
        assert browse.get(admin_url(model, "add")).status_code in (200, 403)
        assert browse.get(admin_url(model, "delete", row.pk)).status_code == 403


def test_lists_count_no_whole_table_and_take_no_more_queries_for_more_rows(actor, browse):
    fill(actor, "one")
    few = {model: len(queries(browse, admin_url(model, "changelist"))) for model in TABLES}
    fill(actor, "two")
    for model in TABLES:
        more = queries(browse, admin_url(model, "changelist"))
        assert len(more) == few[model], model
        assert all("LIMIT" in sql for sql in more if "COUNT(" in sql), model


def test_the_project_filter_leaves_out_other_projects(actor, browse):
    fill(actor, "one")
    empty = create_project("empty")
    for model in TABLES:
        if ProjectFilter in admin.site.get_model_admin(model).list_filter:
            rows = browse.get(admin_url(model, "changelist"), {"project": empty.pk}).context["cl"].result_list
            assert all(row.project == empty for row in rows), model


def test_a_list_that_is_cut_says_so(actor, browse, monkeypatch):
    monkeypatch.setattr("web.admin.MAX_ROWS", 2)
    for _ in range(3):
        make_trained_candidate(actor)
    Candidate.objects.update(start_time=2**62)
    assert "Only the first 2 are counted" in html_of(browse.get(admin_url(Candidate, "changelist")))


@pytest.mark.parametrize("url", ["/admin/", "/admin/tracking/candidate/", "/admin/projects/user/{root}/password/"])
def test_staff_with_every_permission_reach_nothing_unless_they_are_superusers(root, url):
    staff = User.objects.create_user("staff", is_staff=True)
    staff.user_permissions.set(Permission.objects.all())
    url = url.format(root=root.pk)
    assert client_of(staff).get(url, follow=True).status_code == 403
    client_of(staff).post(url, {"password1": "taken over at last", "password2": "taken over at last"})
    assert User.objects.get(pk=root.pk).password == root.password
    assert Client().get(url).status_code == 302
