from modeling_krtod.metrics import dialog_metric


class Combined(dialog_metric.DialogMetric):
    """Success + 2 x BLEU."""

    score_names = ("combined", "success", "bleu")
