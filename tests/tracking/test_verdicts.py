"""Which way is better for a metric, and which of two scores wins."""

from math import inf, nan

import pytest

from tests.support.factories import add_candidate
from tracking import selectors
from tracking.leaderboard.directions import direction_tag
from tracking.leaderboard.metric_names import direction_from_name
from tracking.leaderboard.objectives import directions_of
from tracking.leaderboard.verdicts import Outcome, Reason, Score, Verdict, judge
from tracking.services.experiments import set_experiment_tags

HIGHER = """
correctness/mean exact_match exact_match/v1 pass_at_1 pass@10 win_rate val_top1 eval_pearson val_acc_epoch
train_acc_step eval_spearmanr eval_matthews_correlation eval_rougeLsum rouge1/v1/mean eval_sacrebleu eval_f1 valF1
val_MulticlassF1Score metrics/mAP50-95B metrics/mAP50(B) metrics/precision(B) metrics/accuracy_top5 fitness
val_sparse_categorical_accuracy val_mean_io_u epoch_accuracy val_auc_1 validation_0-aucpr valid_0-ndcg_at_5
valid_1-average_precision training_score best_cv_score mean_test_score score val/score training_r2_score
training_roc_auc LinearRegression_score_X_test accuracy_score-2_X_test neg_mean_squared_error test_neg_log_loss
neg_brier_score d2_absolute_error_score f1_weighted explained_variance losses/explained_variance adjusted_rand_score
v_measure_score silhouette_score matthews_corrcoef safety/mean relevance_to_query/mean retrieval_groundedness/mean
guidelines/mean answer_similarity/v1/p90 dice_coef precision_recall_auc true_positives recall_at_3/mean
rollout/ep_rew_mean log_likelihood
"""
LOWER = """
loss val_loss valLoss val_loss_epoch train/box_loss val/dfl_loss dice_loss loss_iou eval_wer perplexity
training_log_loss training_root_mean_squared_error val_mean_absolute_percentage_error validation_0-mlogloss
validation-merror train-rmse valid_0-l2 training-l1 valid_0-binary_logloss eval-poisson-nloglik
val_categorical_crossentropy val_kl_divergence brier_score_loss brier_score davies_bouldin_score neg_log_likelihood
max_error false_negatives toxicity/v1/ratio latency/mean flesch_kincaid_grade_level/v1/mean top1_error val_top5_err
"""
UNKNOWN = """
zork value epoch lr/pg0 learning_rate grad_norm eval_runtime eval_samples_per_second best_iteration best_score
stopped_epoch best_val_acc_epoch risk_score anomaly/score correctness/variance exact_match/v1/variance std_test_score
rank_test_score mean_score_time val_loss_std loss_scale loss_weight accuracy_drop time_to_accuracy toxicity_f1
example_count mean_on_target token_count/mean Toxicity/mean NoiseSensitivity/mean weights_l2 rewards/rejected
forward_pass topic
"""


@pytest.mark.parametrize(("names", "expected"), [(HIGHER, True), (LOWER, False), (UNKNOWN, None)], ids=range(3))
def test_a_name_gives_a_direction_only_if_it_is_plain(names, expected):
    assert [name for name in names.split() if direction_from_name(name) is not expected] == []


MONDAY, TUESDAY = (frozenset({("dataset", digest)}) for digest in "ab")


@pytest.mark.parametrize(
    ("score", "other", "higher", "expected"),
    [
        (Score(0.75), Score(0.25), True, Verdict(Outcome.BETTER)),
        (Score(0.75), Score(0.25), False, Verdict(Outcome.WORSE)),
        (Score(1e-20), Score(2e-20), False, Verdict(Outcome.BETTER)),
        (Score(0.1 + 0.2), Score(0.3), True, Verdict(Outcome.TIE)),
        (Score(1), Score(1), None, Verdict(Outcome.TIE)),
        (Score(2, "RUNNING"), Score(1), True, Verdict(Outcome.BETTER, is_provisional=True)),
        (Score(2, data=MONDAY), Score(1, data=MONDAY), True, Verdict(Outcome.BETTER)),
        (Score(2, data=MONDAY), Score(1, data=TUESDAY), True, Verdict(Outcome.CANNOT_SAY, Reason.UNLIKE_DATA)),
        (Score(2), Score(1), None, Verdict(Outcome.CANNOT_SAY, Reason.NO_DIRECTION)),
        (Score(2), Score(None), True, Verdict(Outcome.CANNOT_SAY, Reason.MISSING)),
        (Score(nan), Score(1), True, Verdict(Outcome.CANNOT_SAY, Reason.NOT_FINITE)),
        (Score(1), Score(-inf), False, Verdict(Outcome.CANNOT_SAY, Reason.NOT_FINITE)),
        (Score(2, "KILLED"), Score(1), True, Verdict(Outcome.CANNOT_SAY, Reason.FAILED)),
    ],
)
def test_two_scores_are_judged(score, other, higher, expected):
    assert judge(score, other, higher) == expected


def test_a_chosen_direction_beats_the_name_unless_experiments_disagree(actor, api):
    one, other = (selectors.get_experiment(actor.project, api.new_experiment(name)) for name in "ab")
    long = "z" * 250
    set_experiment_tags(actor, one, {direction_tag(key): "maximize" for key in ("loss", "zork", long)})
    set_experiment_tags(actor, other, {"shortlist.objective.metric": "zork", "shortlist.objective.direction": "min"})
    keys = ("loss", "zork", long, long[:-1] + "y")
    assert [directions_of([one]).higher_is_better(key) for key in keys] == [True, True, True, None]
    assert [directions_of([one, other, None]).higher_is_better(key) for key in keys] == [True, None, True, None]


def test_a_studys_direction_does_not_turn_a_loss_around(actor):
    made = add_candidate(actor, "trial", {"val_loss": 1}, tags={"optuna.study_direction": "MAXIMIZE"})
    assert directions_of([made.experiment]).higher_is_better("val_loss") is False
