"""The ASR error corrector (the paper's section 4.1), and the checks that keep it from doing harm."""

import math
import re
from collections.abc import Sequence
from difflib import SequenceMatcher
from functools import partial
from typing import Any, NamedTuple

import torch
from rapidfuzz import fuzz

from .configuration_d3st import ASRCorrectorConfig
from .continuation import Choices, Continuation, Tokens
from .dialog import Turn
from .prepared_weights import prepared_weights
from .processing_d3st import D3STProcessor
from .seq2seq import T5Part, map_batches
from .spoken_forms import with_digits
from .t5_decoding import decode_greedily

__all__ = ["ASRCorrector", "Proposal", "Sentence", "as_corrected", "checked", "is_grounded"]

LEAST_LIKENESS = 50
"""In percent: how like the heard words their replacement must be spelled, unless a hypothesis has it."""
MOST_WORDS_DROPPED = 3
MOST_TOKENS_ADDED = 8


class Proposal(NamedTuple):
    """A correction, and by how many nats it is more likely than the text as heard."""

    text: str
    gain: float


class Sentence(NamedTuple):
    """The corrector's grammar: any tokens, up to `end`."""

    end: int

    def choices(self, tokens: Tokens) -> Choices:
        return () if tokens[-1:] == (self.end,) else None


def _words(text: str) -> list[str]:
    return re.findall(r"\w+", with_digits(re.sub("['’]", "", text)))


def is_grounded(correction: str, hypotheses: Sequence[str]) -> bool:
    """Whether each edit of the best hypothesis uses words of some hypothesis, or respells what it replaces."""
    heard, written = _words(hypotheses[0]), _words(correction)
    known = {word for text in hypotheses for word in _words(text)}
    for _, start, end, new_start, new_end in SequenceMatcher(None, heard, written, autojunk=False).get_opcodes():
        old, new = "".join(heard[start:end]), written[new_start:new_end]
        if end - start - len(new) > MOST_WORDS_DROPPED:
            return False
        # A number that is one digit off looks alike, but is another number.
        same_digits = re.sub(r"\D", "", old) in ("", re.sub(r"\D", "", "".join(new)))
        if not (known.issuperset(new) or (same_digits and fuzz.ratio(old, "".join(new)) >= LEAST_LIKENESS)):
            return False
    return bool(written)


def checked(
    tokens: Tokens, gain: float, heard: Sequence[str], processor: D3STProcessor, margin: float
) -> Proposal | None:
    """What the corrector wrote, if it is a whole, new and grounded text that gains more than `margin`."""
    text = processor.tokenizer.decode(tokens, skip_special_tokens=True, clean_up_tokenization_spaces=False)
    is_new = tokens[-1] == processor.end and tokens != processor.sentences(heard[:1])
    return Proposal(text, gain) if is_new and gain > margin and is_grounded(text, heard) else None


def as_corrected(turn: Turn, text: str) -> Turn:
    """The turn that the tracker gets. What was heard stays among the hypotheses, in case the correction is wrong."""
    heard = [] if turn.get("confidences") else [turn["user"]]  # A list with confidences is whole.
    return turn | {"user": text, "hypotheses": [*heard, *(turn.get("hypotheses") or ())]}


class ASRCorrector(T5Part):
    config: ASRCorrectorConfig
    config_class = ASRCorrectorConfig

    def hypotheses(self, turn: Turn) -> tuple[str, ...]:
        """What is read of a turn: `user`, then the next best of its `hypotheses`."""
        return tuple(dict.fromkeys([turn["user"], *(turn.get("hypotheses") or ())]))[: self.config.num_hypotheses]

    def correct(
        self, turns: Sequence[Turn | str], processor: D3STProcessor, known: dict[Any, Any] | None = None
    ) -> list[str]:
        """The corrected text of each turn or utterance. `known` keeps results from call to call."""
        as_turns = [{"user": turn} if isinstance(turn, str) else turn for turn in turns]
        proposals = self.propose(as_turns, processor, self.config.margin, known)
        return [found.text if found else turn["user"] for turn, found in zip(as_turns, proposals, strict=True)]

    def propose(
        self, turns: Sequence[Turn], processor: D3STProcessor, margin: float, known: dict[Any, Any] | None = None
    ) -> list[Proposal | None]:
        """For each turn, the greedy correction if it is grounded and gains more than `margin`."""
        heard = [self.hypotheses(turn) for turn in turns]
        inputs = {texts: processor.sentences(texts) for texts in dict.fromkeys(heard)}
        # Text with a character that the vocabulary lacks could not be written back.
        readable = [
            texts
            for texts, tokens in inputs.items()
            if texts[0].strip()
            and len(tokens) <= self.config.max_input_tokens
            and processor.tokenizer.unk_token_id not in processor.sentences(texts[:1])
        ]
        propose = partial(self._propose_batch, processor=processor, margin=margin)
        known = None if known is None else known.setdefault(margin, {})
        proposals = map_batches(propose, readable, lambda texts: len(inputs[texts]), known)
        found = dict(zip(readable, proposals, strict=True))
        return [found.get(texts) for texts in heard]

    @torch.no_grad()
    def _propose_batch(
        self, heard: Sequence[Sequence[str]], processor: D3STProcessor, margin: float
    ) -> list[Proposal | None]:
        drafts = [processor.sentences(texts[:1]) for texts in heard]
        with prepared_weights(self):
            encoded, mask = self.encode_rows([processor.sentences(texts) for texts in heard], processor)
            as_heard = self.log_likelihoods(encoded, mask, processor(drafts, drafts)["labels"].to(self.device)).tolist()
            # All other texts together have probability 1 - p, so where p is high none can win and nothing is decoded.
            row_of = {
                self.continuation(Sentence(processor.end), len(drafts[row]) + MOST_TOKENS_ADDED): row
                for row, log_p in enumerate(as_heard)
                if log_p < -margin - math.log1p(math.exp(-margin))
            }

            def draft(item: Continuation, length: int) -> Tokens:
                return item.draft(length, item.prompt + drafts[row_of[item]])

            rows = list(row_of.values())
            decode_greedily(self.backbone, encoded[rows], mask[rows], list(row_of), draft)
        proposals: list[Proposal | None] = [None] * len(heard)
        for item, row in row_of.items():
            proposals[row] = checked(item.tokens, item.log_prob - as_heard[row], heard[row], processor, margin)
        return proposals
