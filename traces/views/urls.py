"""The routes of the trace pages."""

from django.urls import include, path

from traces.views import dataset_urls, lists, trace

pages = [
    path("experiments/<int:number>/traces", lists.experiment_traces, name="traces"),
    path("experiments/<int:number>/traces/delete", lists.delete, name="delete_traces"),
    path("candidates/<int:iid>/traces", lists.candidate_traces, name="candidate_traces"),
    path("traces/<slug:trace_id>", trace.trace, name="trace"),
    path("traces/<slug:trace_id>/spans/<slug:span_id>.json", trace.download_span, name="download_span"),
]

app_name = "traces"
urlpatterns = [path("<project:project>/-/ml/", include([*pages, *dataset_urls.pages]))]
