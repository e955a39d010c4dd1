"""DSTC2 (Henderson et al. 2014): real phone calls about restaurants, as the live recogniser heard them."""

import math
from collections.abc import Iterator
from pathlib import Path

from modeling_krtod.dialog import Dialog
from modeling_krtod.records import read_json

from .corpus import Corpus, Schema, schema_service, schema_slot, state_key

_SERVICE = "restaurant"


class DSTC2(Corpus):
    def files(self) -> list[Path]:
        folder = self.file("dstc2/dstc2_test" if self.split == "test" else "dstc2/dstc2_traindev")
        calls = folder / f"scripts/config/dstc2_{'dev' if self.split == 'validation' else self.split}.flist"
        return [
            folder / "data" / call / name for call in calls.read_text().split() for name in ("log.json", "label.json")
        ]

    def dialogs(self) -> Iterator[Dialog]:
        for log_file, label_file in zip(self.paths[::2], self.paths[1::2], strict=True):
            log, labels = read_json(log_file), read_json(label_file)
            # A log's turn is a prompt and its reply. The first prompt is always the same welcome, and is left out.
            answers = [{"system": turn["output"]["transcript"].strip()} for turn in log["turns"][1:]] + [{}]
            turns = []
            for logged, label, answer in zip(log["turns"], labels["turns"], answers, strict=True):
                n_best = logged["input"]["live"]["asr-hyps"]
                heard = [hypothesis["asr-hyp"] for hypothesis in n_best]
                confidences = [min(math.exp(hypothesis["score"]), 1.0) for hypothesis in n_best]
                state = {state_key(_SERVICE, slot): value for slot, value in label["goal-labels"].items()}
                turn = {"user": heard[0] if heard else "", "hypotheses": heard, "confidences": confidences}
                turns.append(turn | {"transcript": label["transcription"], "state": state} | answer)
            yield {"id": log["session-id"], "turns": turns}

    def schema(self) -> Schema:
        slots = [
            schema_slot("food", "type of food"),
            schema_slot("area", "part of town", ["centre", "north", "south", "east", "west"]),
            schema_slot("pricerange", "price range", ["cheap", "moderate", "expensive"]),
            schema_slot("name", "name of the restaurant"),
        ]
        return [schema_service(_SERVICE, "finding a restaurant", slots)]

    def names(self) -> dict[str, list[str]]:
        """From the ontology that came with the training calls."""
        ontology = read_json(self.file("dstc2/dstc2_traindev") / "scripts/config/ontology_dstc2.json")["informable"]
        return {state_key(_SERVICE, slot): ontology[slot] for slot in ("food", "name")}
