"""One self-contained HTML page on a system's scores and errors."""

from collections import Counter
from itertools import groupby
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from .breakdown import CurvePoint, SlotErrors, errors_by_slot, fact_outcomes, precision_recall_curve, state_outcomes
from .differences import turn_differences
from .scoring import Scorecard
from .states import CAUSES
from .summary import Summary

WORST_DIALOGS = 20


def render_report(summary: Summary, title: str) -> str:
    """The page. It holds no script, and everything from the dialogs is escaped."""
    card = summary.card
    fields = {scorer.reference_field for scorer in card.scorers}
    sources = {"state": ("State errors", state_outcomes), "facts": ("Retrieval errors", fact_outcomes)}
    breakdowns = {
        heading: _with_total(rows)
        for field, (heading, outcomes) in sources.items()
        if field in fields and (rows := errors_by_slot(outcomes(card.pairs)))
    }
    curve = precision_recall_curve(card.pairs) if "retrieval_f1" in card.scores else []
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return environment.get_template("report.html.jinja").render(
        title=title,
        summary=summary,
        causes=CAUSES,
        breakdowns=breakdowns,
        curve=_thinned(curve),
        worst=_worst_dialogs(card, fields),
    )


def _thinned(curve: list[CurvePoint]) -> list[CurvePoint]:
    """Of points that the plot cannot tell apart, the last."""
    spots = groupby(curve, key=lambda point: (round(2 * point.precision), round(2 * point.recall)))
    return [list(points)[-1] for _, points in spots]


def _with_total(rows: list[SlotErrors]) -> list[SlotErrors]:
    return [SlotErrors("all slots", sum((row.outcomes for row in rows), Counter())), *rows]


def _worst_dialogs(card: Scorecard, fields: set[str]) -> list[dict[str, Any]]:
    ranked = sorted(zip(card.mistakes(), card.pairs, strict=True), key=lambda item: -item[0])
    return [
        {
            "id": pair.id,
            "mistakes": int(mistakes),
            "turns": [
                (expected["user"], list(turn_differences(predicted, expected, fields)))
                for predicted, expected in pair.turns_with("user")
            ],
        }
        for mistakes, pair in ranked[:WORST_DIALOGS]
        if mistakes
    ]
