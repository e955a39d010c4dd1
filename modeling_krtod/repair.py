"""Post-processing (the paper's section 4.3): misheard names are matched to known ones, times and numbers normalised."""

import json
import os
import re
import zlib
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property, lru_cache
from typing import NamedTuple

import jellyfish
from rapidfuzz import fuzz, process

from .errors import InputError
from .mentions import folded_words, mention_key
from .schema import DONTCARE, Slot
from .spoken_forms import parse_number, parse_time
from .tables import read_table

__all__ = ["NameList", "NameSource", "Repair", "Repairer"]

SOUND_BONUS = 0.1
"""How much less alike in spelling two names may be when they sound the same."""
AGENT_BONUS = 0.2
"""How much less alike a listed name may be when the agent has said it too."""


class Repair(NamedTuple):
    slot: str
    before: str
    after: str
    reason: str


def _sound(key: str) -> str:
    return jellyfish.metaphone(key)


class _NameIndex:
    """One slot's names by spelling and by sound."""

    def __init__(self, names: Iterable[str]) -> None:
        self.spellings: dict[str, list[str]] = defaultdict(list)
        for name in names:
            self.spellings[mention_key(name)].append(name)
        self.keys = list(self.spellings)
        # A live conversation's earlier values are repaired again at every turn.
        self.closest = lru_cache(maxsize=4096)(self._closest)

    @cached_property
    def sounds(self) -> dict[str, list[str]]:
        sounds = defaultdict(list)
        for key in self.keys:
            sounds[_sound(key)].append(key)
        return sounds

    def _closest(self, key: str, similarity: float) -> str | None:
        """The winner by Levenshtein ratio."""
        found = process.extract(key, self.keys, scorer=fuzz.ratio, score_cutoff=100 * similarity, limit=None)
        scores = {other: score / 100 for other, score, _ in found}
        if sound := _sound(key):
            scores |= {other: fuzz.ratio(key, other) / 100 + SOUND_BONUS for other in self.sounds.get(sound, ())}
        return self.winner(key, scores, similarity)

    def winner(self, key: str, scores: Mapping[str, float], similarity: float) -> str | None:
        """The name with the best of `scores`, if that reaches `similarity` and no other name ties with it."""
        # "Terminal 3" is not a mishearing of "Terminal 2".
        digits = re.findall(r"\d+", key)
        scores = {other: score for other, score in scores.items() if re.findall(r"\d+", other) == digits}
        best = max(scores.values(), default=0.0)
        names = [name for other, score in scores.items() if score == best for name in self.spellings[other]]
        return names[0] if best >= similarity and len(names) == 1 else None


class NameList:
    """The valid names of each slot."""

    def __init__(self, names: Mapping[str, Iterable[str]]) -> None:
        if wrong := [slot for slot, values in names.items() if isinstance(values, str)]:
            raise InputError(f"The names of {wrong[0]!r} are one string. Give a list of names.")
        self.names = {slot: list(dict.fromkeys(values)) for slot, values in names.items()}
        self._indices: dict[str, _NameIndex] = {}

    @classmethod
    def load(cls, source: "NameSource") -> "NameList":
        """From `{slot: names}`, or a table with a column for each slot or with the columns `slot` and `name`."""
        if isinstance(source, NameList):
            return source
        if isinstance(source, Mapping):
            return cls(source)
        table, names = read_table(source), defaultdict(list)
        pair = [*table.find_column(["slot"]), *table.find_column(["name", "value"])]
        for _, cells in table.rows:
            for slot, name in [(cells[pair[0]], cells[pair[1]])] if len(pair) == 2 else cells.items():
                if name:
                    names[slot].append(name)
        return cls(names)

    @classmethod
    def from_bytes(cls, packed: bytes) -> "NameList":
        return cls(json.loads(zlib.decompress(packed)) if packed else {})

    def to_bytes(self) -> bytes:
        return zlib.compress(json.dumps(self.names).encode()) if self.names else b""

    def check(self, slots: Iterable[str]) -> None:
        if unknown := sorted(self.names.keys() - set(slots)):
            raise InputError(
                f"The name list has the slot {unknown[0]!r}, which the schema lacks. Head each column with a slot, "
                f"such as {next(iter(slots))!r}, or use the two columns `slot` and `name`."
            )

    def index(self, slot: str) -> _NameIndex:
        if slot not in self._indices:
            self._indices[slot] = _NameIndex(self.names.get(slot, ()))
        return self._indices[slot]


NameSource = NameList | str | os.PathLike[str] | Mapping[str, Iterable[str]]


def _phrases(utterances: Iterable[str], longest: int) -> set[str]:
    """Every run of up to `longest` words that no punctuation interrupts."""
    phrases = set()
    for utterance in utterances:
        for clause in re.split(r"[.,;:!?]+(?:\s|$)|[\"()]", utterance):
            words = clause.split()
            for length in range(1, longest + 1):
                phrases |= {" ".join(words[start : start + length]) for start in range(len(words) - length + 1)}
    return phrases


def _said(utterances: Sequence[str], longest: int) -> _NameIndex:
    return _NameIndex({phrase.casefold(): phrase for phrase in sorted(_phrases(utterances, longest))}.values())


@lru_cache(maxsize=64)
def _said_in(utterance: str, longest: int) -> _NameIndex:
    """A live conversation's earlier turns are gone through again at every call."""
    return _said([utterance], longest)


def _own_likeness(first: str, second: str) -> float:
    """The Levenshtein ratio without the words that both have, which make any two guest houses look alike."""
    ours, theirs = folded_words(first), folded_words(second)
    rests = ([word for word in words if word not in others] for words, others in [(ours, theirs), (theirs, ours)])
    return fuzz.ratio(*map("".join, rests)) / 100


class Repairer:
    """Repairs free values. `similarity` is the least Levenshtein ratio of a match; `None` turns matching off."""

    def __init__(self, names: NameList, similarity: float | None, time_format: str | None) -> None:
        self.names, self.similarity, self.time_format = names, similarity, time_format

    def __call__(self, slot: Slot, value: str, agent_said: Sequence[str] = ()) -> Repair | None:
        if slot.options or value == DONTCARE:
            return None
        if slot.key in self.names.names or slot.is_about("name"):
            after, reason = self._name(slot, value, agent_said)
        else:
            after, reason = self._normal_form(slot, value)
        return Repair(slot.key, value, after, reason) if after and after != value else None

    def after_agent(self, slot: Slot, value: str, agent_said: Sequence[str]) -> Repair | None:
        """For a value of an earlier turn: the agent's latest utterance may be the first to spell it right."""
        made = self(slot, value, agent_said[-1:])
        return self(slot, value, agent_said) if made and made.reason == "agent" else None

    def is_unlisted(self, slot: Slot, value: str | None) -> bool:
        """Whether the slot has a name list, and that lacks `value`."""
        if slot.options or value is None or value == DONTCARE:
            return False
        listed = self.names.index(slot.key).spellings
        return bool(listed) and mention_key(value) not in listed

    def _normal_form(self, slot: Slot, value: str) -> tuple[str | None, str]:
        if slot.is_time:
            time = parse_time(value)
            return time.format(self.time_format) if time and self.time_format else None, "time"
        number = parse_number(value) if slot.is_about("number|many|count") else None
        return None if number is None else str(number), "number"

    def _name(self, slot: Slot, value: str, agent_said: Sequence[str]) -> tuple[str | None, str]:
        key, listed = mention_key(value), self.names.index(slot.key)
        if key in listed.spellings:
            spellings = listed.spellings[key]
            respell = len(spellings) == 1 and spellings[0].casefold() != value.casefold()
            return spellings[0] if respell else None, "name list"
        if self.similarity is None:
            return None, ""
        # The agent's words come from its database, so what it said is valid even when the list lacks it.
        longest = len(value.split()) + 1
        said = _said_in(agent_said[0], longest) if len(agent_said) == 1 else _said(agent_said, longest)
        if key in said.spellings:
            return None, ""
        vouched = {
            other: _own_likeness(value, names[0])
            for other, names in said.spellings.items()
            if other in listed.spellings
        }
        if name := said.closest(key, self.similarity) or listed.winner(key, vouched, self.similarity - AGENT_BONUS):
            return name, "agent"
        return listed.closest(key, self.similarity), "name list"
