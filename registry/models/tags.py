"""The tags of models and versions."""

from django.db import models

from registry.models.registered import Model, Version
from tracking.models import KeyValue


class ModelTag(KeyValue):
    owner = models.ForeignKey(Model, models.CASCADE, related_name="tags", db_index=False)


class VersionTag(KeyValue):
    owner = models.ForeignKey(Version, models.CASCADE, related_name="tags", db_index=False)
