"""Training examples for the tracker and the corrector, drawn afresh in every epoch."""

import random
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

from ..continuation import Tokens
from ..dialog import Dialog, Turn
from ..errors import InputError
from ..modeling_corrector import ASRCorrector, as_corrected, is_grounded
from ..processing_d3st import D3STProcessor
from ..schema import Schema, Values
from ..state_grammar import closest_span, spans_of
from ..state_prompts import Prompter, updated

__all__ = ["CorrectorExamples", "Example", "ExampleStream", "Examples", "TrackerExamples", "balance_services"]

MOST_REPEATS = 4
POOL_BATCHES = 32
RESPELLED_SHARE = 0.5


class Example(NamedTuple):
    """`id` is the dialog's."""

    id: str
    tokens: Tokens
    target: Tokens


Examples = Callable[[Dialog, random.Random], Iterable[Example]]


def _respelled(turn: Turn) -> Turn:
    """The transcript where it only respells what was heard: much like a corrector's output, at no cost."""
    said = turn.get("transcript")
    return as_corrected(turn, said) if said and is_grounded(said, [turn["user"]]) else turn


@dataclass
class TrackerExamples:
    """
    Args:
        augment: Changes a dialog before its examples are made.
        random_order: The paper's random ordering of the target's slots. Otherwise they are in the schema's order.
        shuffle_indices: Draw new slot indices and option letters for each example.
        unchanged_share: The share that is kept of the turns that leave the state as it was.
        follows_corrector: Teach the spelling that a corrector will hand on, as well as the recogniser's.
    """

    prompter: Prompter
    schema: Schema
    augment: Callable[[Dialog, random.Random], Dialog] | None = None
    random_order: bool = True
    shuffle_indices: bool = False
    unchanged_share: float = 1.0
    follows_corrector: bool = False

    def __call__(self, dialog: Dialog, rng: random.Random) -> Iterator[Example]:
        dialog = self.augment(dialog, rng) if self.augment else dialog
        slots, turns = self.schema.select(dialog.get("services")), dialog["turns"]
        if self.follows_corrector:
            turns = [_respelled(turn) if rng.random() < RESPELLED_SHARE else turn for turn in turns]
        only_changes = self.prompter.config.predict_changes
        values: Values = {}
        spoken: dict[Tokens, str] = {}
        knows_before = True
        for index, turn in enumerate(turns):
            if "state" not in turn:
                knows_before = False
                continue
            if self.prompter.is_silent(turn):
                continue
            gold = self.schema.join(turn)
            labels: dict[str, Sequence[str | None]] = {slot.key: gold[slot.key] for slot in slots if slot.key in gold}
            changes = {key: spellings for key, spellings in labels.items() if values.get(key) not in spellings}
            changes |= {key: [None] for key in values if key not in labels}
            prompt = self.prompter(slots, turns[: index + 1], values, rng if self.shuffle_indices else None)
            spoken |= spans_of([self.prompter.processor.passage(turn.get("transcript", ""))])
            # An option that was said but never heard could only be guessed, and most guesses are wrong.
            targets = [
                (key, spellings)
                for key, spellings in (changes if only_changes else labels).items()
                if not closest_span(spoken, spellings) or closest_span(prompt.grammar.spans, spellings)
            ]
            if self.random_order:
                rng.shuffle(targets)
            target, said = prompt.grammar.write(dict(targets))
            if knows_before:
                # A value that was misheard stays missing, as it will in use, until a later turn says it.
                changes = {key: spellings for key, spellings in changes.items() if key in said or None in spellings}
            if (knows_before or not only_changes) and (changes or rng.random() < self.unchanged_share):
                yield Example(dialog["id"], prompt.tokens, target)
            values, knows_before = updated(values, {key: spellings[0] for key, spellings in changes.items()}), True


@dataclass
class CorrectorExamples:
    corrector: ASRCorrector
    processor: D3STProcessor

    def __call__(self, dialog: Dialog, rng: random.Random) -> Iterator[Example]:
        for turn in dialog["turns"]:
            if turn["user"].strip() and turn.get("transcript"):
                tokens = self.processor.sentences(self.corrector.hypotheses(turn))
                if len(tokens) <= self.corrector.config.max_input_tokens:
                    yield Example(dialog["id"], tokens, self.processor.sentences([turn["transcript"]]))


def balance_services(dialogs: Sequence[Dialog], schema: Schema) -> list[int]:
    """Indices of `dialogs`, repeated for those that have a rare service."""
    services = [
        {schema.slots[key].service for turn in dialog["turns"] if "state" in turn for key in schema.join(turn)}
        for dialog in dialogs
    ]
    counts = Counter(service for used in services for service in used)
    most = max(counts.values(), default=0)
    repeats = (min(MOST_REPEATS, max((most // counts[service] for service in used), default=1)) for used in services)
    return [index for index, times in enumerate(repeats) for _ in range(times)]


class ExampleStream:
    """`length` examples, from epoch after epoch over `dialogs`, to be read in order.

    Each run of `batch_size` examples is of about one length. The same seed gives the same stream, so a run can resume.
    """

    def __init__(self, dialogs: Sequence[Dialog], examples: Examples, length: int, batch_size: int, seed: int) -> None:
        self.dialogs, self.examples, self.length, self.batch_size, self.seed = (
            dialogs,
            examples,
            length,
            batch_size,
            seed,
        )
        self._pools, self._pool_number, self._pool = self._draw_pools(), -1, list[Example]()

    def __len__(self) -> int:
        return self.length

    def __getitem__(self, index: int) -> Example:
        if index >= self.length:
            raise IndexError(index)
        number, place = divmod(index, POOL_BATCHES * self.batch_size)
        if number < self._pool_number:
            self._pools, self._pool_number = self._draw_pools(), -1
        while self._pool_number < number:
            self._pool, self._pool_number = next(self._pools), self._pool_number + 1
        return self._pool[place]

    def _epochs(self, rng: random.Random) -> Iterator[Example]:
        while True:
            example = None
            for index in rng.sample(range(len(self.dialogs)), len(self.dialogs)):
                for example in self.examples(self.dialogs[index], rng):
                    yield example
            if example is None:
                raise InputError("The training dialogs give no example. Give their turns a `state` or a `transcript`.")

    def _draw_pools(self) -> Iterator[list[Example]]:
        rng, size = random.Random(self.seed), self.batch_size
        stream = self._epochs(rng)
        while True:
            pool = sorted(islice(stream, POOL_BATCHES * size), key=lambda example: len(example.tokens))
            batches = rng.sample(range(POOL_BATCHES), POOL_BATCHES)
            yield [example for batch in batches for example in pool[batch * size : (batch + 1) * size]]
