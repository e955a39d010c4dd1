"""Numbers, times and codes in free text, each reduced to what its spellings share."""

import re
from collections.abc import Container, Iterator
from typing import NamedTuple

from .spoken_forms import NUMBER_WORDS, with_digits

__all__ = ["Figure", "find_figures"]

_HAN = "\u3400-\u9fff"
_IN_WORDS = "|".join([*(words.replace(" ", "[ -]") for words in NUMBER_WORDS), "hundred", "thousand", "million"])
_FIGURE = re.compile(
    r"(?P<code>(?<![a-z\d])\d*[a-z]+\d[a-z\d]*)"
    rf"|(?P<number>\d+(?:[.,:]\d+)*|\b(?:{_IN_WORDS})\b)"
    rf"(?:(?:st|nd|rd|th)\b|(?=(?P<gap> ?)(?P<unit>[ap]\.m\b|[^\W\d_{_HAN}]+|[%{_HAN}])))?",
    re.IGNORECASE,
)


class Figure(NamedTuple):
    """A time that shows its half of the day has "am" or "pm" as its `unit`, whichever clock it is on."""

    start: int
    end: int
    key: str
    unit: str = ""

    def agrees_with(self, other: "Figure") -> bool:
        """The same figure, where one without a unit goes with any."""
        return self.key == other.key and (self.unit == other.unit or not self.unit or not other.unit)


def _number_key(number: str) -> str:
    """What "1,200" and "1200", "12,50" and "12.5", "05" and "five" share."""
    number = with_digits(number)
    number = number.replace(",", "" if re.fullmatch(r"[1-9]\d{0,2}(,\d{3})+(\.\d+)?", number) else ".")
    if re.fullmatch(r"\d+\.\d+", number):
        return number.rstrip("0").removesuffix(".")
    return re.sub(r"^0(?=\d$)", "", number)


def _time(number: str, unit: str) -> tuple[str, str] | None:
    clock = re.fullmatch(r"(\d\d?)(?:[:.](\d\d))?", with_digits(number))
    if not clock or not (":" in number or unit in ("am", "pm")):
        return None
    hour, minutes = int(clock[1]), f":{clock[2] or '00'}".removesuffix(":00")
    if unit not in ("am", "pm"):
        unit = "pm" if 12 < hour < 24 else "am" if number.startswith(("0", "24")) else ""
    return f"{hour % 12 or 12}{minutes}", unit


def find_figures(text: str, units: Container[str] | None = None) -> Iterator[Figure]:
    """Letters joined to a number are its unit. So is the next word, if it is among `units` or those are `None`."""
    for match in _FIGURE.finditer(text):
        if match["code"]:
            yield Figure(*match.span(), match["code"].casefold())
            continue
        word = (match["unit"] or "").casefold().replace(".", "")
        unit = word.removesuffix("s") or word
        if not (units is None or unit in units or unit in ("am", "pm") or (not match["gap"] and unit.isascii())):
            unit = ""
        key, measure = _time(match["number"], unit) or (_number_key(match["number"]), unit)
        yield Figure(match.start(), match.end("unit") if unit and unit == measure else match.end(), key, measure)
