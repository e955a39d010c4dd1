"""CamRest676 (Wen et al. 2017) as the published Entity F1 tables use it, with `api_call` and `<silence>` turns."""

import re
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path

from modeling_krtod.data import derive_facts
from modeling_krtod.dialog import Dialog
from modeling_krtod.knowledge import KnowledgeBase
from modeling_krtod.records import read_json

from .corpus import Corpus


def _spaced(text: str) -> str:
    return re.sub(r"(?<!\bapi)_|_(?!call\b)", " ", text)


class CamRest(Corpus):
    def files(self) -> list[Path]:
        stem = "val" if self.split == "validation" else self.split
        return [self.file(f"camrest-kb/{stem}.json"), self.file("camrest-kb/entities.json")]

    def dialogs(self) -> Iterator[Dialog]:
        rows, entities = map(read_json, self.paths)
        scoring = {} if self.split == "train" else {"entities": sorted(map(_spaced, entities["all_entities_list"]))}
        for number, dialog_rows in groupby(rows, lambda row: row["dialogue_id"]):
            turns = []
            for row in dialog_rows:
                venues = [{slot: _spaced(value) for slot, value in venue.items()} for venue in row["kb"]]
                kb = KnowledgeBase.coerce(venues).to_dicts()
                turns.append({"user": _spaced(row["context"][-1]), "system": _spaced(row["output"]), "kb": kb})
            yield derive_facts({"id": f"camrest-{self.split}-{number}", "turns": turns}) | scoring
