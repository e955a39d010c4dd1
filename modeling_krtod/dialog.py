"""The dialog format: plain dictionaries, exactly as they stand in a JSON Lines file."""

from typing import Any

__all__ = ["Dialog", "Turn", "turn_kb"]

Turn = dict[str, Any]
Dialog = dict[str, Any]


def turn_kb(dialog: Dialog, index: int) -> list[dict[str, str]] | None:
    """The facts available at a turn: its own `kb`, else the dialog's. `None` means that the KB is not known."""
    return dialog["turns"][index].get("kb", dialog.get("kb"))
