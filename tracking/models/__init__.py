"""The tables of experiment tracking."""

from tracking.models.candidates import Candidate, CandidateTag, Param, Status
from tracking.models.experiments import Experiment, ExperimentTag
from tracking.models.inputs import Dataset, DatasetInput, ModelLink
from tracking.models.lifecycle import Lifecycle
from tracking.models.logged_models import (
    LoggedModel,
    LoggedModelMetric,
    LoggedModelParam,
    LoggedModelStatus,
    LoggedModelTag,
)
from tracking.models.metrics import MetricLandmark, MetricPoint, MetricSeries
from tracking.models.pairs import KeyValue, KeyValueNumber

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
    "MetricLandmark",
    "MetricPoint",
    "MetricSeries",
    "ModelLink",
    "Param",
    "Status",
]
