from modeling_krtod.metrics import dialog_metric


class JointGoalAccuracy(dialog_metric.DialogMetric):
    """The share of turns whose whole state is right, exactly and fuzzily."""

    score_names = ("jga", "fuzzy_jga")
