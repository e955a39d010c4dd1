"""Value replacement (the paper's data augmentation): new names and times, the same in a dialog's text and states."""

import random
import re
from collections.abc import Callable, Iterator, Mapping, Sequence

from ..dialog import Dialog, Turn
from ..mentions import MentionFinder, mention_key
from ..schema import DONTCARE, Schema
from ..spoken_forms import Time, number_words, parse_time

__all__ = ["ValueReplacer", "say_time"]

DAY = 24 * 60
_LONG_LIST = 100
_TEXTS = ("user", "system", "transcript")
_CLOCK = re.compile(r"(?<![\w:.])\d\d?(?:(?::\d\d)? ?[ap](?:m\b|\.m\.)|:\d\d(?![\d:]))", re.IGNORECASE)


def _twelve_hour(minutes: int) -> Time:
    hour, minute = divmod(minutes % DAY, 60)
    return Time(hour % 12 or 12, minute, "am" if hour < 12 else "pm")


def say_time(time: Time, rng: random.Random) -> str:
    """One of the ways in which a 12-hour time is said or written by a recogniser."""
    hour, minute, half = time
    spelled = "" if minute == 0 else f" oh {number_words(minute)}" if minute < 10 else f" {number_words(minute)}"
    forms = [
        f"{hour}:{minute:02}{half}",
        f"{hour}.{minute:02} {half[0]}.m.",
        f"{number_words(hour)}{spelled} {half}",
    ]
    if minute == 0:
        forms.append(f"{hour} {half}")
    if time.minutes >= 13 * 60:  # Earlier, a 24-hour time does not show its half of the day.
        forms.append(time.format("24h"))
    if minute in (15, 30):
        forms.append(f"{'half' if minute == 30 else 'quarter'} past {number_words(hour)} {half}")
    return rng.choice(forms) if rng.random() < 0.3 else time.format("12h")


def _spellings(value: str | list[str]) -> list[str]:
    return [value] if isinstance(value, str) else value


def _values(dialog: Dialog) -> Iterator[tuple[int, str, list[str]]]:
    for index, turn in enumerate(dialog["turns"]):
        for slot, value in turn.get("state", {}).items():
            if DONTCARE not in _spellings(value):
                yield index, slot, _spellings(value)


def _said_by(dialog: Dialog, index: int) -> str:
    """All that a tracker has read when it gives the state of turn `index`."""
    turns = dialog["turns"]
    return " | ".join([*(f"{turn['user']} | {turn.get('system', '')}" for turn in turns[:index]), turns[index]["user"]])


def _rewrite(dialog: Dialog, text: Callable[[str], str], value: Callable[[str, list[str]], str | None]) -> Dialog:
    def rewrite_turn(turn: Turn) -> Turn:
        new = turn | {name: text(turn[name]) for name in _TEXTS if name in turn}
        if "hypotheses" in turn:
            new["hypotheses"] = list(map(text, turn["hypotheses"]))
        if "state" in turn:
            new["state"] = {slot: value(slot, _spellings(old)) or old for slot, old in turn["state"].items()}
        return new

    return dialog | {"turns": list(map(rewrite_turn, dialog["turns"]))}


class ValueReplacer:
    """Draws names from `names` and, given a `time_format`, moves a dialog's times by one random amount.

    A value that the text does not say in time, so that the two could not change together, is left as it is.
    """

    def __init__(
        self,
        schema: Schema,
        names: Mapping[str, Sequence[str]],
        time_format: str | None,
        invented_share: float = 0.0,
        kept_share: float = 0.0,
    ) -> None:
        free = {key: slot for key, slot in schema.slots.items() if not slot.options}
        self.names = {key: values for key, values in names.items() if key in free and values}
        self.proper_slots = {key for key, slot in free.items() if slot.is_about("name")}
        self.words = sorted({word for values in self.names.values() for name in values for word in name.split()})
        # With repeats, so that "the", "and" and "house" are as common as in real names.
        self.proper_words = " ".join(n for key in sorted(self.proper_slots) for n in self.names.get(key, ())).split()
        self.time_slots = {key for key, slot in free.items() if slot.is_time}
        self.time_format, self.invented_share, self.kept_share = time_format, invented_share, kept_share

    def __call__(self, dialog: Dialog, rng: random.Random) -> Dialog:
        return self._replace_times(self._replace_names(dialog, rng), rng)

    def _draw(self, slot: str, old: str, rng: random.Random) -> str:
        """A list would be learned by heart, so some proper names are made up, and the shorter the list the more."""
        listed = self.names[slot]
        if slot not in self.proper_slots or rng.random() >= self.invented_share ** min(len(listed) / _LONG_LIST, 1):
            return rng.choice(listed)
        words = [rng.choice(self.proper_words) for _ in range(rng.choice([0, 0, 1, 1, 2]))]
        words.insert(rng.randint(min(len(words), 1), len(words)), rng.choice(self.words))
        kind = old.split()[1:][-1:]  # The "museum" of "scott polar museum".
        return " ".join(words + kind if rng.random() < 0.5 else words)

    def _replace_names(self, dialog: Dialog, rng: random.Random) -> Dialog:
        values = [(index, slot, spellings) for index, slot, spellings in _values(dialog) if slot not in self.time_slots]
        finder = MentionFinder(spelling for *_, spellings in values for spelling in spellings)
        said = [
            {mention_key(mention.value) for mention in finder.find(_said_by(dialog, index))}
            for index in range(len(dialog["turns"]))
        ]
        # Spellings that ever share a value are one name, which is replaced everywhere or nowhere.
        groups: dict[str, frozenset[str]] = {}
        for *_, spellings in values:
            keys = set(map(mention_key, spellings))
            group = frozenset(keys.union(*(groups.get(key, ()) for key in keys)))
            groups |= dict.fromkeys(group, group)
        named = [(index, slot, spellings[0], groups[mention_key(spellings[0])]) for index, slot, spellings in values]
        settled = {group for index, slot, _, group in named if slot not in self.names or not group & said[index]}
        new: dict[str, str] = {}
        taken = set(groups)
        for _, slot, old, group in named:
            if group not in settled and rng.random() >= self.kept_share:
                draws = (self._draw(slot, old, rng) for _ in range(8))
                if name := next((name for name in draws if mention_key(name) not in taken), None):
                    taken.add(mention_key(name))
                    new |= dict.fromkeys(group, name)
            settled.add(group)

        def replace_in(text: str) -> str:
            for start, end, value in reversed(finder.find(text)):
                text = text[:start] + new.get(mention_key(value), text[start:end]) + text[end:]
            return text

        return _rewrite(dialog, replace_in, lambda _, spellings: new.get(mention_key(spellings[0])))

    def _replace_times(self, dialog: Dialog, rng: random.Random) -> Dialog:
        if (time_format := self.time_format) is None:
            return dialog
        shift = rng.randrange(DAY)
        # A time in a state that no clock time in the text gives, such as 12:00 for "noon", cannot move, so none does.
        for index, slot, spellings in _values(dialog):
            if slot in self.time_slots and (time := parse_time(spellings[0])):
                said = filter(None, map(parse_time, _CLOCK.findall(_said_by(dialog, index))))
                if time.minutes not in {other.minutes for other in said}:
                    shift = 0
        form_seed = rng.random()

        def in_text(match: re.Match[str]) -> str:
            if not (time := parse_time(match[0])):
                return match[0]
            return say_time(_twelve_hour(time.minutes + shift), random.Random(f"{form_seed} {time.minutes}"))

        def in_state(slot: str, spellings: list[str]) -> str | None:
            time = parse_time(spellings[0]) if slot in self.time_slots else None
            return _twelve_hour(time.minutes + shift).format(time_format) if time else None

        return _rewrite(dialog, lambda text: _CLOCK.sub(in_text, text), in_state)
