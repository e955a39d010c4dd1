"""Schema-Guided Dialogue (Rastogi et al. 2020): states, and fact labels from service results and system actions."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from modeling_krtod.dialog import Dialog, Turn
from modeling_krtod.knowledge import Fact
from modeling_krtod.records import read_json

from .corpus import Corpus, Schema, State, is_said, state_key, state_value

# What a result is called. Results of other services, such as flights, have no name and are numbered.
_NAME_SLOTS = """
movie_name movie_title title song_name track event_name restaurant_name hotel_name place_name property_name car_name
stylist_name dentist_name doctor_name therapist_name attraction_name alarm_name
"""


class _Results:
    """What the latest service call returned, and which of its rows the agent is talking about."""

    def __init__(self, frame: dict[str, Any]) -> None:
        self.rows: list[dict[str, str]] = frame.get("service_results", [])
        self.current = -1
        given = frame.get("service_call", {}).get("parameters", {})
        self.facts: list[dict[str, Fact]] = []
        names: list[str | None] = []
        for number, row in enumerate(self.rows, 1):
            name_slot = next((slot for slot in _NAME_SLOTS.split() if slot in row), None)
            name = row[name_slot] if name_slot else None
            entity = f"result {number}" if not name else f"{name} ({number})" if name in names else name
            names.append(name)
            # What the user asked for is in every row and already in the dialog.
            slots = [slot for slot in row if row[slot] and (slot == name_slot or given.get(slot) != row[slot])]
            self.facts.append({slot: Fact(entity, slot.replace("_", " "), row[slot]) for slot in slots})
        self.kb = [fact.to_dict() for facts in self.facts for fact in facts.values()]

    def used_by(self, actions: list[dict[str, Any]]) -> list[dict[str, str]]:
        stated = {a["slot"]: a["canonical_values"] for a in actions if a["act"] in ("OFFER", "INFORM")}
        if not stated or not self.rows:
            return []
        # Offers go down the list, and what is said in between is about the last one offered.
        expected = self.current + any(action["act"] == "OFFER" for action in actions)
        matches = [[slot for slot in row if row[slot] in stated.get(slot, ())] for row in self.rows]
        self.current = max(range(len(self.rows)), key=lambda row: (len(matches[row]), -abs(row - expected)))
        # One offer may list several results: "How about Up, Cars or Coco?"
        listed = [slot for slot, values in stated.items() if len(values) > 1]
        return [
            fact.to_dict()
            for row, facts in enumerate(self.facts)
            for slot, fact in facts.items()
            if slot in matches[row] and (row == self.current or slot in listed)
        ]


def _act(action: dict[str, Any]) -> str:
    slot = action["slot"] if action["act"] == "REQUEST" else ""
    return f"{action['act'].lower()} {slot}".strip().replace("_", " ")


def _turns(raw_turns: list[dict[str, Any]]) -> Iterator[Turn]:
    frames: dict[str, dict[str, Any]] = {}  # each service's latest state
    results = _Results({})
    for user, agent in zip(raw_turns[::2], raw_turns[1::2], strict=True):
        frames |= {frame["service"]: frame["state"] for frame in user["frames"]}
        state: State = {
            state_key(service, slot): state_value(spellings)
            for service, frame in frames.items()
            for slot, spellings in frame["slot_values"].items()
        }
        actions = [action for frame in agent["frames"] for action in frame["actions"]]
        results = next((_Results(frame) for frame in agent["frames"] if "service_results" in frame), results)
        # A yes or no is never spelled "True", so only a value that the response spells out can be checked.
        answers = [a for a in actions if a["act"] == "INFORM" and is_said(a["values"][0], agent["utterance"])]
        yield {
            "user": user["utterance"],
            "system": agent["utterance"],
            "state": state,
            "intents": {
                name: frame["active_intent"] for name, frame in frames.items() if frame["active_intent"] != "NONE"
            },
            "kb": results.kb,
            "facts": results.used_by(actions),
            "acts": list(dict.fromkeys(map(_act, actions))),
            "requested": [state_value(action["values"] + action["canonical_values"]) for action in answers],
        }


class SGD(Corpus):
    def files(self) -> list[Path]:
        self.folder = self.file(f"sgd/{'dev' if self.split == 'validation' else self.split}")
        return sorted(self.folder.glob("dialogues_*.json"))

    def dialogs(self) -> Iterator[Dialog]:
        for raw in (raw for path in self.paths for raw in read_json(path)):
            # The publisher's ids start again in each split.
            name = f"{self.split}-{raw['dialogue_id']}"
            yield {"id": name, "services": raw["services"], "turns": list(_turns(raw["turns"]))}

    def schema(self) -> Schema:
        services = read_json(self.folder / "schema.json")
        for service in services:
            given = {
                slot for intent in service["intents"] for slot in [*intent["required_slots"], *intent["optional_slots"]]
            }
            service["slots"] = [slot for slot in service["slots"] if slot["name"] in given]
        return services
