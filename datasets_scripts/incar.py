"""In-Car (KVRET; Eric et al. 2017): a car assistant's calendar, weather and navigation dialogs, each with its KB."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from modeling_krtod.data import derive_facts
from modeling_krtod.dialog import Dialog, turns_from_messages
from modeling_krtod.knowledge import Fact, KnowledgeBase
from modeling_krtod.records import read_json

from .convlab import plain_message, raw_dialogs
from .corpus import Corpus

_NAME_COLUMNS = {"navigate": "poi", "schedule": "event", "weather": "location"}


def _kb(domain: str, rows: list[dict[str, str]]) -> list[dict[str, str]]:
    name_column = _NAME_COLUMNS[domain]
    totals, seen = Counter(row[name_column] for row in rows), Counter[str]()
    facts = []
    for row in rows:
        name = row[name_column]
        seen[name] += 1
        # Drivers ask for a place by its type, so each of its facts has to show that.
        remarks = [row["poi_type"]] if row.get("poi_type", name) != name else []
        remarks += [str(seen[name])] if totals[name] > 1 else []
        entity = f"{name} ({', '.join(remarks)})" if remarks else name
        for slot, value in row.items():
            if slot == "today":
                facts.append(Fact("today", "day", value))
            elif slot not in (name_column, "poi_type") and value != "-":
                facts.append(Fact(entity, slot.removesuffix("_info"), value))
    return KnowledgeBase(facts).to_dicts()


def _entity_list(by_type: dict[str, list[Any]]) -> list[str]:
    entries = [entry for entries in by_type.values() for entry in entries]
    names = [name for entry in entries for name in (entry.values() if isinstance(entry, dict) else [entry])]
    return sorted({name.replace("_", " ").lower() for name in names})


class InCar(Corpus):
    def files(self) -> list[Path]:
        return [self.file("convlab/kvret/data.zip"), self.file("convlab/kvret/kvret_entities.json")]

    def dialogs(self) -> Iterator[Dialog]:
        archive, entity_file = self.paths
        scoring = {} if self.split == "train" else {"entities": _entity_list(read_json(entity_file))}
        for raw in raw_dialogs(archive, self.split):
            domain = raw["domains"][0]
            rows: list[dict[str, str]] = next(
                (turn["db_results"][domain] for turn in raw["turns"] if "db_results" in turn), []
            )
            turns = turns_from_messages(map(plain_message, raw["turns"]))
            dialog = {"id": raw["dialogue_id"], "domain": domain, "kb": _kb(domain, rows), "turns": turns}
            yield derive_facts(dialog) | scoring
