from modeling_krtod.metrics import dialog_metric


class SentenceErrorRate(dialog_metric.DialogMetric):
    """The share of utterances with a word error, after and before correction."""

    score_names = ("sentence_error_rate", "asr_sentence_error_rate", "correct_sentences_changed")
