from modeling_krtod.metrics import dialog_metric


class SlotF1(dialog_metric.DialogMetric):
    """Micro F1 of slot-value pairs."""

    score_names = ("slot_f1",)
