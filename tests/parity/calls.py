"""Strategies for calls, each a method, a route and arguments. They keep to few names, so that calls meet."""

from hypothesis import strategies as st

one_of = st.sampled_from
RUN = one_of(["<run0>"] * 4 + ["<run1>"] * 3 + ["<run9>"])
EXPERIMENT = one_of(["<exp0>"] * 5 + ["<exp9>"])
LOGGED_MODEL = one_of(["<model0>"] * 5 + ["<model9>"])
KEY = one_of(["a", "B", "x y", "p/q.r", "é"])
TEXT = one_of(["", "1", "1.0", "v", " V ", "ü\n"])
PAIR = {"key": KEY, "value": TEXT}
PAIRS = st.lists(st.fixed_dictionaries(PAIR), max_size=3)
DISTINCT_PAIRS = st.lists(st.fixed_dictionaries(PAIR), max_size=3, unique_by=lambda pair: pair["key"])
POINT = {
    "key": one_of(["a", "B"]),
    "value": one_of([1.5, -2.25, 0.1, "NaN"]),
    "timestamp": one_of([0, 1, 2, 1, 2, 3, 3, -1]),
    "step": st.integers(-1, 2),
}
# A name and a digest have one description here, since stock gives every run the first one that it was sent.
DATASET = st.builds(
    lambda name, digest: (
        {"name": name, "digest": digest, "source_type": "local", "source": name + digest}
        | ({"schema": "{}"} if digest == "2" else {})
    ),
    one_of(["d", "e"]),
    one_of(["1", "2"]),
)
VIEW = one_of(["ACTIVE_ONLY", "DELETED_ONLY", "ALL"])
VERSION = one_of(["1", "1", "2", "2", "3"])
ALIAS = one_of(["best", "best", "Best", "latest", "v1", "a b"])
STAGE = one_of(["None", "staging", "Production", "ARCHIVED", "live"])


def call(method, route, optional=None, **required):
    route = route if isinstance(route, st.SearchStrategy) else st.just(route)
    return st.tuples(st.just(method), route, st.fixed_dictionaries(required, optional=optional))


def of_logged_model(suffix=""):
    return LOGGED_MODEL.map(lambda label: f"logged-models/{label}{suffix}")


TRACKING = st.one_of(
    call("POST", "runs/log-metric", run_id=RUN, **POINT),
    call(
        "POST",
        "runs/log-batch",
        {"params": PAIRS, "tags": PAIRS},
        run_id=RUN,
        metrics=st.lists(st.fixed_dictionaries(POINT | {"timestamp": st.integers(0, 2)}), max_size=4),
    ),
    call("POST", "runs/log-parameter", run_id=RUN, **PAIR),
    call("POST", "runs/set-tag", run_id=RUN, key=KEY | st.just("mlflow.runName"), value=TEXT.filter(bool)),
    call("POST", "runs/delete-tag", run_id=RUN, key=KEY),
    call(
        "POST",
        "runs/update",
        {"status": one_of(["FINISHED", "RUNNING", "KILLED"]), "end_time": st.integers(0, 9), "run_name": TEXT},
        run_id=RUN,
    ),
    call("POST", one_of(["runs/delete", "runs/restore", "runs/restore"]), run_id=RUN),
    call(
        "POST",
        "runs/log-inputs",
        run_id=RUN,
        datasets=st.lists(st.fixed_dictionaries({"dataset": DATASET, "tags": DISTINCT_PAIRS}), max_size=2),
    ),
    call("GET", "runs/get", run_id=RUN),
    call("GET", "metrics/get-history", {"max_results": st.integers(1, 3)}, run_id=RUN, metric_key=POINT["key"]),
    call(
        "POST",
        "runs/search",
        {"max_results": st.integers(1, 2)},
        experiment_ids=st.lists(EXPERIMENT, max_size=2),
        run_view_type=VIEW,
    ),
    call("POST", "experiments/set-experiment-tag", experiment_id=EXPERIMENT, **PAIR),
    call("POST", "experiments/delete-experiment-tag", experiment_id=EXPERIMENT, key=KEY),
    call("POST", "experiments/restore", experiment_id=EXPERIMENT),
    call("GET", "experiments/get", experiment_id=EXPERIMENT),
    call("PATCH", of_logged_model("/tags"), tags=DISTINCT_PAIRS),
    call("DELETE", of_logged_model("/tags/a")),
    call(
        "PATCH",
        "logged-models/<model0>",
        model_id=st.just("<model0>"),
        status=one_of(["LOGGED_MODEL_READY", "LOGGED_MODEL_UPLOAD_FAILED"]),
    ),
    call("GET", of_logged_model()),
)


def registry(names):
    name = one_of([names[0]] * 5 + [names[1]])
    version = {"name": name, "version": VERSION}
    return st.one_of(
        call("POST", "registered-models/create", {"description": TEXT, "tags": PAIRS}, name=name),
        call("PATCH", "registered-models/update", name=name, description=TEXT),
        call("GET", "registered-models/get", name=name),
        call("POST", "registered-models/set-tag", name=name, key=KEY, value=TEXT),
        call("DELETE", "registered-models/delete-tag", name=name, key=KEY),
        call("POST", "registered-models/get-latest-versions", name=name, stages=st.lists(STAGE, max_size=2)),
        call("POST", "registered-models/alias", alias=ALIAS, **version),
        call("GET", "registered-models/alias", name=name, alias=ALIAS),
        call("DELETE", "registered-models/alias", name=name, alias=ALIAS),
        call(
            "POST",
            "model-versions/create",
            {"description": TEXT, "tags": PAIRS, "run_link": TEXT},
            name=name,
            source=one_of(["s3://bucket/a", "s3://bucket/b"]),
        ),
        call("GET", one_of(["model-versions/get", "model-versions/get-download-uri"]), **version),
        call("PATCH", "model-versions/update", description=TEXT, **version),
        call("POST", "model-versions/transition-stage", stage=STAGE, **version),
        call(
            "POST",
            "model-versions/transition-stage",
            stage=one_of(["Staging", "production"]),
            archive_existing_versions=st.just(True),
            **version,
        ),
        call("POST", "model-versions/set-tag", key=KEY, value=TEXT, **version),
        call("DELETE", "model-versions/delete-tag", key=KEY, **version),
        call("DELETE", "model-versions/delete", **version),
    )


def comparisons(fields, operators, values):
    return st.builds("{} {} {}".format, one_of(fields), one_of(operators), one_of(values))


def filters(*kinds):
    return st.builds(str.join, one_of([" AND ", " and "]), st.lists(st.one_of(*kinds), max_size=2))


def orders(fields):
    distinct = st.lists(one_of(fields), max_size=2, unique=True)
    return distinct.flatmap(lambda picked: st.tuples(*(one_of([f, f"{f} ASC", f"{f} desc"]) for f in picked))).map(list)
