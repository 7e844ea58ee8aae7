"""The routes of the tracking pages."""

from django.urls import include, path

from tracking.views import (
    candidates,
    charts,
    compare,
    experiments,
    export,
    logs,
    panel_pages,
    pulse,
    reports,
    saved_views,
    selection,
)

pages = [
    path("experiments", experiments.experiment_list, name="experiments"),
    path("experiments/new", experiments.new_experiment, name="new_experiment"),
    path("experiments/<int:number>", experiments.experiment, name="experiment"),
    path("experiments/<int:number>.csv", export.export, name="export"),
    path("experiments/<int:number>/charts", charts.experiment_charts, name="charts"),
    path("experiments/<int:number>/sweep", charts.sweep, name="sweep"),
    path("experiments/<int:number>/views/new", saved_views.save_view, name="save_view"),
    path("experiments/<int:number>/views/<int:pk>", saved_views.open_view, name="open_view"),
    path("experiments/<int:number>/views/<int:pk>/delete", saved_views.delete_view, name="delete_view"),
    path("experiments/<int:number>/edit", experiments.edit_experiment, name="edit_experiment"),
    path("experiments/<int:number>/delete", experiments.delete_experiment, name="delete_experiment"),
    path("experiments/<int:number>/objective", experiments.set_objective, name="objective"),
    path("candidates/<int:iid>", candidates.candidate, name="candidate"),
    path("candidates/<int:iid>/logs", logs.candidate_logs, name="logs"),
    path("candidates/<int:iid>/edit", candidates.edit_candidate, name="edit_candidate"),
    path("candidates/<int:iid>/remove_tag", candidates.remove_tag, name="remove_tag"),
    path("candidates/compare", compare.compare, name="compare"),
    path("candidates/tag", selection.tag_candidates, name="tag_candidates"),
    path("candidates/move", selection.move_candidates, name="move_candidates"),
    path("candidates/delete", selection.delete_candidates, name="delete_candidates"),
    path("panel", panel_pages.panel, name="panel"),
    path("panel/edit", panel_pages.edit_panel, name="edit_panel"),
    path("pulse", pulse.pulse, name="pulse"),
    path("reports", reports.report_list, name="reports"),
    path("reports/new", reports.new_report, name="new_report"),
    path("reports/add", reports.add_to_report, name="add_to_report"),
    path("reports/<int:pk>", reports.report, name="report"),
    path("reports/<int:pk>/edit", reports.edit_report, name="edit_report"),
    path("reports/<int:pk>/freeze", reports.freeze_report, name="freeze_report"),
    path("reports/<int:pk>/thaw", reports.thaw_report, name="thaw_report"),
    path("reports/<int:pk>/delete", reports.delete_report, name="delete_report"),
    path("reports/<int:pk>/panels/<int:position>", reports.frozen_panel, name="frozen_panel"),
]

app_name = "tracking"
urlpatterns = [path("<project:project>/-/ml/", include(pages))]
