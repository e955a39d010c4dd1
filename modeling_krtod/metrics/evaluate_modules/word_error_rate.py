from modeling_krtod.metrics import dialog_metric


class WordErrorRate(dialog_metric.DialogMetric):
    """Word edits over transcript words, after and before correction."""

    score_names = ("word_error_rate", "asr_word_error_rate")
