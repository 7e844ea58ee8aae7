"""The routes of the Model Registry's pages."""

from django.urls import path

from registry.views import client_links, history, labels, models, policies, promote, prompts, releases, review, versions

MODELS = "<project:project>/-/ml/models"
MODEL = f"{MODELS}/<int:pk>"
VERSION = f"{MODEL}/versions/<int:public_id>"
PROMPTS = "<project:project>/-/ml/prompts"
PROMPT = f"{PROMPTS}/<int:pk>"
PROMPT_VERSION = f"{PROMPT}/versions/<int:number>"

# Models and prompts both have these, below their own address.
_MODEL_AND_PROMPT_ROUTES = [
    ("history", history.entry_list, "history"),
    ("history.csv", history.export, "export_history"),
    ("aliases/emergency_roll_back", policies.emergency_rollback, "emergency_rollback"),
    ("aliases/roll_back", history.roll_back, "roll_back"),
    ("releases", releases.overview, "releases"),
    ("protections/new", releases.protect, "protect"),
    ("protections/lift", releases.lift, "lift"),
    ("protections/policy", policies.edit, "policy"),
    ("protections/checks/new", policies.add_check, "add_check"),
    ("requests/new", releases.new_request, "new_request"),
    ("requests/<int:number>", review.review, "request"),
    ("requests/<int:number>/record", review.record, "release_record"),
    ("delete", models.delete, "delete"),
]
_VERSION_ROUTES = [
    ("aliases/new", labels.set_alias, "set_alias"),
    ("aliases/remove", labels.remove_alias, "remove_alias"),
    ("delete", versions.delete, "delete_version"),
]

app_name = "registry"
urlpatterns = [
    *(path(f"{MODEL}/{rest}", view, name=name) for rest, view, name in _MODEL_AND_PROMPT_ROUTES),
    *(path(f"{VERSION}/{rest}", view, name=name) for rest, view, name in _VERSION_ROUTES),
    *(
        path(f"{PROMPT}/{rest}", view, {"is_prompt": True}, name=f"prompt_{name}")
        for rest, view, name in _MODEL_AND_PROMPT_ROUTES
    ),
    *(path(f"{PROMPT_VERSION}/{rest}", view, name=f"prompt_{name}") for rest, view, name in _VERSION_ROUTES),
    path(PROMPTS, prompts.prompt_list, name="prompts"),
    path(f"{PROMPTS}/new", prompts.new, name="prompt_new"),
    path(PROMPT, prompts.prompt, name="prompt"),
    path(f"{PROMPT}/compare", prompts.compare, name="prompt_compare"),
    path(f"{PROMPT}/versions/new", prompts.new_version, name="prompt_new_version"),
    path(PROMPT_VERSION, prompts.prompt, name="prompt_version"),
    path(MODELS, models.model_list, name="models"),
    path(f"{MODELS}/new", models.new, name="new_model"),
    path(MODEL, models.card, name="model"),
    path(f"{MODEL}/versions", models.version_list, name="model_versions"),
    path(f"{MODEL}/candidates", models.candidate_list, name="model_candidates"),
    path(f"{MODEL}/candidates.csv", models.export_candidates, name="export_candidates"),
    path(f"{MODEL}/edit", models.edit, name="edit_model"),
    path(f"{MODEL}/tags/new", labels.set_tag, name="set_model_tag"),
    path(f"{MODEL}/tags/remove", labels.remove_tag, name="remove_model_tag"),
    path(f"{MODEL}/versions/new", versions.new, name="new_version"),
    path(VERSION, versions.card, name="version"),
    path(f"{VERSION}/performance", versions.performance, name="version_performance"),
    path(f"{VERSION}/compare", versions.compare, name="compare_versions"),
    path(f"{VERSION}/manifest", versions.manifest, name="version_manifest"),
    path(f"{VERSION}/edit", versions.edit, name="edit_version"),
    path(f"{VERSION}/lock", versions.lock, name="lock_version"),
    path(f"{VERSION}/register_again", versions.register_again, name="register_again"),
    path(f"{VERSION}/stage", labels.set_stage, name="set_stage"),
    path(f"{VERSION}/tags/new", labels.set_tag, name="set_version_tag"),
    path(f"{VERSION}/tags/remove", labels.remove_tag, name="remove_version_tag"),
    path("<project:project>/-/ml/candidates/<int:iid>/promote", promote.promote, name="promote"),
    path("<project:project>/-/ml/history.csv", history.export_project, name="export_project_history"),
    path("<project:project>/-/ml/open", client_links.follow_link, name="client_link"),
]
