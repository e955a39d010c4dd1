from modeling_krtod.metrics import dialog_metric


class SlotErrorRate(dialog_metric.DialogMetric):
    """Missed, invented and wrong slot values over reference slots."""

    score_names = ("slot_error_rate",)
