"""Giving dialogs a knowledge base that they all share, and fact labels from it."""

from collections.abc import Sequence

from ..dialog import Dialog
from ..knowledge import Fact
from ..shortlist import LARGE_KB, shortlist
from .derive import derive_facts

__all__ = ["with_kb"]


def with_kb(dialog: Dialog, kb: Sequence[Fact] | None, derive: bool = False, for_labelling: bool = False) -> Dialog:
    """`dialog` with `kb`, unless it has its own, and with `derive` its missing fact labels.

    Of a large KB each turn gets its shortlist, as it will in use. Its response counts only `for_labelling`.
    """
    if kb is None or "kb" in dialog:
        return derive_facts(dialog) if derive else dialog
    if len(kb) <= LARGE_KB:
        return with_kb(dialog | {"kb": [fact.to_dict() for fact in kb]}, None, derive)
    turns = dialog["turns"]
    labelled = derive_facts(with_kb(dialog, kb, for_labelling=True))["turns"] if derive else turns
    shortlisted = [
        new | {"kb": old.get("kb", [fact.to_dict() for fact in shortlist(kb, turns[:end], for_labelling)])}
        for end, (old, new) in enumerate(zip(turns, labelled, strict=True), 1)
    ]
    return dialog | {"turns": shortlisted}
