"""What a run prints at its end."""

from typing import Any

from ..dialog import Dialog

__all__ = ["conversation_text", "score_table", "scores_of"]


def scores_of(results: dict[str, Any]) -> dict[str, float]:
    return {name: value for name, value in results.items() if isinstance(value, float) and name != "minutes"}


def score_table(columns: dict[str, dict[str, Any]], dataset_name: str | None, split: str) -> str:
    names = dict.fromkeys(name for results in columns.values() for name in scores_of(results))
    lines = [f"\nScores on the {'synthetic ' * (dataset_name == 'demo')}{split} dialogs"]
    lines.append(" " * 28 + "".join(f"{title:>16}" for title in columns))
    for name in names:
        cells = (f"{results[name]:16.1f}" if name in results else " " * 16 for results in columns.values())
        lines.append(f"{name:28}{''.join(cells)}")
    return "\n".join(lines)


def conversation_text(prediction: Dialog, reference: Dialog) -> str:
    lines = ["\nA sample conversation. At each turn the bot has the recorded call so far."]
    for turn, recorded in zip(prediction["turns"], reference["turns"], strict=True):
        lines.append(f"  caller:   {turn['user']}")
        lines += [f"    fact:   {fact['entity']}, {fact['slot']}: {fact['value']}" for fact in turn["facts"]]
        lines += [f"  bot:      {turn['system']}", f"  recorded: {recorded.get('system', '')}"]
    return "\n".join(lines)
