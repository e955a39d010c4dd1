"""Writing a response from facts (Eq. 5), and writing it again if it states a value that nothing supports."""

import random
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from .answering import Query
from .continuation import Continuation, Tokens
from .decoding import decode
from .grounding import StatedValue, said_before, stated_values
from .knowledge import Fact
from .modeling_generator import KRTODGenerator
from .packing import TokenTree
from .passages import is_passage
from .processing_krtod import KRTODProcessor

__all__ = ["Replier", "Reply"]

_ALTERNATIVES = 6
_SAMPLED_TOKENS = 4
_PHRASE_TOKENS = 1024


class Reply(NamedTuple):
    acts: list[str]
    response: str
    values: list[StatedValue]

    @property
    def is_grounded(self) -> bool:
        return all(value.is_supported for value in self.values)


@dataclass
class Replier:
    """From call to call it keeps what it has encoded, and its latest replies, whose wording is likely to recur."""

    generator: KRTODGenerator
    processor: KRTODProcessor
    tree: TokenTree = field(default_factory=lambda: TokenTree(cache=True))
    phrases: Tokens = ()

    def __call__(self, turns: Sequence[tuple[Query, Sequence[Fact]]], grounded: bool) -> list[Reply]:
        """A reply to each turn from its facts, best first. Where all of them are passages, it quotes the best."""
        quotes = [_quote(facts[0]) if facts and all(map(is_passage, facts)) else None for _, facts in turns]
        written = iter(self._write([turn for turn, quote in zip(turns, quotes, strict=True) if not quote], grounded))
        return [quote or next(written) for quote in quotes]

    def _write(self, turns: Sequence[tuple[Query, Sequence[Fact]]], grounded: bool) -> list[Reply]:
        """The greedy reply or, with `grounded`, a supported alternative to it if one is needed and found."""
        processor = self.processor
        drafts = [
            self._continuation(processor.generator_prompt(processor.contexts(query.history)[-1], facts))
            for query, facts in turns
        ]
        decode(self.generator, drafts, self.tree, self.phrases)
        for written in dict.fromkeys(draft.prompt[-2:] + draft.tokens for draft in drafts):
            self.phrases = (self.phrases + written)[-_PHRASE_TOKENS:]
        replies = [self._read(draft, *turn) for draft, turn in zip(drafts, turns, strict=True)]
        # First another value in the same sentence, then another sentence.
        for from_start in (False, True) if grounded else ():
            failed = {
                row: self._alternatives(drafts[row], 0 if from_start else _first_unsupported(reply))
                for row, reply in enumerate(replies)
                if not reply.is_grounded
            }
            decode(self.generator, [item for items in failed.values() for item in items], self.tree, self.phrases)
            for row, items in failed.items():
                rewritten = (self._read(item, *turns[row]) for item in sorted(items, key=lambda item: -item.log_prob))
                replies[row] = next((new for new in rewritten if new.is_grounded and new.response), replies[row])
        return replies

    def _continuation(self, prompt: Tokens) -> Continuation:
        return Continuation(prompt, self.processor.reply_grammar(), self.processor.max_reply_tokens)

    def _read(self, item: Continuation, query: Query, facts: Sequence[Fact]) -> Reply:
        acts, response = self.processor.parse_reply(item.tokens)
        return Reply(acts, response, stated_values(response, facts, said_before(query.history), query.facts))

    def _alternatives(self, draft: Continuation, kept_characters: int) -> list[Continuation]:
        """Continuations that branch off the draft, and so are found only where the generator thinks them plausible.

        Their draws are fixed and evenly spread, so a conversation always gets the same answer.
        """

        def characters(length: int) -> int:
            return len(self.processor.parse_reply(draft.tokens[:length])[1])

        kept = bisect_right(range(len(draft.tokens) + 1), kept_characters, key=characters) - 1
        levels = [(number + 0.5) / _ALTERNATIVES for number in range(_ALTERNATIVES)]
        columns = [random.Random(step).sample(levels, len(levels)) for step in range(_SAMPLED_TOKENS)]
        items = [self._continuation(draft.prompt) for _ in levels]
        for item, draws in zip(items, zip(*columns, strict=True), strict=True):
            item.tokens, item.draws = draft.tokens[:kept], [*[None] * kept, *draws, *[None] * item.max_tokens]
        return items


def _quote(passage: Fact) -> Reply:
    return Reply([], passage.value, [StatedValue(0, passage.value, True, passage)])


def _first_unsupported(reply: Reply) -> int:
    return next(value.start for value in reply.values if not value.is_supported)
