"""The description-driven tracker (the paper's section 4.2), with the repair that follows it."""

from collections.abc import Sequence
from functools import cached_property, partial

import torch
from transformers import PreTrainedModel

from .configuration_d3st import D3STConfig
from .dialog import Dialog, Turn
from .errors import InputError
from .pipeline_tracking import TRACKING_TASK, DialogStateTrackingPipeline
from .processing_d3st import D3STProcessor
from .repair import NameList, NameSource, Repair, Repairer
from .schema import DONTCARE, Schema, SchemaSource, Slot, Values
from .seq2seq import T5Part, map_batches
from .state_grammar import Update
from .state_prompts import Prompt, Prompter, updated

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
    def decode(self, prompts: Sequence[Prompt], processor: D3STProcessor) -> list[Update]:
        """Greedy decoding within each prompt's grammar. Only allowed tokens get a logit; finished rows drop out."""
        batch = {name: rows.to(self.device) for name, rows in processor([prompt.tokens for prompt in prompts]).items()}
        encoded, mask, cache = self.encode(**batch), batch["attention_mask"], None
        readers = [prompt.grammar.read() for prompt in prompts]
        allowed = {row: next(reader) for row, reader in enumerate(readers)}
        tokens = torch.full((len(prompts),), self.backbone.config.decoder_start_token_id, device=self.device)
        updates: dict[int, Update] = {}
        while allowed:
            output = self.backbone.decoder(
                input_ids=tokens[:, None],
                encoder_hidden_states=encoded,
                encoder_attention_mask=mask,
                cache=cache,
                use_cache=True,
            )
            rows, cache = list(allowed), output.cache
            tokens = self._best_tokens(output.last_hidden_state[:, 0], list(allowed.values()))
            for row, token in zip(rows, tokens.tolist(), strict=True):
                try:
                    allowed[row] = readers[row].send(token)
                except StopIteration as finished:
                    updates[row] = finished.value
                    del allowed[row]
            if 0 < len(allowed) < len(rows):
                live = torch.tensor([place for place, row in enumerate(rows) if row in allowed], device=self.device)
                tokens, encoded, mask = tokens[live], encoded[live], mask[live]
                cache.batch_select_indices(live)
        return [updates[row] for row in range(len(prompts))]

    def _best_tokens(self, hidden: torch.Tensor, allowed: Sequence[list[int]]) -> torch.Tensor:
        width = max(map(len, allowed))
        padded = torch.tensor([tokens + tokens[:1] * (width - len(tokens)) for tokens in allowed], device=self.device)
        vocabulary, places = padded.unique(return_inverse=True)
        logits = (hidden @ self.backbone.lm_head.weight[vocabulary].T).gather(1, places)
        return padded.gather(1, logits.argmax(1, keepdim=True))[:, 0]

    def track(
        self,
        dialogs: Sequence[Dialog],
        processor: D3STProcessor,
        schema: SchemaSource | None = None,
        names: NameSource | None = None,
        repair: bool = True,
        start: Turn | None = None,
    ) -> list[list[Turn]]:
        """For each turn of each dialog: its `state`, its `intents` if the schema has any, and the `repairs` made.

        Dialogs advance together, a turn at a time. `start` holds the `state` and `intents` before the last turn, which
        is then the only one tracked.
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
            decoded = map_batches(partial(self.decode, processor=processor), list(prompts.values()), _length)
            updates = dict(zip(prompts, decoded, strict=True))
            for row, turns in histories.items():
                update = updates.get(row, {})
                repairs = _repairs(update, turns, schema, repairer) if repair else []
                before = values[row] if self.config.predict_changes or row not in updates else {}
                values[row] = updated(before, update | {made.slot: made.after for made in repairs})
                results[row].append(schema.split(values[row]) | {"repairs": [made._asdict() for made in repairs]})
        return results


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


def _repairs(update: Update, turns: Sequence[Turn], schema: Schema, repairer: Repairer) -> list[Repair]:
    agent_said = [turn.get("system") or "" for turn in turns[:-1]]
    found = (repairer(schema.slots[key], value, agent_said) for key, value in update.items() if value)
    return [made for made in found if made]
