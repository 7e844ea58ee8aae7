"""Traces, their spans, and what was made of them."""

from traces.models.assessments import Assessment
from traces.models.datasets import (
    DatasetEvaluation,
    DatasetExperiment,
    DatasetRead,
    DatasetRecord,
    DatasetTag,
    DatasetVersion,
    EvaluationDataset,
)
from traces.models.definitions import LabelSchema, Scorer, ScorerVersion
from traces.models.prices import Price, Repricing
from traces.models.rollups import Rollup, StaleHour
from traces.models.scores import Score
from traces.models.traces import Span, SpanAttribute, Trace, TraceLink, TraceMetadata, TraceTag
from traces.models.walks import Walk

__all__ = [
    "Assessment",
    "DatasetEvaluation",
    "DatasetExperiment",
    "DatasetRead",
    "DatasetRecord",
    "DatasetTag",
    "DatasetVersion",
    "EvaluationDataset",
    "LabelSchema",
    "Price",
    "Repricing",
    "Rollup",
    "Score",
    "Scorer",
    "ScorerVersion",
    "Span",
    "SpanAttribute",
    "StaleHour",
    "Trace",
    "TraceLink",
    "TraceMetadata",
    "TraceTag",
    "Walk",
]
