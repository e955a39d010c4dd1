"""What an utterance says about a KB: the entities that it names and the values that it states, however loosely."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from ..knowledge import Fact
from ..mentions import MentionFinder, mention_key, stem

WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
WHOLE, MOST, PART = 1.0, 0.8, 0.5

_VAGUE = "a an and at for in my of on or the to with restaurant hotel house food plan city appointment activity"
_QUALIFIED_NAME = re.compile(r"(.+?)\s*\((.*)\)")
_CLAUSE_BREAK = re.compile(r"[,;]\s+|[，；、]")


def plain(text: str) -> str:
    """Lower case without English endings, so that "raining" meets "rain" and "one mile" meets "1 miles"."""
    text = re.sub(r"\s?['’]s\b|(?<=\d):00", "", text.casefold())
    return re.sub(r"(?<![^\W_])[a-z]+(?![^\W_])", lambda word: stem(word[0]), text)


def words(text: str) -> list[str]:
    """The words of `text` that can tell one thing from another."""
    return [word for word in re.findall(r"[^\W_]+", plain(text)) if word not in _VAGUE_WORDS]


_VAGUE_WORDS = frozenset(plain(_VAGUE).split())


def _without_article(text: str) -> str:
    return re.sub(r"(?i)^the\s+", "", text)


@lru_cache(maxsize=100_000)
def _value_spellings(value: str) -> dict[str, float]:
    clauses, parts = _CLAUSE_BREAK.split(value), []
    if len(clauses) > 1:
        parts += [clause for clause in clauses if not re.search(r"\d", clause)]
        parts += [clause.split()[0] for clause in parts if clause.strip()]
        parts += re.findall(r"\b\d[\w.]*\w", value)
    parts += re.findall(r"(?<![\d.,:])\d[\d.,]*\d(?=\s?[^\W\d]+(?:,|$))", value)  # "20" of "20 euros"
    spellings = dict.fromkeys(map(plain, parts), PART)
    opening = value.split()[:2]
    if len(clauses) == 1 and len(value.split()) > 2 and len(words(" ".join(opening))) == 2:
        spellings[plain(" ".join(opening))] = MOST if opening[0][0].isdigit() else PART  # "550 Alester" of an address
    return spellings | {plain(_without_article(value)): WHOLE}


def base_name(entity: str) -> str:
    """An entity's name without the remark in brackets: "Chevron" of "Chevron (gas station)"."""
    qualified = _QUALIFIED_NAME.fullmatch(entity)
    return qualified[1] if qualified else entity


def _name_spellings(entity: str) -> Iterator[tuple[str, float]]:
    name = _without_article(base_name(entity))
    name_words = [word for word in words(name) if len(word) > 2 and not word.isdigit()]
    yield from ((word, MOST / len(name_words)) for word in name_words)
    for remark in _CLAUSE_BREAK.split(entity[len(base_name(entity)) :].strip(" ()")):
        if not remark.isdigit():
            yield plain(remark), PART / 2
    yield plain(name), WHOLE


class Evidence(NamedTuple):
    """`names` says how fully each entity is named. `values` has one (key, possible facts) pair a value stated."""

    names: dict[str, float]
    values: list[tuple[str, dict[Fact, float]]]


class KnowledgeIndex:
    """A KB's names and values under every spelling by which an utterance may refer to them."""

    def __init__(self, facts: tuple[Fact, ...]) -> None:
        self.today: str | None = None
        self.by_entity: dict[str, list[Fact]] = defaultdict(list)
        self._names: dict[str, dict[str, float]] = defaultdict(dict)
        self._values: dict[str, dict[Fact, float]] = defaultdict(dict)
        for fact in facts:
            if "today" in (fact.entity.casefold(), fact.slot.casefold()) and fact.value.casefold() in WEEKDAYS:
                self.today = fact.value.casefold()
                continue
            self.by_entity[fact.entity].append(fact)
            for spelling, strength in _value_spellings(fact.value).items():
                self._values[mention_key(spelling)][fact] = strength
        for entity in self.by_entity:
            for spelling, strength in _name_spellings(entity):
                self._names[mention_key(spelling)][entity] = strength
        self._finder = MentionFinder([*self._names, *self._values])

    def read(self, text: str) -> Evidence:
        names: dict[str, float] = defaultdict(float)
        keys = [mention.value for mention in self._finder.find(plain(text))]
        for key in dict.fromkeys(keys):
            for entity, strength in self._names.get(key, {}).items():
                # Words of a name add up, but never to as much as the name itself.
                names[entity] = max(names[entity], strength, min(names[entity] + strength, MOST))
        return Evidence(dict(names), [(key, self._values[key]) for key in keys if key in self._values])

    def days(self, text: str) -> list[str]:
        """The weekdays that `text` speaks of, by name or, where the KB says what day it is, relative to today."""
        text = text.casefold()
        found = {index for index, day in enumerate(WEEKDAYS) if day in text}
        if re.search(r"\bweekend\b", text) and not found:
            found = {5, 6}
        if self.today:
            now = WEEKDAYS.index(self.today)
            if re.search(r"\b(today|tonight|now|current(ly)?|(two|2)[ -]days?|48 hours)", text):
                found.add(now)
            if re.search(r"\b(tomorrow|(two|2)[ -]days?|48 hours)", text):
                found.add((now + 1) % 7)
        return [WEEKDAYS[index] for index in sorted(found)]
