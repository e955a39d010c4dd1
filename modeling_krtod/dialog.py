"""The dialog format: plain dictionaries, exactly as they stand in a JSON Lines file."""

import json
import os
import reprlib
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from .errors import InputError
from .saving import atomic_writer

__all__ = [
    "MAX_FACTS",
    "MAX_NESTING",
    "MAX_TURNS",
    "MAX_UTTERANCE_CHARS",
    "Dialog",
    "Turn",
    "speaker_role",
    "turn_kb",
    "turns_from_messages",
    "validate_dialog",
    "write_dialogs",
]

Turn = dict[str, Any]
Dialog = dict[str, Any]

MAX_UTTERANCE_CHARS = 100_000
MAX_TURNS = 10_000
MAX_FACTS = 1_000_000
MAX_NESTING = 32

_ROLES = {
    **dict.fromkeys(["user", "customer", "caller", "client", "human", "visitor", "guest", "用户", "客户"], "user"),
    **dict.fromkeys(["assistant", "agent", "bot", "operator", "support", "advisor", "gpt", "客服"], "assistant"),
}


def turn_kb(dialog: Dialog, index: int) -> list[dict[str, str]] | None:
    """The facts available at a turn: its own `kb`, else the dialog's. `None` means that the KB is not known."""
    return dialog["turns"][index].get("kb", dialog.get("kb"))


def _is_text(value: Any) -> bool:
    return isinstance(value, str)


def _is_texts(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(item, str) for item in value)


def _is_probability(value: Any) -> bool:
    return isinstance(value, int | float) and 0 <= value <= 1


def _is_spellings(value: Any) -> bool:
    return isinstance(value, str) or (_is_texts(value) and bool(value))


def _is_fact(fact: Any) -> bool:
    return (
        isinstance(fact, dict)
        and isinstance(fact.get("entity"), str)
        and isinstance(fact.get("slot"), str)
        and isinstance(fact.get("value"), str)
        and (len(fact) == 3 or not _is_too_deep(fact))
    )


def _is_too_deep(value: Any, levels: int = MAX_NESTING) -> bool:
    if not isinstance(value, dict | list):
        return False
    items = value.values() if isinstance(value, dict) else value
    return levels == 0 or any(_is_too_deep(item, levels - 1) for item in items)


# A field's type, the test of each of its items, and the words for both.
_Rule = tuple[type, Callable[[Any], bool] | None, str]
_TEXT: _Rule = (str, None, "text in quotes")
_TEXTS: _Rule = (list, _is_text, "a list of texts")
_FACTS: _Rule = (list, _is_fact, 'a list of {"entity": ..., "slot": ..., "value": ...}, each of the three in quotes')
DIALOG_FIELDS: dict[str, _Rule] = {
    "id": _TEXT,
    "turns": (list, lambda turn: isinstance(turn, dict), 'a list of {"user": ..., "system": ...}'),
    "kb": _FACTS,
    "services": _TEXTS,
    "entities": _TEXTS,
}
TURN_FIELDS: dict[str, _Rule] = {
    "user": _TEXT,
    "system": _TEXT,
    "transcript": _TEXT,
    "corrected": _TEXT,
    "kb": _FACTS,
    "facts": _FACTS,
    "acts": _TEXTS,
    "hypotheses": _TEXTS,
    "confidences": (list, _is_probability, "a list of numbers from 0 to 1"),
    "state": (dict, _is_spellings, "an object that gives each slot a text or a list of accepted spellings"),
    "intents": (dict, _is_text, "an object that gives each service the name of an intent"),
    "requested": (list, _is_spellings, "a list of values, each a text or a list of accepted spellings"),
}


def _check_fields(record: dict[str, Any], rules: dict[str, _Rule], where: str) -> None:
    for name, value in record.items():
        if name not in rules:
            if _is_too_deep(value):
                raise InputError(f"{where}: `{name}` is nested more than {MAX_NESTING} levels deep. Flatten it.")
            continue
        kind, is_valid, expected = rules[name]
        if not isinstance(value, kind):
            raise InputError(f"{where}: `{name}` is {reprlib.repr(value)}. Make it {expected}.")
        size, limit = len(value), MAX_UTTERANCE_CHARS if kind is str else MAX_TURNS if name == "turns" else MAX_FACTS  # type: ignore[arg-type]
        if size > limit:
            unit = "characters" if kind is str else "items"
            raise InputError(f"{where}: `{name}` has {size:,} {unit}, and the limit is {limit:,}. Split or shorten it.")
        if is_valid:
            for item in value.values() if isinstance(value, dict) else value:  # type: ignore[attr-defined]
                if not is_valid(item):
                    raise InputError(f"{where}: `{name}` holds {reprlib.repr(item)}. Make `{name}` {expected}.")


def validate_dialog(dialog: Any, where: str = "dialog") -> None:
    """Raise an `InputError` that starts with `where` unless `dialog` is in the dialog format and within its limits."""
    example = '{"turns": [{"user": "hello", "system": "How can I help?"}]}'
    if not isinstance(dialog, dict):
        raise InputError(f"{where}: {reprlib.repr(dialog)} is not a dialog. A dialog looks like {example}.")
    if not dialog.get("turns"):
        problem = "`turns` is empty" if "turns" in dialog else f"no `turns` among {reprlib.repr(list(dialog))}"
        raise InputError(f"{where}: {problem}. A dialog looks like {example}.")
    _check_fields(dialog, DIALOG_FIELDS, where)
    for number, turn in enumerate(dialog["turns"], 1):
        if "user" not in turn:
            raise InputError(f'{where}, turn {number}: no `user`. Add it, as "" where the agent speaks first.')
        _check_fields(turn, TURN_FIELDS, f"{where}, turn {number}")
        if "confidences" in turn and len(turn["confidences"]) != len(turn.get("hypotheses", ())):
            raise InputError(f"{where}, turn {number}: `confidences` needs one number for each of `hypotheses`.")


def speaker_role(speaker: str) -> str | None:
    """The chat role, "user" or "assistant", that a common speaker name stands for."""
    return _ROLES.get(speaker.strip().casefold())


def _message_text(message: Mapping[str, Any], where: str) -> str:
    content = message["content"]
    if isinstance(content, str):
        return content
    if isinstance(content, list) and all(isinstance(part, dict) and _is_text(part.get("text")) for part in content):
        return " ".join(part["text"] for part in content)
    raise InputError(f"{where}: `content` is {reprlib.repr(content)}. Make it text.")


def turns_from_messages(messages: Iterable[Mapping[str, Any]], where: str = "conversation") -> list[Turn]:
    """Pair chat messages into turns.

    One speaker's messages in a row are joined. System prompts and tool traffic are no part of the conversation.
    A user message's other keys stay on its turn, and so do the `facts` and `acts` of the answer.
    """
    turns: list[Turn] = []
    for number, message in enumerate(messages, 1):
        place = f"{where}, message {number}"
        if isinstance(message, Mapping) and message.get("tool_calls") and not message.get("content"):
            continue
        if not isinstance(message, Mapping) or not _is_text(message.get("role")) or "content" not in message:
            raise InputError(f'{place}: {reprlib.repr(message)} is not like {{"role": "user", "content": "hello"}}.')
        if message["role"].strip().casefold() in ("system", "developer", "tool"):
            continue
        role = speaker_role(message["role"])
        if role is None:
            raise InputError(f'{place}: unknown role {message["role"]!r}. Use "user" or "assistant".')
        text = _message_text(message, place)
        if not turns or (role == "user" and "system" in turns[-1]):
            turns.append({"user": ""})
        turn, field = turns[-1], "user" if role == "user" else "system"
        turn[field] = " ".join(filter(None, [turn.get(field), text]))
        if role == "user":
            turn.update({key: message[key] for key in message if key not in ("role", "content", "user", "system")})
        for label in ("facts", "acts") if role == "assistant" else ():
            if isinstance(message.get(label), list):
                turn[label] = turn.get(label, []) + message[label]
    return turns


def write_dialogs(dialogs: Iterable[Dialog], path: str | os.PathLike[str], overwrite: bool = False) -> None:
    """Write one dialog a line."""
    with atomic_writer(path, overwrite) as file:
        file.writelines(json.dumps(dialog, ensure_ascii=False) + "\n" for dialog in dialogs)
