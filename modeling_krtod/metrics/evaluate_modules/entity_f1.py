from modeling_krtod.metrics import dialog_metric


class EntityF1(dialog_metric.DialogMetric):
    """Micro F1 of the entities that the responses name."""

    score_names = ("entity_f1",)
