"""The routes of the trace pages."""

from django.urls import include, path

from traces.views import comparison, dataset_urls, lists, media, overview, prices, sessions, trace, walks

pages = [
    path("experiments/<int:number>/traces", lists.experiment_traces, name="traces"),
    path("experiments/<int:number>/traces/delete", lists.delete, name="delete_traces"),
    path("experiments/<int:number>/traces/overview", overview.overview, name="overview"),
    path("candidates/<int:iid>/traces", lists.candidate_traces, name="candidate_traces"),
    path("candidates/<int:iid>/traces/compare", comparison.compare, name="compare"),
    path("traces/<slug:trace_id>", trace.trace, name="trace"),
    path("traces/<slug:trace_id>/spans/<slug:span_id>.json", trace.download_span, name="download_span"),
    path("traces/<slug:trace_id>/attachments/<slug:name>", media.attachment, name="attachment"),
    path("traces/<slug:trace_id>/assessments/<slug:assessment_id>/withdraw", trace.withdraw, name="withdraw"),
    path("traces/<slug:trace_id>/session", sessions.thread, name="session"),
    path("experiments/<int:number>/sessions", sessions.session_list, name="sessions"),
    path("experiments/<int:number>/traces/review", walks.start_in_experiment, name="review_experiment"),
    path("candidates/<int:iid>/traces/review", walks.start_in_candidate, name="review_candidate"),
    path("reviews/<int:pk>/<int:position>", walks.step, name="walk"),
    path("reviews/<int:pk>/end", walks.end, name="walk_end"),
]

settings = [
    path("prices", prices.price_list, name="prices"),
    path("prices/new", prices.new, name="new_price"),
    path("prices/reprice", prices.reprice, name="reprice"),
    path("prices/<int:pk>/edit", prices.edit, name="edit_price"),
    path("prices/<int:pk>/delete", prices.delete, name="delete_price"),
]

app_name = "traces"
urlpatterns = [
    path("<project:project>/-/ml/", include([*pages, *dataset_urls.pages])),
    path("<project:project>/-/settings/", include(settings)),
]
