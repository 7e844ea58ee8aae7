"""What an experiment tries to make small or large: as someone has set it, or as the metrics' names suggest."""

import re
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from tracking.models import Experiment, ExperimentTag
from tracking.sql import leaderboard as sql

METRIC_TAG = "shortlist.objective.metric"
DIRECTION_TAG = "shortlist.objective.direction"
SUMMARY_TAG = "shortlist.objective.summary"
TAGS = (METRIC_TAG, DIRECTION_TAG, SUMMARY_TAG)
OPTUNA_TAG = "optuna.study_direction"
SUMMARIES = ("last", "min", "max")


def _any_word(words: str) -> re.Pattern[str]:
    return re.compile(rf"(?<![a-z])(?:{'|'.join(words.split())})(?![a-z])")


_LOWER = _any_word(
    "loss(?:es)? err(?:or)? r?msl?e mae s?mape nll logloss mlogloss perplexity ppl wer cer fid brier ece"
)
_HIGHER = _any_word(
    "acc(?:uracy)? auc(?:pr)? auroc f1 r2 precision recall m?ap m?iou dice bleu rouge[l]? ndcg mrr psnr ssim reward "
    "return score mcc kappa"
)
_DEVICE = _any_word("system sys device [cgt]pus? cuda mem(?:ory)? v?ram disk utilization")
_BOOKKEEPING = _any_word(
    "lr learning.rate momentum epochs? steps? iter(?:ations?)? time runtime seconds? duration throughput flops? flos "
    "norm count size"
)
_SPLITS = (_any_word("val(?:id|idation)? eval dev cv"), _any_word("test"), _any_word("train(?:ing)?"))


@dataclass(frozen=True, slots=True)
class Objective:
    metric: str
    maximize: bool
    summary: str = "last"
    """Which of a candidate's values counts."""
    is_guess: bool = False

    @property
    def direction(self) -> str:
        return "maximize" if self.maximize else "minimize"

    def as_tags(self) -> dict[str, str]:
        return {METRIC_TAG: self.metric, DIRECTION_TAG: self.direction, SUMMARY_TAG: self.summary}


def objective_of(experiment: Experiment) -> Objective | None:
    return objectives_of([experiment]).get(experiment.pk)


def objectives_of(experiments: Sequence[Experiment]) -> dict[int, Objective]:
    """Return each experiment's objective, set or guessed, by primary key. One with nothing to go by is left out."""
    tags: defaultdict[int, dict[str, str]] = defaultdict(dict)
    for tag in ExperimentTag.objects.filter(owner__in=experiments, key__in=[*TAGS, OPTUNA_TAG]):
        tags[tag.owner_id][tag.key] = tag.value
    surveyed = sql.newest_and_oldest([each.pk for each in experiments if not tags[each.pk].get(METRIC_TAG)])
    counts: defaultdict[int, dict[str, int]] = defaultdict(dict)
    for pk, key, count in sql.metric_counts(surveyed):
        counts[pk][key] = count
    studies = sql.tag_values(surveyed, OPTUNA_TAG)

    objectives = {}
    for pk, own in tags.items():
        maximize = _direction(own.get(DIRECTION_TAG) or own.get(OPTUNA_TAG) or studies.get(pk, ""))
        if metric := own.get(METRIC_TAG) or _guess(counts[pk], maximize):
            summary = own.get(SUMMARY_TAG, "").strip().lower()
            objectives[pk] = Objective(
                metric,
                bool(higher_is_better(metric)) if maximize is None else maximize,
                summary if summary in SUMMARIES else "last",
                is_guess=not own.get(METRIC_TAG),
            )
    return objectives


def higher_is_better(key: str, objective: Objective | None = None) -> bool | None:
    """Return the metric's direction, from the objective or from its name. None if neither tells."""
    if objective and key == objective.metric:
        return objective.maximize
    words = _words(key)
    if _LOWER.search(words):
        # scikit-learn negates its losses, as in neg_mean_squared_error.
        return bool(re.search(r"(?<![a-z])neg[_ ](?!log.likelihood)", words))
    return True if _HIGHER.search(words) and not _BOOKKEEPING.search(words) else None


def is_device_metric(key: str) -> bool:
    return bool(_DEVICE.search(_words(key)))


def sort_by_relevance(keys: Collection[str]) -> list[str]:
    """Sort metric keys: scores first, validation before test before training, and the machine's own figures last."""
    return sorted(keys, key=_relevance)


def _relevance(key: str) -> tuple[bool, bool, bool, int, int, str]:
    words = _words(key)
    is_score = higher_is_better(key) is not None
    split = next((place for place, pattern in zip((0, 1, 3), _SPLITS, strict=True) if pattern.search(words)), 2)
    is_bookkeeping = not is_score and bool(_BOOKKEEPING.search(words))
    # A deeper key, such as one class's precision, is a detail of another.
    return is_device_metric(key), is_bookkeeping, not is_score, split, key.count("/"), key


def _guess(counts: Mapping[str, int], maximize: bool | None) -> str | None:
    eligible = [key for key in sort_by_relevance(counts) if not any(_relevance(key)[:2])]
    usual = max((counts[key] for key in eligible), default=0) / 2

    def unlikeliness(key: str) -> tuple[bool, bool]:
        """Put rare metrics last: a sweep's parent often has one of its own, which says nothing of its trials."""
        return counts[key] <= usual, maximize is not None and higher_is_better(key) is (not maximize)

    return min(eligible, key=unlikeliness, default=None)


def _direction(text: str) -> bool | None:
    """Return whether the text says to maximize. Optuna writes MAXIMIZE or StudyDirection.MAXIMIZE."""
    return True if "max" in text.lower() else False if "min" in text.lower() else None


def _words(key: str) -> str:
    return re.sub(r"(?<=[a-z]{2})(?=[A-Z][a-z])", " ", key).lower()
