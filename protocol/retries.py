"""Which calls MLflow's client sends again after an outage."""

# Since 3.18 the client repeats any other POST that writes only after a 408 or a 429, which it takes to mean that
# nothing was done. It repeats these, all reads, and all other methods, after a 503 too.
REPEATED_POSTS = frozenset(
    [
        "experiments/set-experiment-tag",
        "model-versions/set-tag",
        "registered-models/alias",
        "registered-models/set-tag",
        "runs/delete",
        "runs/log-batch",
        "runs/log-metric",
        "runs/log-parameter",
        "runs/restore",
        "runs/set-tag",
        "runs/update",
    ]
)
