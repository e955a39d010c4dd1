from modeling_krtod.metrics import dialog_metric


class IntentAccuracy(dialog_metric.DialogMetric):
    """The share of turns whose active intents are all right."""

    score_names = ("intent_accuracy",)
