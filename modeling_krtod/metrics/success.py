"""Success, and the stray values that a system could buy it with."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from ..dialog import Dialog, Turn
from ..mentions import MentionFinder, mention_key
from .entities import kb_values, listed_entities
from .pairing import DialogPair, field_values, has_field, spellings
from .scorer import Counts, Scorer, percent

_NUMBER_OR_CODE = re.compile(r"\b[a-z]*\d(?:[a-z\d]|[.,:](?=\d))*", re.ASCII | re.IGNORECASE)


def is_stated(accepted: Iterable[str], texts: Iterable[str]) -> bool:
    """Whether any of the texts holds any of the accepted spellings as whole words."""
    return any(map(MentionFinder(accepted).find, texts))


class SuccessScorer(Scorer):
    """A dialog with a request succeeds when every requested value occurs in some response, as in MobileCS."""

    predicted_field = reference_field = "system"

    def __init__(self, references: Sequence[Dialog]) -> None:
        super().__init__(references)
        self._requests_are_labelled = has_field(references, "requested")
        known = [*kb_values(references), *listed_entities(references)]
        self._finder = MentionFinder(known)
        self._knows_values = bool(known) or self._requests_are_labelled

    def requests(self, expected: Turn) -> list[list[str]]:
        """The accepted spellings of each value that a reference turn asks for."""
        if self._requests_are_labelled:
            return [spellings(value) for value in expected.get("requested") or ()]
        values = (fact["value"] for fact in expected.get("facts") or ())
        return [[value] for value in values if is_stated([value], [expected["system"]])]

    def stated_values(self, text: str) -> set[str]:
        """Known values in the text, and any other number or code."""
        mentions = self._finder.find(text)
        unknown = [
            number
            for number in MentionFinder(_NUMBER_OR_CODE.findall(text)).find(text)
            if not any(start < number.end and number.start < end for start, end, _ in mentions)
        ]
        return {mention.value for mention in mentions + unknown}

    def count(self, pair: DialogPair) -> Counts:
        turns = list(pair.turns_with("system"))
        responses = [predicted.get("system") or "" for predicted, _ in turns]
        requests = [request for _, expected in turns for request in self.requests(expected)]
        stated = Counter(value for response in responses for value in self.stated_values(response))
        called_for = [*_reference_texts(pair.reference), *(spelling for request in requests for spelling in request)]
        return {
            "dialogs_with_request": bool(requests),
            "successes": bool(requests) and all(is_stated(request, responses) for request in requests),
            "stated_values": stated.total(),
            "stray_values": sum(stated[value] for value in _absent(stated, called_for)),
        }

    def scores(self, totals: Counts) -> dict[str, float]:
        scores = {}
        if totals["dialogs_with_request"]:
            scores["success"] = percent(totals["successes"], totals["dialogs_with_request"])
        if self._knows_values:
            scores["stray_value_rate"] = percent(totals["stray_values"], totals["stated_values"])
        return scores

    def mistakes(self, totals: Counts) -> float:
        return totals["dialogs_with_request"] - totals["successes"] + totals["stray_values"]


def _absent(values: Iterable[str], texts: Iterable[str]) -> Iterator[str]:
    """The values that no text states. Only texts that hold a value's letters in a row are worth searching."""
    letters = {text: mention_key(text) for text in texts}
    for value in values:
        key = mention_key(value)
        if not is_stated([value], (text for text in letters if key in letters[text])):
            yield value


def _reference_texts(reference: Dialog) -> list[str]:
    """What either speaker said, and the gold facts."""
    utterances = [text for field in ("user", "transcript", "system") for text in field_values([reference], field)]
    facts = [fact for facts in field_values([reference], "facts") for fact in facts]
    return [*utterances, *(fact[part] for fact in facts for part in ("entity", "value"))]
