"""A predicted turn beside its reference, with the differences marked."""

from collections.abc import Collection, Iterator
from itertools import pairwise
from typing import NamedTuple

from rapidfuzz.distance import Indel

from ..dialog import Turn
from .retrieval import fact_set
from .states import active_intents, compare_states
from .transcripts import SPOKEN_WORD, spoken_words


class Piece(NamedTuple):
    text: str
    differs: bool


class Difference(NamedTuple):
    """One field of a turn. Its pieces are either running text or a list of items."""

    label: str
    expected: list[Piece]
    predicted: list[Piece]
    is_text: bool


def turn_differences(predicted: Turn, expected: Turn, fields: Collection[str]) -> Iterator[Difference]:
    """The turn's share of the reference `fields` that were scored."""
    present = {field for field in fields if expected.get(field) is not None}
    if "transcript" in present:
        yield text_difference("transcript", predicted.get("corrected") or "", expected["transcript"])
    if "state" in present:
        yield _state_difference(predicted, expected)
    if "intents" in present:
        yield _set_difference("intents", *(active_intents(turn).items() for turn in (predicted, expected)))
    if "facts" in present:
        yield _set_difference("facts", fact_set(predicted), fact_set(expected))
    if "system" in present:
        yield text_difference("response", predicted.get("system") or "", expected["system"])


def text_difference(label: str, predicted: str, expected: str) -> Difference:
    """Marks the words outside the longest sequence that the texts share, ignoring case and punctuation."""
    old, new = _words(expected), _words(predicted)
    blocks = Indel.opcodes(*(["".join(spoken_words(word)) for word in words] for words in (old, new)))
    old_pieces = [Piece("".join(old[block.src_start : block.src_end]), block.tag != "equal") for block in blocks]
    new_pieces = [Piece("".join(new[block.dest_start : block.dest_end]), block.tag != "equal") for block in blocks]
    return Difference(label, [p for p in old_pieces if p.text], [p for p in new_pieces if p.text], is_text=True)


def _words(text: str) -> list[str]:
    """Each word with the spaces and signs before it, then whatever follows the last."""
    cuts = [0, *(word.end() for word in SPOKEN_WORD.finditer(text)), len(text)]
    return [text[start:end] for start, end in pairwise(cuts)]


def _state_difference(predicted: Turn, expected: Turn) -> Difference:
    old, new = [], []
    for slot, value, accepted, outcome in compare_states(predicted, expected):
        if accepted:
            old.append(Piece(f"{slot}: {' | '.join(accepted)}", outcome != "correct"))
        if value is not None:
            new.append(Piece(f"{slot}: {value}", outcome != "correct"))
    return Difference("state", old, new, is_text=False)


def _set_difference(
    label: str, predicted: Collection[tuple[str, ...]], expected: Collection[tuple[str, ...]]
) -> Difference:
    old = [Piece(": ".join(item), item not in predicted) for item in sorted(expected)]
    new = [Piece(": ".join(item), item not in expected) for item in sorted(predicted)]
    return Difference(label, old, new, is_text=False)
