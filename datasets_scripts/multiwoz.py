"""MultiWOZ 2.2 (Zang et al. 2020) and 2.1 (Eric et al. 2020), with the usual 30 slots under 2.2's names."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from modeling_krtod.data.evidence import WEEKDAYS
from modeling_krtod.dialog import Dialog
from modeling_krtod.records import read_json

from .corpus import Corpus, Schema, State, schema_service, schema_slot, state_key, state_value

_AREAS = ["centre", "east", "north", "south", "west"]
_PRICES = ["cheap", "moderate", "expensive"]
_DAYS = list(WEEKDAYS)
_COUNTS = list("12345678")
_AMENITY = ["yes", "no", "free"]
_SIGHTS = "architecture,boat,church,cinema,college,concerthall,entertainment,multiple sports,museum,night club,park,\
swimming pool,theatre"
_STATIONS = "birmingham new street,bishops stortford,broxbourne,cambridge,ely,kings lynn,leicester,london kings cross,\
london liverpool street,norwich,peterborough,stansted airport,stevenage"
_SLOTS: dict[str, tuple[str, list[str] | None]] = {
    "attraction-area": ("attraction area", _AREAS),
    "attraction-name": ("attraction name", None),
    "attraction-type": ("attraction type", _SIGHTS.split(",")),
    "hotel-area": ("hotel area", _AREAS),
    "hotel-bookday": ("hotel booking day", _DAYS),
    "hotel-bookpeople": ("hotel number of people", _COUNTS),
    "hotel-bookstay": ("hotel number of nights", _COUNTS),
    "hotel-internet": ("hotel has internet", _AMENITY),
    "hotel-name": ("hotel name", None),
    "hotel-parking": ("hotel has parking", _AMENITY),
    "hotel-pricerange": ("hotel price range", _PRICES),
    "hotel-stars": ("hotel stars", list("012345")),
    "hotel-type": ("hotel type", ["guesthouse", "hotel"]),
    "restaurant-area": ("restaurant area", _AREAS),
    "restaurant-bookday": ("restaurant booking day", _DAYS),
    "restaurant-bookpeople": ("restaurant number of people", _COUNTS),
    "restaurant-booktime": ("restaurant booking time", None),
    "restaurant-food": ("restaurant food type", None),
    "restaurant-name": ("restaurant name", None),
    "restaurant-pricerange": ("restaurant price range", _PRICES),
    "taxi-arriveby": ("taxi arrival time", None),
    "taxi-departure": ("taxi departure place", None),
    "taxi-destination": ("taxi destination", None),
    "taxi-leaveat": ("taxi leaving time", None),
    "train-arriveby": ("train arrival time", None),
    "train-bookpeople": ("train number of people", [*_COUNTS, "9", "10"]),
    "train-day": ("train day", _DAYS),
    "train-departure": ("train departure station", _STATIONS.split(",")),
    "train-destination": ("train destination station", _STATIONS.split(",")),
    "train-leaveat": ("train leaving time", None),
}
_UNFILLED = ("", "none", "not mentioned")
_RESPELLED = {"nightclub": "night club", "swimmingpool": "swimming pool", "concert hall": "concerthall"}
_RESPELLED |= {"mutliple sports": "multiple sports", "dont care": "dontcare", "don't care": "dontcare"}


def dialog_id(name: str) -> str:
    return name.lower().removesuffix(".json")


def make_state(values: dict[str, list[str]]) -> State:
    """A state of the 30 slots from the keys and values of any release."""
    state = {}
    for key, spellings in values.items():
        slot = key.lower() if key.lower() in _SLOTS else key.lower().replace("-", "-book", 1)
        filled = [text for text in (text.strip().lower() for text in spellings) if text not in _UNFILLED]
        if slot in _SLOTS and filled:
            state[slot] = state_value(_RESPELLED.get(text, text) for text in filled)
    return state


def make_schema(free_text: tuple[str, ...] = ()) -> Schema:
    services: dict[str, list[dict[str, Any]]] = {}
    for key, (description, options) in _SLOTS.items():
        slot = schema_slot(key, description, None if key in free_text else options)
        services.setdefault(key.split("-")[0], []).append(slot)
    return [schema_service(name, name, slots) for name, slots in services.items()]


def _detokenised(text: str) -> str:
    """ConvLab's copy of 2.1 is tokenised ("I 'd like it ."); users' text and the other releases are not."""
    text = re.sub(r" (?=[.,?!:;)]|n't\b|'(?:s|m|d|ll|re|ve)\b)", "", " ".join(text.split()))
    return re.sub(r"(?<=\w) - (?=\w)", "-", text).replace("( ", "(")


def _read_21(path: Path) -> Iterator[Dialog]:
    for name, raw in read_json(path).items():
        turns = []
        for user, agent in zip(raw["log"][::2], raw["log"][1::2], strict=False):
            values = {
                state_key(domain, slot): value.split("|")
                for domain, parts in agent["metadata"].items()
                for slot, value in (parts["semi"] | parts["book"]).items()
                if slot != "booked"
            }
            acts = [act.lower().replace("-", " ") for act in agent.get("dialog_act", {})]
            turn = {"user": _detokenised(user["text"]), "system": _detokenised(agent["text"])}
            turns.append(turn | {"state": make_state(values), "acts": acts})
        yield {"id": dialog_id(name), "turns": turns}


def _read_22(path: Path) -> Iterator[Dialog]:
    for raw in read_json(path):
        turns = []
        for user, agent in zip(raw["turns"][::2], raw["turns"][1::2], strict=False):
            values = {slot: value for frame in user["frames"] for slot, value in frame["state"]["slot_values"].items()}
            turns.append({"user": user["utterance"], "system": agent["utterance"], "state": make_state(values)})
        yield {"id": dialog_id(raw["dialogue_id"]), "turns": turns}


class MultiWOZ(Corpus):
    """Version 2.2. A partial copy is completed from a 2.1 folder beside it, with splits that stay apart."""

    def files(self) -> list[Path]:
        folder = self.file("multiwoz22")
        own = {part: sorted(folder.glob(f"{part}/dialogues_*.json")) for part in ("train", "dev", "test")}
        self.own = own["dev" if self.split == "validation" else self.split]
        self.borrowed, self.held_out = [], []
        older = self.root / "multiwoz21" if self.root and folder.parent == self.root else None
        if older and self.split == "train" and own["dev"]:
            self.borrowed, self.held_out = list(older.glob("val.json")), own["dev"]
        if older and self.split == "test" and not self.own:
            self.borrowed = list(older.glob("test.json"))
        return self.own + self.borrowed + self.held_out

    def dialogs(self) -> Iterator[Dialog]:
        for path in self.own:
            yield from _read_22(path)
        held_out = {dialog["id"] for path in self.held_out for dialog in _read_22(path)}
        for dialog in (dialog for path in self.borrowed for dialog in _read_21(path)):
            if dialog["id"] not in held_out:
                self.notes["dialogs taken from MultiWOZ 2.1, as this copy of 2.2 lacks them"] += 1
                turns = [{key: turn[key] for key in turn if key != "acts"} for turn in dialog["turns"]]
                yield dialog | {"turns": turns}

    def schema(self) -> Schema:
        return make_schema()


class MultiWOZ21(Corpus):
    def files(self) -> list[Path]:
        return [self.file(f"multiwoz21/{'val' if self.split == 'validation' else self.split}.json")]

    def dialogs(self) -> Iterator[Dialog]:
        return _read_21(self.paths[0])

    def schema(self) -> Schema:
        return make_schema()
