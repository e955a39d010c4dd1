"""The tracker's output language. `write` and `read` are inverses, and `choices` is the decoding constraint."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import chain
from typing import NamedTuple

from rapidfuzz import fuzz

from .continuation import Tokens
from .mentions import mention_key
from .processing_d3st import Passage
from .schema import Slot
from .spoken_forms import parse_number, parse_time

__all__ = ["Field", "StateGrammar", "Update", "closest_span", "spans_of"]

LONGEST_VALUE = 24
"""In tokens."""
LEAST_LIKENESS = 80
"""How like a label, in percent, a misspelt span must be to stand for it in training."""

Update = dict[str, str | None]
"""New values by slot key. `None` clears a slot."""


class Field(NamedTuple):
    """How one prompt refers to a slot, and to the values that it can take without copying."""

    slot: Slot
    label: Tokens
    choices: dict[Tokens, str | None]

    def choice(self, value: str | None) -> Tokens | None:
        by_folded = {choice and choice.casefold(): tokens for tokens, choice in self.choices.items()}
        by_value = {choice: tokens for tokens, choice in self.choices.items()}
        return by_value.get(value) or by_folded.get(value and value.casefold())


def _spans(passage: Passage) -> Iterator[tuple[Tokens, str]]:
    """Every run of whole words, with its tokens."""
    text, tokens, offsets = passage

    def splits_word(position: int) -> bool:
        pair = text[max(position - 1, 0) : position + 1]
        return len(pair) == 2 and pair.isalnum()

    for first, (start, _) in enumerate(offsets):
        # A lone word-start mark shares its offset with the token after it.
        if splits_word(start) or (first and offsets[first - 1][0] == start):
            continue
        for last in range(first, min(first + LONGEST_VALUE, len(tokens))):
            end = offsets[last][1]
            if splits_word(end) or (last + 1 < len(tokens) and offsets[last + 1][0] < end):
                continue
            if value := text[start:end].strip():
                yield tokens[first : last + 1], value


def _likeness(label: str, span: str) -> float:
    """Percent. A time or a number is either the same or not, in whichever form it is said."""
    if span.casefold() == label.casefold():
        return 101
    if not (span[0].isalnum() and span[-1].isalnum()):
        return 0
    if ":" in label and (time := parse_time(label)):
        said = parse_time(span)
        # The longer of "5:30" and "5:30 am" is the whole time.
        return 100 - 1 / len(span) if said and said.minutes == time.minutes else 0
    if label.isdecimal():
        return 100 * (parse_number(span) == int(label))
    return fuzz.ratio(mention_key(label), mention_key(span))


def spans_of(passages: Iterable[Passage]) -> dict[Tokens, str]:
    """What can be copied from `passages`. Where two spellings have the same tokens, the later one."""
    return {tokens: value for passage in passages for tokens, value in _spans(passage)}


def closest_span(spans: Mapping[Tokens, str], spellings: Sequence[str | None]) -> Tokens | None:
    """The span that says a label, given as its accepted spellings, if one does."""
    scored = ((_likeness(label, span), tokens) for label in filter(None, spellings) for tokens, span in spans.items())
    likeness, tokens = max(scored, key=lambda pair: pair[0], default=(0, ()))
    return tokens if likeness >= LEAST_LIKENESS else None


class _Reading(NamedTuple):
    """A text read so far. `candidates` are the ways to finish a label or, after one, the value of the slot `key`."""

    update: Update
    key: str | None
    candidates: dict[Tokens, str | None]


class StateGrammar:
    """`(LABEL VALUE ;)* </s>`, each slot at most once. A value is a choice or, if free, a span of `passages`."""

    def __init__(self, fields: Mapping[str, Field], passages: Sequence[Passage], value_end: int, end: int) -> None:
        self.fields, self.passages, self.value_end, self.end = fields, passages, value_end, end
        self._readings: dict[Tokens, _Reading] = {(): self._before_label({})}

    @cached_property
    def spans(self) -> dict[Tokens, str]:
        return spans_of(self.passages)

    def _values(self, field: Field) -> Mapping[Tokens, str | None]:
        return field.choices if field.slot.options else {**self.spans, **field.choices}

    def _spell(self, key: str, spellings: Sequence[str | None]) -> Tokens | None:
        """How a slot's label, given as its accepted spellings, is said, if the prompt gives a way to say it."""
        field = self.fields[key]
        for spelling in spellings:
            if tokens := field.choice(spelling):
                return tokens
        return None if field.slot.options else closest_span(self.spans, spellings)

    def write(self, labels: Mapping[str, Sequence[str | None]]) -> tuple[Tokens, list[str]]:
        """The target for `labels`, and the keys of those that it could say."""
        spelled = {key: tokens for key, spellings in labels.items() if (tokens := self._spell(key, spellings))}
        pieces = ((*self.fields[key].label, *tokens, self.value_end) for key, tokens in spelled.items())
        return (*chain.from_iterable(pieces), self.end), list(spelled)

    def guess(self, utterance: Tokens, topic: str | None) -> Tokens:
        """A draft of a turn's changes: the options that it says, of the service that it names or else of `topic`."""
        named = (field.slot.service for field in self.fields.values() if field.label[0] in utterance)
        service = next(named, topic)
        fields = [field for field in self.fields.values() if field.slot.service == service]
        said = {utterance[start : start + length] for length in (1, 2, 3) for start in range(len(utterance))}
        found = {tokens: field.label for field in fields for tokens in field.choices if tokens in said}
        entries = [(*label, *tokens, self.value_end) for tokens, label in found.items()]
        return tuple(chain.from_iterable(entries or [field.label[:1] for field in fields[:1]]))

    def choices(self, tokens: Tokens) -> list[int]:
        """What may follow `tokens`: nothing once they are complete."""
        return sorted({rest[0] for rest in self._reading(tokens).candidates})

    def read(self, tokens: Tokens) -> Update:
        """What `tokens`, which the grammar allows, say."""
        return self._reading(tokens).update

    def _reading(self, tokens: Tokens) -> _Reading:
        known = next(length for length in range(len(tokens), -1, -1) if tokens[:length] in self._readings)
        for length in range(known, len(tokens)):
            self._readings[tokens[: length + 1]] = self._after(self._readings[tokens[:length]], tokens[length])
        return self._readings[tokens]

    def _before_label(self, update: Update) -> _Reading:
        labels: dict[Tokens, str | None] = {field.label: key for key, field in self.fields.items() if key not in update}
        return _Reading(update, None, labels | {(self.end,): None})

    def _after(self, reading: _Reading, token: int) -> _Reading:
        update, key, candidates = reading
        candidates = {rest[1:]: meaning for rest, meaning in candidates.items() if rest[0] == token}
        if () not in candidates:
            return _Reading(update, key, candidates)
        if key is not None:
            return self._before_label(update | {key: candidates[()]})
        if (key := candidates[()]) is None:
            return _Reading(update, None, {})
        values = self._values(self.fields[key])
        return _Reading(update, key, {(*tokens, self.value_end): value for tokens, value in values.items()})
