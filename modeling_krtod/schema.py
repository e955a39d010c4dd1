"""What a tracker is asked to track: SGD's `schema.json` form, or a short YAML form of it."""

import json
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from .dialog import Turn
from .errors import InputError

__all__ = ["DONTCARE", "Schema", "SchemaSource", "Slot", "Values", "name_words"]

DONTCARE = "dontcare"
_SHORT_FORM = "SERVICE: {slots: {SLOT: DESCRIPTION or {description: ..., values: [...]}}, intents: {NAME: DESCRIPTION}}"

Values = dict[str, str]
"""Slot keys and their values. A service's intent is one more slot, so that one mechanism tracks both."""


class Slot(NamedTuple):
    key: str
    service: str
    name: str
    description: str
    options: tuple[str, ...] = ()
    option_descriptions: tuple[str, ...] = ()
    is_intent: bool = False

    @property
    def is_time(self) -> bool:
        return self.is_about(r"\w*time")

    def is_about(self, pattern: str) -> bool:
        """Whether the name or the description has a word that matches `pattern`."""
        return bool(re.search(rf"\b(?:{pattern})\b", f"{name_words(self.name)} {self.description.lower()}"))


def name_words(name: str) -> str:
    """An identifier as words: "FindBus" and "find_bus" both give "find bus"."""
    return " ".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name))).lower()


class Schema:
    """Checked services. `services` is their SGD form, which is what a config saves."""

    def __init__(self, services: Sequence[Mapping[str, Any]]) -> None:
        self.services = [dict(service) for service in services]
        self.slots: dict[str, Slot] = {}
        for service in self.services:
            for slot in _service_slots(service):
                if slot.key in self.slots:
                    raise InputError(f"The schema has {slot.key!r} twice. Remove or rename one.")
                self.slots[slot.key] = slot
        if not self.slots:
            raise InputError(f"The schema has no slots. Give SGD's schema.json form, or YAML: {_SHORT_FORM}")

    @classmethod
    def load(cls, source: "SchemaSource") -> "Schema":
        """From a JSON or YAML file or its parsed content, in either form."""
        if isinstance(source, Schema):
            return source
        content = _read(Path(source)) if isinstance(source, str | os.PathLike) else source
        try:
            if isinstance(content, Mapping):
                content = [content] if "service_name" in content else [_expand(*item) for item in content.items()]
            return cls(content)
        except InputError:
            raise
        except (AttributeError, KeyError, TypeError, ValueError) as error:
            raise InputError(
                f"The schema is malformed ({error!r}). Give SGD's schema.json form, a list of services that each have "
                f"`service_name` and `slots`, or YAML: {_SHORT_FORM}"
            ) from error

    def select(self, services: Iterable[str] | None) -> tuple[Slot, ...]:
        """The slots of `services`, or all of them."""
        known = {service["service_name"] for service in self.services}
        wanted = set(services or known)
        if unknown := sorted(wanted - known):
            raise InputError(f"The schema has no service {unknown[0]!r}, only {sorted(known)}. Give one that has it.")
        return tuple(slot for slot in self.slots.values() if slot.service in wanted)

    def join(self, turn: Turn) -> dict[str, list[str]]:
        """The accepted spellings of each value in a turn's `state` and `intents`."""
        values = {key: [value] if isinstance(value, str) else list(value) for key, value in turn["state"].items()}
        if unknown := sorted(values.keys() - self.slots.keys()):
            raise InputError(f"A state has the slot {unknown[0]!r}, which the schema lacks. Add it, or fix the name.")
        for service, intent in (turn.get("intents") or {}).items():
            if (slot := self.slots.get(_intent_key(service))) and intent in slot.options:
                values[slot.key] = [intent]
        return {key: spellings for key, spellings in values.items() if spellings}

    def split(self, values: Values) -> Turn:
        """The turn fields `state` and, where the schema has any, `intents`."""
        fields = {"state": {key: value for key, value in values.items() if not self.slots[key].is_intent}}
        if any(slot.is_intent for slot in self.slots.values()):
            fields["intents"] = {self.slots[key].service: values[key] for key in values if self.slots[key].is_intent}
        return fields


SchemaSource = Schema | str | os.PathLike[str] | Mapping[str, Any] | Sequence[Mapping[str, Any]]


def _intent_key(service: str) -> str:
    return f"intent of {service}"


def _service_slots(service: Mapping[str, Any]) -> Iterable[Slot]:
    name = service["service_name"]
    if intents := service.get("intents"):
        options = tuple(intent["name"] for intent in intents)
        described = tuple(intent.get("description") or name_words(intent["name"]) for intent in intents)
        yield Slot(_intent_key(name), name, "intent", "what the user wants", options, described, is_intent=True)
    for slot in service["slots"]:
        short = slot["name"].removeprefix(f"{name}-")
        key = f"{name}-{short}"
        if not (slot.get("description") or "").strip():
            raise InputError(f"The schema's slot {key!r} has no description. Say in a few words what it holds.")
        values = slot.get("possible_values") or () if slot.get("is_categorical") else ()
        options = tuple(dict.fromkeys(str(value) for value in values if value != DONTCARE))
        if slot.get("is_categorical") and not options:
            raise InputError(f"The schema's slot {key!r} is categorical but lists no values. List them.")
        yield Slot(key, name, short, slot["description"], options, options)


def _expand(name: str, service: Mapping[str, Any]) -> dict[str, Any]:
    """One service of the short form, in SGD's form."""
    slots = []
    for slot, given in service["slots"].items():
        fields = given if isinstance(given, Mapping) else {"description": given}
        values = fields.get("values", [])
        if fields.keys() - {"description", "values"} or not isinstance(values, list):
            raise InputError(f"The schema's slot {slot!r} may have only a `description` and a list of `values`.")
        description = fields.get("description")
        slots.append(
            {"name": slot, "description": description, "is_categorical": "values" in fields, "possible_values": values}
        )
    intents = [{"name": intent, "description": text} for intent, text in service.get("intents", {}).items()]
    return {"service_name": name, "slots": slots, "intents": intents}


def _without_repeats(pairs: Iterable[tuple[str, Any]]) -> dict[str, Any]:
    mapping: dict[str, Any] = {}
    for key, value in pairs:
        if key in mapping:
            raise InputError(f"it has {key!r} twice. Remove or rename one")
        mapping[key] = value
    return mapping


class _TextLoader(yaml.SafeLoader):
    """Keeps `yes`, `007` and `17:30` as they were typed, and notices a repeated key."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        return _without_repeats(self.construct_pairs(node, deep))


for _tag in ("int", "float", "timestamp"):
    _TextLoader.add_constructor(f"tag:yaml.org,2002:{_tag}", lambda _, node: node.value)
_TextLoader.add_constructor(
    "tag:yaml.org,2002:bool", lambda _, node: {"true": True, "false": False}.get(node.value, node.value)
)


def _read(path: Path) -> Any:
    try:
        text = path.read_text(encoding="utf-8-sig")
        if path.suffix.lower() == ".json":
            return json.loads(text, object_pairs_hook=_without_repeats)
        return yaml.load(text, _TextLoader)
    except (OSError, ValueError, yaml.YAMLError) as error:
        raise InputError(f"Cannot read the schema {path}: {error}") from error
