"""The tables of experiment tracking."""

from tracking.models.base import KeyValue, KeyValueNumber, Lifecycle
from tracking.models.candidates import Candidate, CandidateTag, Param, Status
from tracking.models.experiments import Experiment, ExperimentTag
from tracking.models.inputs import Dataset, DatasetInput, ModelLink
from tracking.models.logged_models import (
    LoggedModel,
    LoggedModelMetric,
    LoggedModelParam,
    LoggedModelStatus,
    LoggedModelTag,
)
from tracking.models.metrics import MetricChunk, MetricFrame, MetricPoint, MetricSeries

__all__ = [
    "Candidate",
    "CandidateTag",
    "Dataset",
    "DatasetInput",
    "Experiment",
    "ExperimentTag",
    "KeyValue",
    "KeyValueNumber",
    "Lifecycle",
    "LoggedModel",
    "LoggedModelMetric",
    "LoggedModelParam",
    "LoggedModelStatus",
    "LoggedModelTag",
    "MetricChunk",
    "MetricFrame",
    "MetricPoint",
    "MetricSeries",
    "ModelLink",
    "Param",
    "Status",
]
