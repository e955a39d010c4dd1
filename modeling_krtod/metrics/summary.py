"""Scores with their uncertainty: as data, and as the table that the terminal and the report show."""

from typing import Any

from ..errors import InputError
from .scoring import Scorecard
from .significance import FEW_DIALOGS, bootstrap_intervals, compare


class Summary:
    """The scores of `card`, their intervals and, given `other`, the comparison with that system."""

    def __init__(self, card: Scorecard, other: Scorecard | None = None) -> None:
        if not card.scores:
            raise InputError(
                "Nothing to score. Predicted and reference turns must share `system`, `facts`, `state` or `intents`, "
                "or have `corrected` and `transcript`."
            )
        self.card = card
        self.intervals = bootstrap_intervals(card)
        self.against = compare(card, other) if other else {}
        if other and not self.against:
            raise InputError("The two systems share no score. Compare predictions that hold the same fields.")

    def to_dict(self) -> dict[str, Any]:
        optional = {"bleu_signature": self.card.bleu_signature, "against": self.against}
        return {
            **self.card.scores,
            "dialogs": len(self.card.pairs),
            "intervals": self.intervals,
            **{key: value for key, value in optional.items() if value},
        }

    def table(self) -> list[list[str]]:
        """A header, then a row for each score."""
        header = ["score", "value", "95% interval"]
        if self.against:
            header += ["other", "difference", "95% interval", "p-value"]
        rows = [
            [name, f"{score:.2f}", _span(self.intervals[name]), *self._comparison_cells(name)]
            for name, score in self.card.scores.items()
        ]
        return [header, *(row + [""] * (len(header) - len(row)) for row in rows)]

    def _comparison_cells(self, name: str) -> list[str]:
        if not (result := self.against.get(name)):
            return []
        p_value = result["p_value"]
        shown = "-" if p_value is None else "<0.001" if p_value < 0.001 else f"{p_value:.3f}"
        return [f"{result['other']:.2f}", f"{result['difference']:+.2f}", _span(result["interval"]), shown]

    def notes(self) -> list[str]:
        pairs = self.card.pairs
        notes = [f"Dialogs: {len(pairs):,}. Turns: {sum(len(pair.reference['turns']) for pair in pairs):,}."]
        if len(pairs) < FEW_DIALOGS:
            notes.append(f"With fewer than {FEW_DIALOGS} dialogs, intervals and p-values look surer than they are.")
        if self.card.bleu_signature:
            notes.append(f"BLEU signature: {self.card.bleu_signature}")
        return notes

    def __str__(self) -> str:
        table = self.table()
        name_width, *widths = (max(map(len, column)) for column in zip(*table, strict=True))
        lines = ["  ".join([name.ljust(name_width), *map(str.rjust, cells, widths)]).rstrip() for name, *cells in table]
        return "\n".join([*lines, "", *self.notes()])


def _span(interval: tuple[float, float]) -> str:
    return f"{interval[0]:.2f} to {interval[1]:.2f}"
