"""The routes of the tracking pages."""

from django.urls import include, path

from tracking.views import candidates, charts, compare, curves, experiments, export, selection

pages = [
    path("experiments", experiments.experiment_list, name="experiments"),
    path("experiments/new", experiments.new_experiment, name="new_experiment"),
    path("experiments/<int:number>", experiments.experiment, name="experiment"),
    path("experiments/<int:number>.csv", export.export, name="export"),
    path("experiments/<int:number>/charts", charts.experiment_charts, name="charts"),
    path("experiments/<int:number>/edit", experiments.edit_experiment, name="edit_experiment"),
    path("experiments/<int:number>/delete", experiments.delete_experiment, name="delete_experiment"),
    path("experiments/<int:number>/objective", experiments.set_objective, name="objective"),
    path("candidates/<int:iid>", candidates.candidate, name="candidate"),
    path("candidates/<int:iid>/edit", candidates.edit_candidate, name="edit_candidate"),
    path("candidates/<int:iid>/remove_tag", candidates.remove_tag, name="remove_tag"),
    path("candidates/compare", compare.compare, name="compare"),
    path("candidates/curves", curves.curves, name="curves"),
    path("candidates/tag", selection.tag_candidates, name="tag_candidates"),
    path("candidates/move", selection.move_candidates, name="move_candidates"),
    path("candidates/delete", selection.delete_candidates, name="delete_candidates"),
]

app_name = "tracking"
urlpatterns = [path("<project:project>/-/ml/", include(pages))]
