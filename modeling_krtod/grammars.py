"""What the language models may write: the shape of a latent and of a reply."""

from dataclasses import dataclass, field

from .continuation import Choices, Tokens
from .knowledge import Fact

__all__ = ["LatentGrammar", "ReplyGrammar"]


@dataclass
class ReplyGrammar:
    """A line of acts, then a line of response that begins with `cue`."""

    line_end: int
    cue: Tokens

    def choices(self, tokens: Tokens) -> Choices:
        if (lines := tokens.count(self.line_end)) != 1:
            return () if lines else None
        written = len(tokens) - tokens.index(self.line_end) - 1
        return self.cue[written : written + 1] or None


@dataclass
class _Prefix:
    """The facts that begin with the same tokens."""

    last_rank: int = -1
    children: dict[int, "_Prefix"] = field(default_factory=dict)


class LatentGrammar:
    """Lines of facts, an empty line, then a line of acts.

    Given `facts`, a KB's facts by their lines and in canonical order, only those can be written: each once, in order.
    """

    def __init__(self, line_end: int, facts: dict[Tokens, Fact] | None = None) -> None:
        self.line_end = line_end
        self.facts = facts
        self.root = None if facts is None else _Prefix()
        for rank, line in enumerate(facts or ()):
            prefix = self.root or _Prefix()
            for token in line:
                prefix = prefix.children.setdefault(token, _Prefix())
                prefix.last_rank = rank

    def choices(self, tokens: Tokens) -> Choices:
        prefix, rank, at_line_start = self.root, -1, True
        for index, token in enumerate(tokens):
            if token == self.line_end and at_line_start:
                return () if self.line_end in tokens[index + 1 :] else None
            at_line_start = token == self.line_end
            if prefix is not None:
                prefix = prefix.children[token]
                if at_line_start:
                    rank, prefix = prefix.last_rank, self.root
        if prefix is None:
            return None
        allowed = [token for token, child in prefix.children.items() if child.last_rank > rank]
        return [*allowed, self.line_end] if at_line_start else allowed
