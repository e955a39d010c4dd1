"""The ASR error corrector (the paper's section 4.1), and the checks that keep it from doing harm."""

import math
import re
from collections.abc import Sequence
from difflib import SequenceMatcher
from functools import partial
from typing import NamedTuple

import torch
from rapidfuzz import fuzz
from transformers.modeling_outputs import BaseModelOutput

from .configuration_d3st import ASRCorrectorConfig
from .dialog import Turn
from .processing_d3st import D3STProcessor, Tokens
from .seq2seq import T5Part, map_batches
from .spoken_forms import with_digits

__all__ = ["ASRCorrector", "Proposal", "as_corrected", "is_grounded"]

LEAST_LIKENESS = 50
"""In percent: how like the heard words their replacement must be spelled, unless a hypothesis has it."""
MOST_WORDS_DROPPED = 3
MOST_TOKENS_ADDED = 8


class Proposal(NamedTuple):
    """A correction, and by how many nats it is more likely than the text as heard."""

    text: str
    gain: float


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


def as_corrected(turn: Turn, text: str) -> Turn:
    """The turn that the tracker gets. What was heard stays among the hypotheses, in case the correction is wrong."""
    return turn | {"user": text, "hypotheses": [turn["user"], *(turn.get("hypotheses") or ())]}


class ASRCorrector(T5Part):
    config: ASRCorrectorConfig
    config_class = ASRCorrectorConfig

    def hypotheses(self, turn: Turn) -> tuple[str, ...]:
        """What is read of a turn: `user`, then the next best of its `hypotheses`."""
        return tuple(dict.fromkeys([turn["user"], *(turn.get("hypotheses") or ())]))[: self.config.num_hypotheses]

    def correct(self, turns: Sequence[Turn | str], processor: D3STProcessor) -> list[str]:
        """The corrected text of each turn or utterance."""
        as_turns = [{"user": turn} if isinstance(turn, str) else turn for turn in turns]
        proposals = self.propose(as_turns, processor, self.config.margin)
        return [found.text if found else turn["user"] for turn, found in zip(as_turns, proposals, strict=True)]

    def propose(self, turns: Sequence[Turn], processor: D3STProcessor, margin: float) -> list[Proposal | None]:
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
        found = dict(zip(readable, map_batches(propose, readable, lambda texts: len(inputs[texts])), strict=True))
        return [found.get(texts) for texts in heard]

    @torch.no_grad()
    def _propose_batch(
        self, heard: Sequence[Sequence[str]], processor: D3STProcessor, margin: float
    ) -> list[Proposal | None]:
        drafts = [processor.sentences(texts[:1]) for texts in heard]
        batch = processor([processor.sentences(texts) for texts in heard], drafts)
        input_ids, mask, labels = (batch[name].to(self.device) for name in ("input_ids", "attention_mask", "labels"))
        encoded = self.encode(input_ids, mask)
        as_heard = self.log_likelihoods(encoded, mask, labels)
        proposals: list[Proposal | None] = [None] * len(heard)
        # All other texts together have probability 1 - p, so where p is high none can win and nothing is decoded.
        rows = (as_heard < -margin - math.log1p(math.exp(-margin))).nonzero()[:, 0].tolist()
        if not rows:
            return proposals
        written = self._generate(encoded[rows], mask[rows], max(len(drafts[row]) for row in rows), processor)
        labels = processor(written, written)["labels"].to(self.device)
        gains = self.log_likelihoods(encoded[rows], mask[rows], labels) - as_heard[rows]
        for row, tokens, gain in zip(rows, written, gains.tolist(), strict=True):
            text = processor.tokenizer.decode(tokens, skip_special_tokens=True, clean_up_tokenization_spaces=False)
            is_whole = tokens[-1] == processor.end and tokens != drafts[row]
            if is_whole and gain > margin and is_grounded(text, heard[row]):
                proposals[row] = Proposal(text, gain)
        return proposals

    def _generate(
        self, encoded: torch.Tensor, mask: torch.Tensor, length: int, processor: D3STProcessor
    ) -> list[Tokens]:
        rows = self.backbone.generate(
            encoder_outputs=BaseModelOutput(last_hidden_state=encoded),
            attention_mask=mask,
            max_new_tokens=length + MOST_TOKENS_ADDED,
            do_sample=False,
            num_beams=1,
            use_cache=True,
        )[:, 1:].tolist()
        return [tuple(row[: row.index(processor.end) + 1] if processor.end in row else row) for row in rows]
