"""What a project pays for models, and the work of applying that to its stored traces."""

from django.db import models
from django.db.models import Q

from database.fields import ByteOrderedText, now_ms
from projects.models import Project
from protocol import limits


class Price(models.Model):
    """A project's own price of a model, in US dollars for a million tokens. It goes before the public one."""

    RATES = ("input", "output", "cache_read", "cache_write")

    project = models.ForeignKey(Project, models.CASCADE, related_name="prices", db_index=False)
    model = ByteOrderedText(max_length=limits.KEY, help_text="In lower case.")
    provider = ByteOrderedText(max_length=limits.KEY, blank=True, help_text="In lower case. Empty stands for any.")
    input = models.FloatField()
    output = models.FloatField()
    cache_read = models.FloatField(null=True, blank=True, help_text="If empty, it is the price of input.")
    cache_write = models.FloatField(null=True, blank=True, help_text="If empty, it is the price of input.")
    author = models.CharField(blank=True, help_text="Who last set it.")
    updated_ms = models.BigIntegerField(default=now_ms)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["project", "model", "provider"], name="price_unique"),
            models.CheckConstraint(
                condition=Q(input__gte=0, output__gte=0) & ~Q(cache_read__lt=0) & ~Q(cache_write__lt=0),
                name="price_not_negative",
            ),
        ]

    def __str__(self) -> str:
        return f"{self.model} from {self.provider}" if self.provider else self.model

    @property
    def rates(self) -> dict[str, float | None]:
        return {name: getattr(self, name) for name in self.RATES}


class Repricing(models.Model):
    """A pass over a project's stored traces, newest first, that is under way. A new change starts a new one."""

    project = models.OneToOneField(Project, models.CASCADE, related_name="+")
    model_names = models.JSONField(null=True, blank=True, help_text="Whose prices changed. Empty stands for all.")
    below = models.BigIntegerField(null=True, blank=True, help_text="The key of the last trace that is done.")
    updated_ms = models.BigIntegerField(default=now_ms, help_text="When it last had its turn.")

    def __str__(self) -> str:
        return f"Repricing {self.pk}"
