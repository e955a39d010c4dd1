from modeling_krtod.metrics import dialog_metric


class Success(dialog_metric.DialogMetric):
    """The share of dialogs in which every requested value was stated, and the share of stated values that are stray."""

    score_names = ("success", "stray_value_rate")
