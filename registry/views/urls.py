"""The routes of the Model Registry's pages."""

from django.urls import path

from registry.views import labels, models, promote, version_changes, versions

MODELS = "<project:project>/-/ml/models"
MODEL = f"{MODELS}/<int:pk>"
VERSION = f"{MODEL}/versions/<int:public_id>"

app_name = "registry"
urlpatterns = [
    path(MODELS, models.model_list, name="models"),
    path(f"{MODELS}/new", models.new, name="new_model"),
    path(MODEL, models.card, name="model"),
    path(f"{MODEL}/versions", models.version_list, name="model_versions"),
    path(f"{MODEL}/candidates", models.candidate_list, name="model_candidates"),
    path(f"{MODEL}/edit", models.edit, name="edit_model"),
    path(f"{MODEL}/delete", models.delete, name="delete_model"),
    path(f"{MODEL}/tags/new", labels.set_tag, name="set_model_tag"),
    path(f"{MODEL}/tags/remove", labels.remove_tag, name="remove_model_tag"),
    path(f"{MODEL}/versions/new", version_changes.new, name="new_version"),
    path(VERSION, versions.card, name="version"),
    path(f"{VERSION}/performance", versions.performance, name="version_performance"),
    path(f"{VERSION}/compare", versions.compare, name="compare_versions"),
    path(f"{VERSION}/edit", version_changes.edit, name="edit_version"),
    path(f"{VERSION}/lock", version_changes.lock, name="lock_version"),
    path(f"{VERSION}/register_again", version_changes.register_again, name="register_again"),
    path(f"{VERSION}/delete", version_changes.delete, name="delete_version"),
    path(f"{VERSION}/aliases/new", labels.set_alias, name="set_alias"),
    path(f"{VERSION}/aliases/remove", labels.remove_alias, name="remove_alias"),
    path(f"{VERSION}/stage", labels.set_stage, name="set_stage"),
    path(f"{VERSION}/tags/new", labels.set_tag, name="set_version_tag"),
    path(f"{VERSION}/tags/remove", labels.remove_tag, name="remove_version_tag"),
    path("<project:project>/-/ml/candidates/<int:iid>/promote", promote.promote, name="promote"),
]
