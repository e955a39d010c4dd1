"""The description-driven tracker (the paper's section 4.2), with the repair that follows it."""

import sys
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import torch
from transformers import PreTrainedModel

from .configuration_d3st import D3STConfig
from .continuation import Continuation, Tokens
from .dialog import Dialog, Turn
from .errors import InputError
from .pipeline_tracking import TRACKING_TASK, DialogStateTrackingPipeline
from .prepared_weights import prepared_weights
from .processing_d3st import D3STProcessor
from .repair import NameList, NameSource, Repair, Repairer
from .schema import DONTCARE, Schema, SchemaSource, Slot, Values
from .seq2seq import T5Part, map_batches
from .state_grammar import Update
from .state_prompts import Prompt, Prompter, updated
from .t5_decoding import decode_greedily

__all__ = ["D3STTracker"]


class D3STTracker(T5Part):
    config: D3STConfig
    config_class = D3STConfig
    pipelines = {TRACKING_TASK: DialogStateTrackingPipeline}

    def __init__(self, config: D3STConfig, backbone: PreTrainedModel | None = None) -> None:
        super().__init__(config, backbone)
        # As a buffer, a list of any size goes wherever the weights go.
        self.name_list = torch.nn.Buffer(torch.zeros(config.name_list_bytes, dtype=torch.uint8))

    @cached_property
    def names(self) -> NameList:
        """The name list used when a call gives none."""
        return NameList.from_bytes(self.name_list.cpu().numpy().tobytes())

    def set_names(self, names: NameSource) -> None:
        self.names = NameList.load(names)
        self.name_list = torch.tensor(bytearray(self.names.to_bytes()), dtype=torch.uint8, device=self.device)
        self.config.name_list_bytes = len(self.name_list)

    @torch.no_grad()
    def decode(self, prompts: Sequence[Prompt], processor: D3STProcessor) -> list[Tokens]:
        """The greedy answer to each prompt, within its grammar."""
        prompt_of = {self.continuation(prompt.grammar, sys.maxsize): prompt for prompt in prompts}

        def draft(item: Continuation, length: int) -> Tokens:
            return item.draft(length, prompt_of[item].tokens + item.prompt + prompt_of[item].hint, processor.value_end)

        with prepared_weights(self):
            encoded, mask = self.encode_rows([prompt.tokens for prompt in prompts], processor)
            decode_greedily(self.backbone, encoded, mask, list(prompt_of), draft)
        return [item.tokens for item in prompt_of]

    def track(
        self,
        dialogs: Sequence[Dialog],
        processor: D3STProcessor,
        schema: SchemaSource | None = None,
        names: NameSource | None = None,
        repair: bool = True,
        start: Turn | None = None,
        known: dict[Any, Any] | None = None,
    ) -> list[list[Turn]]:
        """For each turn of each dialog: its `state`, its `intents` if the schema has any, and the `repairs` made.

        Dialogs advance together, a turn at a time. `start` holds the `state` and `intents` before the last turn, which
        is then the only one tracked. `known` keeps answers from call to call, while the weights stay the same.
        """
        if schema is None and self.config.schema is None:
            raise InputError("This tracker was saved without a schema. Give one with `schema=`.")
        schema = Schema.load((self.config.schema or ()) if schema is None else schema)
        if names is not None:
            names = NameList.load(names)
            names.check(schema.slots)
        repairer = Repairer(names or self.names, self.config.name_similarity, self.config.time_format)
        prompter = Prompter(self.config, processor)
        slots = [schema.select(dialog.get("services")) for dialog in dialogs]
        given = _given_values(start, schema, slots) if start else {}
        values: list[Values] = [given] * len(dialogs)
        results: list[list[Turn]] = [[] for _ in dialogs]
        answers: dict[int, Tokens] = {}
        decode = partial(self.decode, processor=processor)
        for index in range(max((len(dialog["turns"]) for dialog in dialogs), default=0)):
            histories = {
                row: dialog["turns"][: index + 1]
                for row, dialog in enumerate(dialogs)
                if index == len(dialog["turns"]) - 1 or (index < len(dialog["turns"]) and not start)
            }
            prompts = {
                row: prompter(slots[row], turns, values[row])
                for row, turns in histories.items()
                if not prompter.is_silent(turns[-1])
            }
            prompts |= {row: replace(prompts[row], hint=answers[row]) for row in prompts.keys() & answers.keys()}
            decoded = dict(zip(prompts, map_batches(decode, list(prompts.values()), _length, known), strict=True))
            updates = {row: prompts[row].grammar.read(tokens) for row, tokens in decoded.items()}
            answers |= {} if self.config.predict_changes else decoded
            for row, turns in histories.items():
                before = values[row] if self.config.predict_changes or row not in updates else {}
                update, repairs = updates.get(row, {}), list[Repair]()
                if repair:
                    before, update, repairs = self._repaired(before, update, turns, schema, repairer)
                values[row] = updated(before, update)
                results[row].append(schema.split(values[row]) | {"repairs": [made._asdict() for made in repairs]})
        return results

    def _repaired(
        self, before: Values, update: Update, turns: Sequence[Turn], schema: Schema, repairer: Repairer
    ) -> tuple[Values, Update, list[Repair]]:
        slots, agent_said = schema.slots, [turn.get("system") or "" for turn in turns[:-1]]
        kept = {key: value for key, value in before.items() if key not in update}
        old = [made for key, value in kept.items() if (made := repairer.after_agent(slots[key], value, agent_said))]
        new = [made for key, value in update.items() if value and (made := repairer(slots[key], value, agent_said))]
        update = update | {made.slot: made.after for made in new}
        if self.config.only_listed_names:
            update = {key: value for key, value in update.items() if not repairer.is_unlisted(slots[key], value)}
        return before | {made.slot: made.after for made in old}, update, old + new


def _given_values(start: Turn, schema: Schema, slots: Sequence[tuple[Slot, ...]]) -> Values:
    values = {key: spellings[0] for key, spellings in schema.join(start).items()}
    for key, value in values.items():
        slot = schema.slots[key]
        if slot.options and value not in (*slot.options, DONTCARE):
            raise InputError(f"The given state has {value!r} for {key}. Use one of {', '.join(slot.options)}.")
        if any(slot not in tracked for tracked in slots):
            raise InputError(f"The given state has {key}, but `services` lacks {slot.service!r}. Add it.")
    return values


def _length(prompt: Prompt) -> int:
    return len(prompt.tokens)
