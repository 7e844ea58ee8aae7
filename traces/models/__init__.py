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
from traces.models.traces import Span, SpanAttribute, Trace, TraceLink, TraceMetadata, TraceTag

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
    "Scorer",
    "ScorerVersion",
    "Span",
    "SpanAttribute",
    "Trace",
    "TraceLink",
    "TraceMetadata",
    "TraceTag",
]
