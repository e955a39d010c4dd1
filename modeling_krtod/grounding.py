"""Finding the values that a response states, and the fact or utterance that supports each."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from .dialog import Turn
from .figures import find_figures
from .knowledge import Fact
from .mentions import MentionFinder, mention_key
from .spoken_forms import with_digits

__all__ = ["StatedValue", "said_before", "stated_values"]

# A KB may hold these as values, or after a number, but in a sentence they are seldom a value or a unit.
_EVERYDAY_WORDS = frozenset(
    "yes no none true false na all any and or not on off in to of for at a i it me you one".split()  # noqa: SIM905
)
# A KB may say which day these are. To say "today" is not to name that entry.
_RELATIVE_DAYS = ("today", "tomorrow", "yesterday")
_LONGEST_MEASURE = 4
"""In words. In a longer value, the word after a number need not be its unit."""


class StatedValue(NamedTuple):
    """A supported value without a `fact` comes from the conversation."""

    start: int
    text: str
    is_supported: bool
    fact: Fact | None


class _Vocabulary:
    """The units of a KB's figures, and its other names and values."""

    def __init__(self, kb: tuple[Fact, ...]) -> None:
        entities = {fact.entity for fact in kb if mention_key(fact.entity) not in _RELATIVE_DAYS}
        values = {fact.value for fact in kb}
        measures = (value for value in values if len(value.split()) <= _LONGEST_MEASURE)
        self.units = {figure.unit for value in measures for figure in find_figures(value)} - _EVERYDAY_WORDS
        texts = sorted(entities | values | {entity.partition(" (")[0] for entity in entities})
        self.names = MentionFinder(filter(self._is_wording, texts))

    def _is_wording(self, text: str) -> bool:
        figure = next(find_figures(text, self.units), None)
        rest = text[: figure.start] + text[figure.end :] if figure else text
        return bool(mention_key(rest)) and mention_key(text) not in _EVERYDAY_WORDS


_vocabulary = lru_cache(maxsize=4)(_Vocabulary)


def _mentions(text: str, name: str) -> bool:
    """Also where the text has the name's numbers in words, as a recogniser writes them."""
    finder = MentionFinder([name])
    return bool(finder.find(text) or finder.find(with_digits(text)))


def said_before(turns: Sequence[Turn]) -> list[str]:
    """The utterances that the last turn's response follows."""
    return [turn.get(role) or "" for turn in turns for role in ("user", "system")][:-1]


def stated_values(
    response: str, facts: Sequence[Fact], conversation: Sequence[str], kb: Sequence[Fact]
) -> list[StatedValue]:
    """Each number, time and code in `response`, and each name or value of `kb`, from left to right."""
    vocabulary = _vocabulary(tuple(kb))
    # Values come first, so that the 20 of "20 euros" is put down to a price and not to the name "Plus 20".
    sources: list[tuple[str, Fact | None]] = [(fact.value, fact) for fact in facts]
    sources += [(text, fact) for fact in facts for text in (fact.entity, fact.slot)]
    sources += [(text, None) for text in reversed(conversation)]

    def stated(start: int, end: int, supporters: Iterator[Fact | None]) -> StatedValue:
        unsupported = StatedValue(start, response[start:end], False, None)
        return next((unsupported._replace(is_supported=True, fact=fact) for fact in supporters), unsupported)

    names = vocabulary.names.find(response)
    found = [
        stated(start, end, (fact for text, fact in sources if _mentions(text, name))) for start, end, name in names
    ]
    for figure in find_figures(response, vocabulary.units):
        is_pronoun = response[figure.start : figure.end].casefold() == "one"
        if not is_pronoun and not any(start <= figure.start and figure.end <= end for start, end, _ in names):
            known = ((other, fact) for text, fact in sources for other in find_figures(text, vocabulary.units))
            found.append(stated(figure.start, figure.end, (fact for other, fact in known if figure.agrees_with(other))))
    return sorted(found, key=lambda value: value.start)
