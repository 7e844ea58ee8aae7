"""The features of `mlflow server` that Shortlist does not have, by their routes under the tracking URI."""

import re

_API = r"(?:ajax-)?api/[23]\.0/?mlflow/"

# The first that fits. docs/compatibility.md lists them.
FEATURES = {
    "the AI gateway": rf"{_API}gateway|gateway/",
    "scorers that run on the server": rf"{_API}(?:scorer/|scorers/online-config$)",
    "review queues": rf"{_API}review-queues/",
    "issue detection": rf"{_API}issues\b",
    "prompt optimization jobs": rf"{_API}prompt-optimization/",
    "jobs that run on the server": rf"{_API}(?:jobs|genai)/|ajax-api/3\.0/jobs/",
    "the MCP server registry": rf"{_API}mcp-servers\b",
    "the skill registry": rf"{_API}skills\b",
    "the assistant": rf"{_API}assistant/",
    "workspaces": rf"{_API}workspaces\b",
    "correlations of filters": rf"{_API}traces/calculate-filter-correlation$",
    "Databricks' online traces": rf"{_API}(?:unified-traces|get-online-trace-details)$",
    "presigned URLs": rf"{_API}artifacts/presigned-",
    "GraphQL": r"graphql$",
    "a health probe under the tracking URI": r"health$",
    "MLflow's own web UI": (
        r"ajax-api/|build/|static-files/|(?:model-versions/)?get-artifact$"
        rf"|{_API}(?:metrics/get-history-bulk-interval|experiments/search-datasets)$"
    ),
}


def feature_at(path: str) -> str | None:
    """Return the missing feature that a request's whole path belongs to, if any."""
    if under := re.search(r"/ml/ml?flow/+(.*)", path):
        return next((name for name, routes in FEATURES.items() if re.match(routes, under[1])), None)
    return None
