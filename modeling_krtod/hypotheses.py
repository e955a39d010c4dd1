"""What a recogniser's n-best list adds to its best hypothesis, in few words."""

from collections import defaultdict

from .dialog import Turn

__all__ = ["doubts"]

_SURE, _LIKELY, _UNSURE = 0.95, 0.6, 0.15


def _word_probabilities(turn: Turn) -> dict[str, float]:
    """The share of the list's confidence that the hypotheses with each word have."""
    total = sum(turn["confidences"])
    shares: dict[str, float] = defaultdict(float)
    for text, confidence in zip(turn["hypotheses"], turn["confidences"], strict=True):
        for word in dict.fromkeys(text.split()):
            shares[word] += confidence / (total or 1)
    return shares


def doubts(turn: Turn, alternative_words: int, read_confidences: bool) -> dict[str, str]:
    """Words by heading. Under "or" stand up to `alternative_words` that only the other hypotheses have."""
    odds = _word_probabilities(turn) if read_confidences and turn.get("confidences") else {}
    groups = {
        "likely": [word for word in odds if _LIKELY <= odds[word] < _SURE],
        "unsure": [word for word in odds if _UNSURE <= odds[word] < _LIKELY],
    }
    placed = {*turn["user"].split(), *groups["likely"], *groups["unsure"]}
    others = dict.fromkeys(word for text in turn.get("hypotheses") or () for word in text.split())
    groups["or"] = [word for word in others if word not in placed][:alternative_words]
    return {heading: " ".join(words) for heading, words in groups.items() if words}
