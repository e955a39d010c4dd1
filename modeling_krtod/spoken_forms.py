"""Times and numbers as people say them in English, and the one form in which a state holds them."""

import re
from typing import NamedTuple

__all__ = ["NUMBER_WORDS", "TIME_FORMATS", "Time", "number_words", "parse_number", "parse_time", "with_digits"]

TIME_FORMATS = ("12h", "24h")

_SMALL = (  # noqa: SIM905
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen seventeen "
    "eighteen nineteen"
).split()
_TENS = ["twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety"]


def number_words(number: int) -> str:
    """A number below 100 in words."""
    if number < 20:
        return _SMALL[number]
    tens, units = divmod(number, 10)
    return _TENS[tens - 2] + (f" {_SMALL[units]}" if units else "")


_NUMBERS = {number_words(number): number for number in range(100)}
NUMBER_WORDS = sorted(_NUMBERS, key=len, reverse=True)
_NUMBER = re.compile(rf"\b(?:{'|'.join(NUMBER_WORDS)})\b")
_TIME = re.compile(
    r"(?:(?:a )?(?P<offset>half|quarter|\d\d?)(?: minutes?)? (?P<direction>past|after|to|before) )?"
    r"(?P<hour>\d\d?)(?:[:. ]?(?:oh (?P<digit>\d)|(?P<minute>\d\d)))?(?: ?o'? ?clock)?"
    r"(?: ?(?P<half>[ap])\.? ?m\.?| (?:in the|at) (?P<period>morning|afternoon|evening|night))?"
)


def with_digits(text: str) -> str:
    """Lower-case text with its number words below 100 as digits."""
    return _NUMBER.sub(lambda match: str(_NUMBERS[match[0]]), " ".join(text.lower().replace("-", " ").split()))


def parse_number(text: str) -> int | None:
    """A whole number in words, such as "two hundred and five". Digits are not read: "007" must stay as it is."""
    pattern = r"(?:(\d\d?) thousand )?(?:(\d\d?) hundred )?(?:(?<=d )and )?(?:(\d\d?) )?"
    match = re.fullmatch(pattern, re.sub(r"^a (?=hundred|thousand)", "1 ", with_digits(text)) + " ")
    if not match or re.search(r"\d", text):
        return None
    return sum(int(part or 0) * scale for part, scale in zip(match.groups(), (1000, 100, 1), strict=True))


class Time(NamedTuple):
    """A time as it was said. `half` is "am", "pm", or empty when the speaker did not say."""

    hour: int
    minute: int
    half: str = ""

    @property
    def minutes(self) -> int:
        """Minutes since midnight."""
        hour = self.hour % 12 + 12 * (self.half == "pm") if self.half else self.hour
        return hour * 60 + self.minute

    def format(self, time_format: str) -> str:
        """As "17:05" or "5:05 pm". The half of the day is never guessed."""
        if time_format == "24h":
            return f"{self.minutes // 60:02}:{self.minute:02}"
        if self.hour > 12:
            return f"{self.hour - 12}:{self.minute:02} {'pm' if self.hour < 24 else 'am'}"
        return f"{self.hour}:{self.minute:02} {self.half}".rstrip()


def parse_time(text: str) -> Time | None:
    """The time that the whole of `text` gives, such as "5pm", "17.30" or "quarter to six in the evening"."""
    said = re.sub(r"(?:12 )?(?:noon|midday)", "12 pm", with_digits(text).replace("’", "'").strip(".,?! "))
    match = _TIME.fullmatch(re.sub(r"(?:12 )?midnight", "12 am", said))
    if not match:
        return None
    hour, minute = int(match["hour"]), int(match["minute"] or match["digit"] or 0)
    half = f"{match['half']}m" if match["half"] else ""
    if period := match["period"]:
        half = "am" if period == "morning" or (period == "night" and hour % 12 < 5) else "pm"
    offset = {"half": 30, "quarter": 15}.get(match["offset"]) or int(match["offset"] or 0)
    if hour > 24 or minute > 59 or offset > 59 or (offset and minute):
        return None
    if hour > 12:
        half = ""
    if offset and match["direction"] in ("to", "before"):
        if hour == 12 and half:
            half = "am" if half == "pm" else "pm"
        return Time((hour - 1) % 24 or 12, 60 - offset, half)
    return Time(hour, minute + offset, half)
