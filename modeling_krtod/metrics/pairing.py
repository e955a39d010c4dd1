"""Matching predictions to references, so that no dialog or turn can drop out of a denominator."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from ..dialog import Dialog, Turn
from ..errors import InputError


class DialogPair(NamedTuple):
    id: str
    prediction: Dialog
    reference: Dialog

    def turns_with(self, field: str) -> Iterator[tuple[Turn, Turn]]:
        """The predicted and the reference turn, wherever the reference has `field`."""
        for predicted, expected in zip(self.prediction["turns"], self.reference["turns"], strict=True):
            if expected.get(field) is not None:
                yield predicted, expected


def field_values(dialogs: Iterable[Dialog], field: str) -> Iterator[Any]:
    """`field` of every turn that has it. Rows of a `datasets.Dataset` hold `None` for what they lack."""
    return (turn[field] for dialog in dialogs for turn in dialog["turns"] if turn.get(field) is not None)


def has_field(dialogs: Iterable[Dialog], field: str) -> bool:
    return next(field_values(dialogs, field), None) is not None


def spellings(value: str | list[str]) -> list[str]:
    """A reference value is one string or a list of accepted spellings."""
    return value if isinstance(value, list) else [value]


def pair_dialogs(predictions: Iterable[Dialog], references: Iterable[Dialog]) -> list[DialogPair]:
    """Pairs in the references' order. A dialog without an id goes by its position, counted from 1."""
    predicted, expected = _by_id(predictions, "predictions"), _by_id(references, "references")
    if not expected:
        raise InputError("The references hold no dialog. Check the file, or the corpus and split.")
    unmatched = {
        "have no prediction": [key for key in expected if key not in predicted],
        "are not in the references": [key for key in predicted if key not in expected],
    }
    if problems := [f"{len(ids)} dialog(s) {what} ({_first_few(ids)})" for what, ids in unmatched.items() if ids]:
        raise InputError(f"{' and '.join(problems)}. Score against the dialogs and split that were predicted.")
    pairs = [DialogPair(key, predicted[key], reference) for key, reference in expected.items()]
    for pair in pairs:
        given, needed = len(pair.prediction["turns"]), len(pair.reference["turns"])
        if given != needed:
            raise InputError(
                f"Dialog {pair.id!r} has {given} predicted turn(s) and {needed} in the references. Predict every turn."
            )
    return pairs


def _by_id(dialogs: Iterable[Dialog], side: str) -> dict[str, Dialog]:
    indexed: dict[str, Dialog] = {}
    for position, dialog in enumerate(dialogs, 1):
        key = str(position if dialog.get("id") is None else dialog["id"])
        if key in indexed:
            raise InputError(f"The {side} hold dialog {key!r} twice. Give each dialog its own id.")
        indexed[key] = dialog
    return indexed


def _first_few(ids: list[str]) -> str:
    return ", ".join(map(repr, ids[:3])) + (", ..." if len(ids) > 3 else "")
