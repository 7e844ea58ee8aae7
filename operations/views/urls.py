"""The routes of whole projects, storage and the trash. They come last: a project's address matches nearly anything."""

from django.urls import path

from operations.views import people, projects, retention, storage, trash

TRASH = "<project:project>/-/settings/trash"
STORAGE = "<project:project>/-/settings/storage"


app_name = "operations"
urlpatterns = [
    path("users/people", people.people_list, name="people"),
    path("users/people/<int:pk>", people.person, name="person"),
    path(TRASH, trash.contents, name="trash"),
    path(f"{TRASH}/<slug:kind>/<int:pk>/restore", trash.restore, name="restore"),
    path(f"{TRASH}/<slug:kind>/<int:pk>/purge", trash.purge_selected, name="purge"),
    path(f"{TRASH}/<slug:kind>/restore", trash.restore_selected, name="restore_selected"),
    path(f"{TRASH}/<slug:kind>/purge", trash.purge_selected, name="purge_selected"),
    path(f"{TRASH}/empty", trash.empty, name="empty_trash"),
    path(STORAGE, storage.overview, name="storage"),
    path(f"{STORAGE}/experiments/<int:number>", storage.experiment, name="experiment_storage"),
    path(f"{STORAGE}/quota", storage.quota, name="quota"),
    path(f"{STORAGE}/rules/new", retention.new, name="new_retention_rule"),
    path(f"{STORAGE}/rules/preview", retention.preview, name="preview_retention_rule"),
    path(f"{STORAGE}/rules/<int:pk>", retention.detail, name="retention_rule"),
    path(f"{STORAGE}/rules/<int:pk>/delete", retention.delete, name="delete_retention_rule"),
    path("", projects.project_list, name="projects"),
    path("projects/new", projects.new, name="new_project"),
    path("<project:project>/-/settings/remove", projects.remove, name="remove_project"),
    path("<project:project>", projects.home, name="project"),
]
