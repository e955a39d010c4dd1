"""Finding known values in free text, whatever their case, spacing and punctuation."""

import re
from collections.abc import Iterable
from functools import lru_cache
from itertools import accumulate
from typing import NamedTuple

__all__ = ["Mention", "MentionFinder", "folded_words", "mention_key", "stem"]

_UNSPACED = "\u3040-\u30ff\u3400-\u9fff"
# A Chinese or Japanese character is a word of its own. Punctuation between digits belongs to the number.
_WORD = re.compile(rf"[{_UNSPACED}]|(?:[^\W_{_UNSPACED}]|(?<=\d)[.,:](?=\d))+")
_NUMBERS = "zero one two three four five six seven eight nine ten eleven twelve"
_DIGITS = {word: str(number) for number, word in enumerate(_NUMBERS.split())}


class Mention(NamedTuple):
    start: int
    end: int
    value: str


def folded_words(text: str) -> list[str]:
    return _WORD.findall(text.casefold())


@lru_cache(maxsize=100_000)
def stem(word: str) -> str:
    """A folded word without an English ending. A small number becomes digits."""
    if word in _DIGITS or len(word) < 4:
        return _DIGITS.get(word, word)
    root = re.sub(r"(?<=...)(?:ing|e|ely|(?<![aeiou])y)$", "", re.sub(r"(?<!s)s$", "", word))
    return re.sub(r"(.)\1$", r"\1", root)


def mention_key(text: str) -> str:
    """What two spellings of one value share: "P.F. Changs" and "pf changs", "5pm" and "5 PM"."""
    return "".join(_WORD.findall(text)).casefold()


class MentionFinder:
    """Finds whole-word mentions of `values`. Of spellings with one key, the first stands for all."""

    def __init__(self, values: Iterable[str]) -> None:
        self._values: dict[str, str] = {}
        for value in values:
            self._values.setdefault(mention_key(value), value)
        self._values.pop("", None)
        self._longest = max(map(len, self._values), default=0)

    def find(self, text: str) -> list[Mention]:
        """Mentions from left to right; where several start at one word, the longest."""
        words = list(_WORD.finditer(text))
        folded = [word[0].casefold() for word in words]
        mentions: list[Mention] = []
        first = 0
        while first < len(words):
            found = None
            for last, key in enumerate(accumulate(folded[first : first + self._longest]), first):
                if len(key) > self._longest:
                    break
                if key in self._values:
                    found = last, self._values[key]
            if found:
                mentions.append(Mention(words[first].start(), words[found[0]].end(), found[1]))
            first = (found[0] if found else first) + 1
        return mentions
