"""The tracker's input (the paper's Figure 3): schema, state so far and dialog, as the config asks."""

import random
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import chain
from string import ascii_lowercase
from typing import NamedTuple

from .configuration_d3st import D3STConfig
from .continuation import Tokens
from .dialog import Turn
from .errors import InputError
from .hypotheses import doubts
from .processing_d3st import D3STProcessor, Passage
from .schema import DONTCARE, Slot, Values, name_words
from .state_grammar import Field, StateGrammar

__all__ = ["Prompt", "Prompter", "updated"]

SCHEMA_SHARE = 0.9
"""The most of the input that a schema may take."""


@dataclass(frozen=True)
class Prompt:
    """Equal prompts have equal answers. Beside the tokens, that takes the same slots and spellings to copy from."""

    tokens: Tokens
    slots: tuple[Slot, ...]
    texts: tuple[str, ...]
    grammar: StateGrammar = field(compare=False)
    hint: Tokens = field(default=(), compare=False)
    """What the answer may be like. It only saves time."""


class Layout(NamedTuple):
    tokens: Tokens
    fields: dict[str, Field]


def updated(values: Values, update: Mapping[str, str | None]) -> Values:
    """`values` with `update` applied. What changed comes last, which tells the tracker the current topic."""
    kept = {key: value for key, value in values.items() if key not in update}
    return kept | {key: value for key, value in update.items() if value is not None}


def _letters(index: int) -> str:
    """a to z, then aa, ab and so on."""
    return (_letters(index // 26 - 1) if index >= 26 else "") + ascii_lowercase[index % 26]


class Prompter:
    """Builds prompts, the same way for training and for serving."""

    def __init__(self, config: D3STConfig, processor: D3STProcessor) -> None:
        self.config, self.processor = config, processor
        self.layout = lru_cache(maxsize=256)(self._layout)

    def _tokens(self, text: str) -> Tokens:
        return self.processor.passage(text).tokens

    def _distinct(self, text: str, taken: Mapping[Tokens, object]) -> Tokens:
        """Two names can have the same tokens, as when the vocabulary lacks their letters. A number tells them apart."""
        tokens, number = self._tokens(text), 1
        while tokens in taken or not tokens:
            number += 1
            tokens = self._tokens(f"{number} {text}")
        return tokens

    def _field(self, slot: Slot, label: Tokens, option_names: Mapping[str, str]) -> Field:
        choices: dict[Tokens, str | None] = {} if slot.is_intent else {self._tokens("any"): DONTCARE}
        if self.config.predict_changes:
            choices[self._tokens("none")] = None
        for option, name in option_names.items():
            choices[self._distinct(name, choices)] = option
        return Field(slot, label, choices)

    def _named_layout(self, slots: Sequence[Slot]) -> Layout:
        fields: dict[Tokens, Field] = {}
        for slot in slots:
            label = self._distinct(f"{name_words(slot.service)} {name_words(slot.name)}:", fields)
            names = {option: name_words(option) if slot.is_intent else option for option in slot.options}
            fields[label] = self._field(slot, label, names)
        return Layout((), {named.slot.key: named for named in fields.values()})

    def _layout(self, slots: tuple[Slot, ...], shuffle: random.Random | None = None) -> Layout:
        if not self.config.describe_slots:
            return self._named_layout(slots)
        tokens: list[int] = []
        fields = {}
        for index, slot in enumerate(shuffle.sample(slots, len(slots)) if shuffle else slots):
            options = list(zip(slot.options, slot.option_descriptions, strict=True))
            if shuffle:
                shuffle.shuffle(options)
            names = {option: f"{index}{_letters(place)}" for place, (option, _) in enumerate(options)}
            listed = "".join(f" {names[option]}) {description}" for option, description in options)
            fields[slot.key] = self._field(slot, self._tokens(f"{index}:"), names)
            service = name_words(slot.service)
            heading = "" if service in slot.description.lower() else f"{service}, "
            tokens += self._tokens(f"{index}: {heading}{slot.description}{listed}")
            tokens.append(self.processor.value_end)
        if len(tokens) > SCHEMA_SHARE * self.config.max_input_tokens:
            raise InputError(
                f"The schema is too long for the model: its {len(slots)} slots take {len(tokens)} of the "
                f"{self.config.max_input_tokens} input tokens. Shorten descriptions and value lists, give each dialog "
                "its `services`, or raise `max_input_tokens`."
            )
        return Layout((*tokens, self.processor.end), fields)

    def _state(self, values: Values, fields: Mapping[str, Field]) -> tuple[Tokens, list[Passage]]:
        """The state so far, a service at a time, and its free values, which may be copied to other slots."""
        recency = {fields[key].slot.service: place for place, key in enumerate(values)}
        tokens, passages, service = [*self._tokens("state:")], [], None
        for key in sorted(values, key=lambda key: recency[fields[key].slot.service]):
            slot, label, _ = fields[key]
            if not self.config.describe_slots:
                heading = self._tokens(f"{name_words(slot.service)}:") if slot.service != service else ()
                label, service = (*heading, *self._tokens(name_words(slot.name))), slot.service
            if not (value := fields[key].choice(values[key])):
                passages.append(self.processor.passage(values[key]))
                value = passages[-1].tokens
            tokens += [*label, *value]
        return (*tokens, self.processor.end), passages

    def _doubts(self, turn: Turn) -> dict[str, str]:
        return doubts(turn, self.config.alternative_words, self.config.read_confidences)

    def is_silent(self, turn: Turn) -> bool:
        return not (turn["user"].strip() or self._doubts(turn))

    def __call__(
        self, slots: tuple[Slot, ...], turns: Sequence[Turn], before: Values, shuffle: random.Random | None = None
    ) -> Prompt:
        """The prompt for the last of `turns`, whose own response is not read. `shuffle` draws new indices."""
        layout = self._layout(slots, shuffle) if shuffle else self.layout(slots)
        state, passages = self._state(before, layout.fields) if self.config.predict_changes else ((), [])
        earlier = [(role, turn.get(role)) for turn in turns[:-1] for role in ("user", "system")]
        if self.config.history_turns is not None:
            earlier = earlier[-2 * self.config.history_turns - 1 :]
        room = self.config.max_input_tokens - len(layout.tokens) - len(state)
        parts: list[Tokens] = []
        said: list[Passage] = []
        for role, text in reversed([*earlier, ("user", turns[-1]["user"]), *self._doubts(turns[-1]).items()]):
            if not text:
                continue
            part = (*self._tokens(f"{role}:"), *self._tokens(text), self.processor.end)
            room -= len(part)
            if room < 0:
                break
            parts.insert(0, part)
            said.insert(0, self.processor.passage(text))
        if turns[-1]["user"] and self.processor.passage(turns[-1]["user"]) not in said:
            raise InputError(
                f"The utterance {turns[-1]['user'][:40]!r}... does not fit beside the schema and state in the model's "
                f"{self.config.max_input_tokens} input tokens. Shorten it, or raise `max_input_tokens`."
            )
        grammar = StateGrammar(layout.fields, passages + said, self.processor.value_end, self.processor.end)
        tokens = (*layout.tokens, *state, *chain.from_iterable(parts))
        topic = layout.fields[next(reversed(before))].slot.service if before else None
        hint = grammar.guess(self._tokens(turns[-1]["user"]), topic) if self.config.predict_changes else ()
        return Prompt(tokens, slots, tuple(passage.text for passage in grammar.passages), grammar, hint)
