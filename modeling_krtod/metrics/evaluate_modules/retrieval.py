from modeling_krtod.metrics import dialog_metric


class Retrieval(dialog_metric.DialogMetric):
    """Precision, recall, F1 and exact-set accuracy of the selected facts."""

    score_names = ("retrieval_f1", "retrieval_precision", "retrieval_recall", "retrieval_accuracy")
