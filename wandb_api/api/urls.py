"""This protocol's routes, below a project's. Bytes go under packages/, where a proxy takes large bodies."""

from django.urls import URLPattern, URLResolver, include, re_path

from wandb_api.api import files, stream
from wandb_api.api.graphql.view import GraphQL
from wandb_api.views.links import to_pages

_PATH = r"(?P<path>[\s\S]+)"

_base_url = [
    re_path(r"^files/[^/]*/(?P<experiment>.+)/(?P<run_id>[^/]+)/file_stream$", stream.FileStream.as_view()),
    re_path(r"^graphql$", GraphQL.as_view()),
    re_path(r"^artifactsV2/.*/QXJ0aWZhY3Q6[^/]+/(?P<md5>[0-9a-f]{32})(?:/[^/]*)?$", files.FileByChecksum.as_view()),
    re_path(r"^(?P<rest>[\s\S]*)", to_pages(stream.Unserved.as_view())),
]

urlpatterns: list[URLPattern | URLResolver] = [
    re_path(r"^ml/wandb(?:/+|$)", include(_base_url)),
    re_path(rf"^packages/wandb/runs/(?P<iid>[0-9]+)/{_PATH}", files.RunFile.as_view()),
    re_path(rf"^packages/wandb/artifacts/(?P<pk>[0-9]+)/files/{_PATH}", files.ArtifactFile.as_view()),
    re_path(r"^packages/wandb/artifacts/(?P<pk>[0-9]+)/manifest$", files.ArtifactManifest.as_view()),
]
