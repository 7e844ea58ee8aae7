"""What the instance knows about itself."""

from typing import Any

from django.db import models


class Fact(models.Model):
    """One thing about the whole instance."""

    FIRST_START = "first_start"
    """The number of rows in each table after the first start."""
    RESTORING = "restoring"
    """The backup of a restore that has not finished."""
    SECRET_KEY = "secret_key"
    """A fingerprint of the key of the node that started last."""

    name = models.CharField(max_length=50, primary_key=True)
    value = models.JSONField()

    def __str__(self) -> str:
        return self.name

    @classmethod
    def value_of(cls, name: str) -> Any:
        return cls.objects.filter(name=name).values_list("value", flat=True).first()
