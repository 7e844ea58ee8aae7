"""The tables of experiment tracking."""

from tracking.models.artifacts import Artifact, ArtifactAlias, ArtifactUse, Collection, Manifest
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
from tracking.models.media import ConsoleLine, Media, MediaKind
from tracking.models.metrics import MetricChunk, MetricFrame, MetricPoint, MetricSeries
from tracking.models.notices import Alert, SkippedValue
from tracking.models.watching import Pace, RunEvent
from tracking.models.workspace import FrozenFile, FrozenPanel, Report, SavedView

__all__ = [
    "Alert",
    "Artifact",
    "ArtifactAlias",
    "ArtifactUse",
    "Candidate",
    "CandidateTag",
    "Collection",
    "ConsoleLine",
    "Dataset",
    "DatasetInput",
    "Experiment",
    "ExperimentTag",
    "FrozenFile",
    "FrozenPanel",
    "KeyValue",
    "KeyValueNumber",
    "Lifecycle",
    "LoggedModel",
    "LoggedModelMetric",
    "LoggedModelParam",
    "LoggedModelStatus",
    "LoggedModelTag",
    "Manifest",
    "Media",
    "MediaKind",
    "MetricChunk",
    "MetricFrame",
    "MetricPoint",
    "MetricSeries",
    "ModelLink",
    "Pace",
    "Param",
    "Report",
    "RunEvent",
    "SavedView",
    "SkippedValue",
    "Status",
]
