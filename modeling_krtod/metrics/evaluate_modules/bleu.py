from modeling_krtod.metrics import dialog_metric


class Bleu(dialog_metric.DialogMetric):
    """sacreBLEU's corpus BLEU-4 of the responses, ignoring case; over characters for Chinese."""

    score_names = ("bleu",)
