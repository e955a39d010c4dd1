"""Word and sentence error rates, before and after correction."""

import re
from collections import Counter

from rapidfuzz.distance import Levenshtein

from .pairing import DialogPair
from .scorer import Counts, Scorer, percent

# A Chinese character is a word. An apostrophe inside a word, or punctuation inside a number, is part of it.
SPOKEN_WORD = re.compile(r"[\u3400-\u9fff]|(?:[^\W\u3400-\u9fff]|\b['\u2019]\b|(?<=\d)[.,:](?=\d))+")


def spoken_words(text: str) -> list[str]:
    """Words without case or punctuation, which nobody speaks."""
    return SPOKEN_WORD.findall(text.casefold().replace("\u2019", "'"))


class TranscriptScorer(Scorer):
    predicted_field = "corrected"
    reference_field = "transcript"

    def count(self, pair: DialogPair) -> Counts:
        counts: Counter[str] = Counter()
        for predicted, expected in pair.turns_with("transcript"):
            said = spoken_words(expected["transcript"])
            errors = Levenshtein.distance(spoken_words(predicted.get("corrected") or ""), said)
            asr_errors = Levenshtein.distance(spoken_words(expected["user"]), said)
            counts.update(
                sentences=1,
                words=len(said),
                word_errors=errors,
                sentence_errors=errors > 0,
                asr_word_errors=asr_errors,
                asr_sentence_errors=asr_errors > 0,
                damaged_sentences=errors > 0 and asr_errors == 0,
            )
        return counts

    def scores(self, totals: Counts) -> dict[str, float]:
        if not totals["words"]:
            return {}
        scores = {}
        for prefix in ("", "asr_"):
            scores[f"{prefix}word_error_rate"] = percent(totals[f"{prefix}word_errors"], totals["words"])
            scores[f"{prefix}sentence_error_rate"] = percent(totals[f"{prefix}sentence_errors"], totals["sentences"])
        heard_right = totals["sentences"] - totals["asr_sentence_errors"]
        return scores | {"correct_sentences_changed": percent(totals["damaged_sentences"], heard_right)}

    def mistakes(self, totals: Counts) -> float:
        return totals["sentence_errors"]
