"""How large input may be (docs/limits.md), and the checks on text that all services share."""

import re
from collections.abc import Collection, Mapping

from protocol.errors import InvalidParameter, invalid_value, missing_value

# Clients send some searches as a GET.
REQUEST_LINE_BYTES = 128 * 1024
REQUEST_PATH_BYTES = 8190
BODY_BYTES = 32 * 1024**2
BODY_FIELDS = 2_000_000
# Each escape in a form takes 250 bytes to decode.
FORM_BYTES = 2 * 1024**2
# The server takes in a page's form of this size without a thread. A larger one needs a session.
ANONYMOUS_FORM_BYTES = 64 * 1024

KEY = 250
VALUE = 65_536
REGISTRY_TAG_VALUE = 100_000
NAME = 500
MODEL_NAME = 256
ALIAS = 255
SEMVER = 255
DESCRIPTION = 65_536
COMMENT = 2000
URI = 2048
PATH_BYTES = 1024
PATH_SEGMENT_BYTES = 255
SKIPPED_VALUES = 100
WEBHOOKS = 100
WEBHOOK_SECRET = 1024
ADDRESS_LINKS_PER_HOUR = 5
RETENTION_DAYS = 36_500

BATCH_METRICS = 1000
BATCH_PARAMS = 100
BATCH_TAGS = 100
BATCH_TOTAL = 1000
LIST_ITEMS = 10_000
SAMPLED_STEPS = 100_000
SAMPLED_VALUES = 5_000_000
PROTECTIONS = 100
PENDING_REQUESTS = 100
REQUEST_REPEATS = 1000
POLICY_APPROVALS = 10
POLICY_APPROVERS = 100
POLICY_CHECKS = 20

ARTIFACT_FILES = 200_000
ARTIFACT_LABELS = 100
ARTIFACT_METADATA = 1024**2
MANIFEST_BYTES = 128 * 1024**2

DATASET_FIELDS = {
    "name": 500,
    "digest": 36,
    "source_type": 500,
    "source": 65_535,
    "schema": 1_048_575,
    "profile": 16_777_215,
}

DATASET_RECORDS = 250_000
DATASET_RECORD_BYTES = 8 * 1024**2
DATASET_PAGE = 50_000
SCORER = 1024**2
LABEL_SCHEMAS = 1000
LABEL_INSTRUCTION = 1000
LABEL_OPTIONS = 10
LABEL = 64

WANDB_RUN_ID = 128
WANDB_OTHER_VALUE = 1024**2
GRAPHQL_TOKENS = 5000
GRAPHQL_FIELDS = 300
GRAPHQL_DEPTH = 20
GRAPHQL_VALUES = 200_000

TRACE_ID = 100
TRACE_SPANS = 100_000
EXPORT_SPANS = 100_000
EXPORT_TRACES = 10_000
RESOURCE_TAGS = 100
TRACE_ASSESSMENTS = 1000
TRACE_PAGE = 1000
TRACE_PREVIEW = 1000
TRACE_METRIC_POINTS = 100_000
TRACE_METRIC_AGGREGATIONS = 100
SPAN_ATTRIBUTES = 10_000
SPAN_EVENTS = 100_000
ASSESSMENT_VALUE = 1024**2
VALUE_DEPTH = 100
PRICES = 1000
PRICE = 1_000_000
REVIEW_TEXT = 50_000
WALK_TRACES = 10_000
WALKS = 20

FILTER = 100_000
FILTER_TERMS = 100
FILTER_VALUES = 5000
FILTER_DEPTH = 10
FILTER_PATTERN = 1000
SORT_KEYS = 10

CONTROL_CHARACTERS = re.compile(r"[\x00-\x1f\x7f-\x9f]")
_UNSTORABLE = re.compile(r"[\x00\ud800-\udfff]")


def check_text(field: str, text: str, limit: int) -> str:
    """Return the text if both databases can hold it. It is refused otherwise, never cut or trimmed."""
    if len(text) > limit:
        refusal = InvalidParameter(f"'{field}' exceeds the maximum length of {limit} characters: it has {len(text)}.")
        raise refusal.about(field, text, f"Shorten this to {limit:,} characters. It has {len(text):,}.")
    if _UNSTORABLE.search(text):
        raise invalid_value(field, text, "Text cannot contain NUL or a lone surrogate.")
    return text


def check_name(field: str, name: str, limit: int) -> str:
    """Return the name if it is storable text that is not empty and has no control characters."""
    if not name:
        raise missing_value(field)
    # The first test passes nearly every name, and is many times cheaper.
    if (len(name) > limit or not name.isprintable()) and CONTROL_CHARACTERS.search(check_text(field, name, limit)):
        refusal = invalid_value(field, name, "It cannot contain control characters.")
        raise refusal.about(field, name, "Take out the tab, line end or other invisible character.")
    return name


def check_choice(field: str, value: str, choices: Collection[str]) -> str:
    if value not in choices:
        raise invalid_value(field, value, f"It must be one of {', '.join(choices)}.")
    return value


def check_pairs(kind: str, pairs: Mapping[str, str], value_limit: int = VALUE) -> None:
    """Refuse params or tags with a key or value that cannot be stored. `kind` names them, such as "Tag"."""
    # One test passes nearly every set of them, and is many times cheaper.
    keys, values = "".join(pairs), "".join(pairs.values())
    is_short = max(map(len, pairs), default=0) <= KEY and len(values) <= value_limit
    if is_short and "" not in pairs and keys.isprintable() and values.isprintable():
        return
    for key, value in pairs.items():
        check_name(f"{kind} key", key, KEY)
        check_text(f"{kind} value of {key}", value, value_limit)
