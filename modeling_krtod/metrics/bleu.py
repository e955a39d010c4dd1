"""Corpus BLEU-4, by sacreBLEU."""

import re
from collections.abc import Sequence

from sacrebleu import BLEU

from ..dialog import Dialog
from .pairing import DialogPair, field_values
from .scorer import Counts, Scorer, percent

_ORDERS = range(1, 5)
_HAN = re.compile("[\u3400-\u9fff]")


class BleuScorer(Scorer):
    """Ignores case, as the published tables do. Chinese references are scored over characters."""

    predicted_field = reference_field = "system"

    def __init__(self, references: Sequence[Dialog]) -> None:
        super().__init__(references)
        text = " ".join(field_values(references, "system"))
        is_chinese = len(_HAN.findall(text)) > len(text.split()) / 2
        # Given a reference, sacreBLEU knows how many there are a turn, which its signature needs.
        self._bleu = BLEU(lowercase=True, tokenize="char" if is_chinese else "13a", force=True, references=[[""]])
        self.signature = str(self._bleu.get_signature())

    def count(self, pair: DialogPair) -> Counts:
        turns = list(pair.turns_with("system"))
        if not turns:
            return {}
        result = self._bleu.corpus_score(
            [predicted.get("system") or "" for predicted, _ in turns], [[expected["system"] for _, expected in turns]]
        )
        return {
            "reference_tokens": result.ref_len,
            **{f"matched_{order}grams": result.counts[order - 1] for order in _ORDERS},
            **{f"predicted_{order}grams": result.totals[order - 1] for order in _ORDERS},
        }

    def scores(self, totals: Counts) -> dict[str, float]:
        result = BLEU.compute_bleu(
            correct=[int(totals[f"matched_{order}grams"]) for order in _ORDERS],
            total=[int(totals[f"predicted_{order}grams"]) for order in _ORDERS],
            sys_len=int(totals["predicted_1grams"]),
            ref_len=int(totals["reference_tokens"]),
            smooth_method=self._bleu.smooth_method,
        )
        # sacreBLEU's logarithms put a perfect score a rounding error above 100.
        return {"bleu": min(result.score, 100.0)}

    def mistakes(self, totals: Counts) -> float:
        """Other wording is no mistake, so it weighs at most one and mostly breaks ties."""
        return percent(totals["reference_tokens"] - totals["matched_1grams"], totals["reference_tokens"]) / 100
