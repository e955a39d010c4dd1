"""Any corpus in ConvLab-3's unified format, and WOZ 2.0 (Mrkšić et al. 2017), which is read from it."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from modeling_krtod.dialog import Dialog, turns_from_messages
from modeling_krtod.knowledge import KnowledgeBase
from modeling_krtod.records import read_json

from .corpus import (
    Corpus,
    ForeignFormat,
    Schema,
    read_zipped_json,
    schema_service,
    schema_slot,
    state_key,
    state_value,
)
from .store import digest_files


def find_unified(path: Path) -> Path | None:
    """The `data.zip`, or the `dialogues.json` beside its ontology, that `path` is or holds."""
    places = [path / "data.zip", path / "dialogues.json", path / "data/dialogues.json"] if path.is_dir() else [path]
    for place in filter(Path.is_file, places):
        if place.suffix == ".zip" or (place.name == "dialogues.json" and place.with_name("ontology.json").exists()):
            return place
    return None


def _read(path: Path, name: str) -> Any:
    return read_json(path.with_name(name)) if path.suffix == ".json" else read_zipped_json(path, name)


def raw_dialogs(path: Path, split: str) -> Iterator[dict[str, Any]]:
    return (raw for raw in _read(path, "dialogues.json") if raw["data_split"] == split)


def plain_message(turn: dict[str, Any]) -> dict[str, Any]:
    return {"role": "user" if turn["speaker"] == "user" else "assistant", "content": turn["utterance"]}


def _dialog(raw: dict[str, Any]) -> Dialog:
    messages: list[dict[str, Any]] = []
    for turn in raw["turns"]:
        message = plain_message(turn)
        if "state" in turn:
            message["state"] = {
                state_key(domain, slot): state_value(value.split("|"))
                for domain, slots in turn["state"].items()
                for slot, value in slots.items()
                if value
            }
        if turn["speaker"] != "user" and "dialogue_acts" in turn:
            acts = [act for acts in turn["dialogue_acts"].values() for act in acts]
            message["acts"] = list(dict.fromkeys(f"{act['intent']} {act['slot']}".strip() for act in acts))
        if "db_results" in turn and messages:
            rows = [row for rows in turn["db_results"].values() for row in rows]
            messages[-1]["kb"] = KnowledgeBase.coerce(rows).to_dicts()
        messages.append(message)
    return {"id": raw["dialogue_id"], "turns": turns_from_messages(messages)}


def unified_schema(path: Path) -> Schema | None:
    """The ontology's slots that some training state fills."""
    states = [turn.get("state", {}) for raw in raw_dialogs(path, "train") for turn in raw["turns"]]
    used = {(domain, slot) for state in states for domain in state for slot, value in state[domain].items() if value}
    services = []
    for name, domain in _read(path, "ontology.json")["domains"].items():
        slots = [
            schema_slot(slot, about["description"], about["possible_values"] if about["is_categorical"] else None)
            for slot, about in domain["slots"].items()
            if (name, slot) in used
        ]
        services += [schema_service(name, domain["description"], slots)] if slots else []
    return services or None


class Unified(ForeignFormat):
    def __init__(self, path: Path, split: str) -> None:
        self.path = path
        super().__init__(f"{path} ({split})", split, digest_files([path]))

    def dialogs(self) -> Iterator[Dialog]:
        return map(_dialog, raw_dialogs(self.path, self.split))


class WOZ(Corpus):
    def files(self) -> list[Path]:
        return [self.file("convlab/woz/data.zip")]

    def dialogs(self) -> Iterator[Dialog]:
        return map(_dialog, raw_dialogs(self.paths[0], self.split))

    def schema(self) -> Schema | None:
        return unified_schema(self.paths[0])
