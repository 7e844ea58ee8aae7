"""What a metric's name says: which way is better, and how telling the metric is.

The words are those that scikit-learn, Keras, Lightning, Transformers, Ultralytics, XGBoost, LightGBM and MLflow's
evaluators and scorers log. A name that could go either way has no direction.
"""

import re
from collections import defaultdict
from collections.abc import Collection
from functools import lru_cache

MAX_READ_NAMES = 500
_NO_DIGITS = str.maketrans("", "", "0123456789")


def _any_word(words: str) -> re.Pattern[str]:
    """Compile a pattern that finds any of these words, in which `_` stands for the gap between two."""
    return re.compile(rf"(?<![a-z])(?:{'|'.join(words.split()).replace('_', ' ?')})(?![a-z])")


_LOSS = _any_word("loss(?:es)? [mn]?logloss nll nloglik neg(?:ative)?_log_likelihood cross_entropy")
_LOWER = _any_word(
    "m?err(?:ors?)? [nr]?msl?e nrmse mae medae mase [sw]?mape mphe crps pinball deviance hinge huber log_cosh bce "
    "kl_div(?:ergence)? kullback_leibler kldiv perplexity ppl bpc bpb wer cer eer fid kid lpips brier ece hausdorff "
    "davies_bouldin inertia aic bic negative_likelihood_ratio false_(?:positive|negative)s? fpr fnr regret "
    "latency toxicity grade_level"
)
_HIGHER = _any_word(
    "m?acc accuracy accuracies top_[0-9]+$ auc(?:pr|roc)? auroc auprc f1 f_beta f_(?:score|measure) r2 "
    "r_squared precision recall (?<!noise.)sensitivity specificity true_(?:positive|negative)s? tpr m?ap m?io_u dice "
    "jaccard mcc matthews kappa pearsonr? spearmanr? kendall(?:tau)? explained_variance positive_likelihood_ratio "
    "mutual_info rand_score fowlkes_mallows homogeneity v_measure silhouette calinski_harabasz log_likelihood elbo "
    "(?:sacre)?bleu rouge(?:l|lsum)? meteor chrf bert_score cider ndcg mrr hit_rate psnr ssim fitness rewards? "
    "ep_rew returns? exact_match em regex_match pass(?=_at|_@) (?:pass|win|success)_rate correctness faithfulness "
    "relevanc[ey] groundedness sufficiency safety guidelines equivalence completeness fluency coherence adherence "
    "summarization (?:answer|semantic|cosine)_similarity tool_call_efficiency knowledge_retention task_completion"
)
_NEGATED = re.compile(r"(?<![a-z])neg (?!log ?likelihood)")
# LightGBM's names of losses, which mean something else inside a longer name.
_BOOSTER_LOSS = re.compile(
    r"(?:val(?:id|idation)?|eval|test|train(?:ing)?)(?: \d+)? (?:l1|l2|quantile|poisson|gamma|tweedie|fair)"
)
# These turn a score into something else: its spread, its weight in a sum, or its distance from another.
_DERIVED = _any_word(
    "std(?:dev|err)? stdev sem var (?<!explained.)variance weights? (?<!dice.)coeff? scale lambda threshold "
    "gap drop diff delta change reduction improvement rank(?=.test) rejected patience"
)
_BOOKKEEPING = _any_word(
    "lr learning_rate momentum epochs? steps? iter(?:ations?)? time runtime seconds? duration throughput flops? flos "
    "norm count size len(?:gth)? support num"
)
# These have a direction, but are seldom what an experiment is about.
_SIDE_EFFECT = _any_word("latency toxicity grade_level (?:true|false)_(?:positive|negative)s")
_DEVICE = _any_word("system sys device [cgt]pus? cuda mem(?:ory)? v?ram disk utilization")
_SPLITS = (_any_word("val(?:id|idation)? eval dev cv"), _any_word("test"), _any_word("train(?:ing)?"))
# A bare "score" is scikit-learn's, where higher is better. "risk_score" or XGBoost's "best_score" may be anything.
_PLAIN_SCORE = re.compile(
    r"(?:(?:val|valid|validation|eval|dev|test|train|training|cv|best cv|oob|mean|avg|final|split\d+) )*score"
)
_ESTIMATOR_SCORE = re.compile(r"[A-Z][A-Za-z]+_score(?:-\d+)?_\w+")
# Lightning adds the suffix, and Keras's TensorBoard callback the prefix. After "best", the value is itself an epoch.
_INTERVAL = re.compile(r"^(?:epoch|batch) | (?:epoch|step)$")


@lru_cache(maxsize=4096)
def direction_from_name(key: str) -> bool | None:
    """Return True if the name says that higher is better, False for lower, and None if it does not tell."""
    if _ESTIMATOR_SCORE.fullmatch(key) and not key.lower().startswith(("brier", "davies")):
        return True
    if key == "Toxicity/mean":
        # From the scorers that MLflow wraps, this is the share that passed. From others, it is the share that did not.
        return None
    # The last part that says anything decides, as in losses/explained_variance and correctness/mean.
    for part in reversed(key.split("/")):
        words = _words(part)
        if "best" not in words:
            words = _INTERVAL.sub("", words)
        is_loss = bool(_LOSS.search(words) or _BOOSTER_LOSS.fullmatch(words))
        is_lower, is_higher = is_loss or bool(_LOWER.search(words)), bool(_HIGHER.search(words))
        if _BOOKKEEPING.search(words) or _DERIVED.search(words):
            return None
        if is_lower and (_NEGATED.search(words) or re.search(r"(?<![a-z])d2 ", words)):
            return True
        if is_lower or is_higher:
            # dice_loss is a loss, but toxicity_f1 may be the F1 of a detector.
            return False if is_loss else None if is_lower and is_higher else is_higher
        if _PLAIN_SCORE.fullmatch(words) and _PLAIN_SCORE.fullmatch(_INTERVAL.sub("", _words(key))):
            return True
    return None


def is_device_metric(key: str) -> bool:
    """Return whether the metric describes the machine, and not the model."""
    return bool(_DEVICE.search(_words(key)))


def is_result(key: str) -> bool:
    """Return whether the metric may say how good a model is, unlike the machine's figures or a learning rate."""
    return not any(_relevance(key)[:2])


def is_loss(key: str) -> bool:
    return bool(_LOSS.search(_words(key)))


def without_split(key: str) -> str:
    """Return what train/loss, val_loss and loss have in common."""
    words = _words(key)
    for split in _SPLITS:
        words = split.sub("", words)
    return " ".join(words.split())


def sort_by_relevance(keys: Collection[str]) -> list[str]:
    """Sort metric keys: scores first, validation before test before training, and the machine's own figures last.

    Of very many, only MAX_READ_NAMES are read: the shortest of those with the fewest siblings. The rest follow.
    """
    if len(keys) <= MAX_READ_NAMES:
        return sorted(keys, key=_relevance)
    families = defaultdict(list)
    for key in sorted(keys):
        families[(key.rpartition("/")[0] or key).translate(_NO_DIGITS)].append(key)
    listed = [key for own in sorted(families.values(), key=len) for key in sorted(own, key=len)]
    return sorted(listed[:MAX_READ_NAMES], key=_relevance) + listed[MAX_READ_NAMES:]


@lru_cache(maxsize=4096)
def _relevance(key: str) -> tuple[bool, bool, bool, int, int, str]:
    words = _words(key)
    is_score = direction_from_name(key) is not None
    split = next((place for place, pattern in zip((0, 1, 3), _SPLITS, strict=True) if pattern.search(words)), 2)
    is_bookkeeping = not is_score and bool(_BOOKKEEPING.search(words))
    # A deeper key, such as one class's precision, is a detail of another. Lightning's _step is one batch's value.
    detail = key.count("/") + words.endswith(" step") + 3 * bool(_SIDE_EFFECT.search(words))
    return is_device_metric(key), is_bookkeeping, not is_score, split, detail, key


def _words(key: str) -> str:
    """Return the key in lower case, with single spaces between its words."""
    spaced = re.sub(r"(?<=[a-z]{2})(?=[A-Z][a-z0-9])|(?<=[0-9])(?=[A-Z][a-z])", " ", key).lower()
    return " ".join(re.findall(r"[^\W_]+|@", spaced))
