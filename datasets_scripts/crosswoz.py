"""CrossWOZ (Zhu et al. 2020): Chinese dialogs about Beijing's sights, hotels and restaurants, with fact labels."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from modeling_krtod.dialog import Dialog, Turn
from modeling_krtod.knowledge import Fact
from modeling_krtod.records import read_json
from modeling_krtod.tables import cell_text

from .corpus import Corpus, is_said, read_zipped_json

_NAME, _DOMAIN, _METRO = "名称", "领域", "地铁"
_UNITS = {"门票": "元", "价格": "元", "人均消费": "元", "评分": "分"}
_LIST_ITEMS = 3


def _stated(message: dict[str, Any]) -> Iterator[tuple[str, str]]:
    """The slots and values that an agent's message states, as the venue tables name them."""
    for intent, domain, slot, value in message["dialog_act"]:
        if intent in ("Inform", "Recommend"):
            slot, _, facility = slot.partition("-")
            yield _METRO if domain == _METRO else slot, facility or value


def _selected(message: dict[str, Any]) -> list[str]:
    """The venues that the agent looked up for a message, those of the domains that it speaks of first."""
    domains = [act[1] for act in message["dialog_act"]]
    states = sorted(message["sys_state"].items(), key=lambda item: item[0] not in domains)
    named = [value for slot, value in _stated(message) if slot == _NAME]
    return named + [name for _, state in states for name in state["selectedResults"]]


def _venue_facts(venue: dict[str, Any], stated: set[tuple[str, str]]) -> Iterator[Fact]:
    for slot, value in venue.items():
        if isinstance(value, list):
            # A list of neighbours or dishes runs to hundreds of characters.
            value = "、".join([item for item in value if (slot, item) in stated] or value[:_LIST_ITEMS])
        if slot != _NAME and (text := cell_text(value)):
            yield Fact(venue[_NAME], slot, text + _UNITS.get(slot, ""))


def _used(message: dict[str, Any], kb: list[Fact]) -> list[Fact]:
    used: list[Fact] = []
    order = _selected(message)
    venues = sorted((fact for fact in kb if fact.entity in order), key=lambda fact: order.index(fact.entity))
    for slot, value in _stated(message):
        options = [fact for fact in venues if fact.slot == slot]
        matching = [fact for fact in options if value in fact.value or fact.value.rstrip("元分") in value]
        used += (matching or [fact for fact in options if (value, fact.value) == ("免费", "0元")])[:1]
    named = {value for slot, value in _stated(message) if slot == _NAME} - {fact.entity for fact in used}
    return [fact for fact in kb if fact in used or (fact.entity in named and fact.slot == _DOMAIN)]


def _turn(user: dict[str, Any], agent: dict[str, Any], kb: list[Fact]) -> Turn:
    asked = {slot for intent, _, slot, _ in user["dialog_act"] if intent == "Request"}
    acts = (act[1] if act[0] == "General" else act[0].lower() for act in agent["dialog_act"])
    return {
        "user": user["content"],
        "system": agent["content"],
        "facts": [fact.to_dict() for fact in _used(agent, kb)],
        "acts": list(dict.fromkeys(acts)),
        "requested": [value for slot, value in _stated(agent) if slot in asked and is_said(value, agent["content"])],
    }


class CrossWOZ(Corpus):
    def files(self) -> list[Path]:
        self.stem = "val" if self.split == "validation" else self.split
        tables = [f"database/{name}_db.json" for name in ("attraction", "hotel", "restaurant")]
        return [self.file(f"crosswoz/{name}") for name in (f"{self.stem}.json.zip", *tables)]

    def dialogs(self) -> Iterator[Dialog]:
        venues = {name: venue for path in self.paths[1:] for name, venue in read_json(path)}
        for name, raw in read_zipped_json(self.paths[0], f"{self.stem}.json").items():
            users, agents = raw["messages"][::2], raw["messages"][1::2]
            stated = {pair for agent in agents for pair in _stated(agent)}
            looked_up = sorted({venue for agent in agents for venue in _selected(agent)} & venues.keys())
            kb = [fact for venue in looked_up for fact in _venue_facts(venues[venue], stated)]
            turns = [_turn(user, agent, kb) for user, agent in zip(users, agents, strict=True)]
            yield {"id": name, "kb": [fact.to_dict() for fact in kb], "turns": turns}
