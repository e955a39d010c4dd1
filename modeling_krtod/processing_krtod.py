"""How dialogs, facts and acts become the token sequences of the paper's Figure 2, and back.

For the language models every piece is a line. Line breaks in users' text become spaces, so that no text can pass for
structure:

    User: how much is plus twenty          context
    Data: Plus 20 | price | 20 euros       facts, sorted, ended by an empty line
    (empty line)
     inform                                acts
    Agent: It is 20 euros a month.         response

The inference model reads the response first, and then writes the facts and acts.
"""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from transformers import PreTrainedTokenizerBase, ProcessorMixin

from .continuation import Tokens
from .dialog import Turn
from .grammars import LatentGrammar, ReplyGrammar
from .knowledge import Fact
from .modeling_generator import Row
from .modeling_retriever import RECENCY_LEVELS, Pair

__all__ = ["KRTODProcessor", "Latent"]

_SEPARATOR = " | "
_MOST_ACT_TOKENS = 64


class Latent(NamedTuple):
    """The paper's h: the facts that a turn needs, and its system acts."""

    facts: tuple[Fact, ...] = ()
    acts: tuple[str, ...] = ()

    @classmethod
    def from_turn(cls, turn: Turn) -> "Latent":
        return cls(tuple(map(Fact.from_dict, turn["facts"])), tuple(turn.get("acts") or ()))

    def to_turn(self) -> Turn:
        return {"facts": [fact.to_dict() for fact in self.facts], "acts": list(self.acts)}


@lru_cache(maxsize=2**16)
def _tokenize(tokenizer: PreTrainedTokenizerBase, text: str) -> Tokens:
    return tuple(tokenizer.encode(text, add_special_tokens=False, split_special_tokens=True, verbose=False))


def _field(text: str) -> str:
    return text.replace("|", "¦")


class KRTODProcessor(ProcessorMixin):
    """
    Args:
        tokenizer: That of the generator and the inference model.
        retriever_tokenizer: That of the retriever.
        max_context_tokens: Past this, the language models lose a dialog's oldest turns.
        max_latent_tokens: The room for a turn's facts and acts.
        max_response_tokens: The room for a response.
        max_retriever_tokens: How much of the latest context the retriever reads, and how much of a fact.
    """

    _auto_class = "AutoProcessor"

    def __init__(
        self,
        tokenizer: PreTrainedTokenizerBase,
        retriever_tokenizer: PreTrainedTokenizerBase,
        max_context_tokens: int = 512,
        max_latent_tokens: int = 256,
        max_response_tokens: int = 128,
        max_retriever_tokens: int = 128,
        **kwargs: Any,
    ) -> None:
        super().__init__(tokenizer, retriever_tokenizer, **kwargs)
        self.max_context_tokens = max_context_tokens
        self.max_latent_tokens = max_latent_tokens
        self.max_response_tokens = max_response_tokens
        self.max_retriever_tokens = max_retriever_tokens

    @property
    def line_end(self) -> int:
        return _tokenize(self.tokenizer, "\n")[-1]

    @property
    def max_act_tokens(self) -> int:
        return min(self.max_latent_tokens // 4, _MOST_ACT_TOKENS)

    @property
    def max_reply_tokens(self) -> int:
        return self.max_act_tokens + len(self._cue("Agent")) + self.max_response_tokens

    def _text(self, text: str) -> Tokens:
        words = text.split()
        return _tokenize(self.tokenizer, " " + " ".join(words)) if words else ()

    def _line(self, text: str, limit: int) -> Tokens:
        return (*self._text(text)[: limit - 1], self.line_end)

    def _cue(self, name: str) -> Tokens:
        return _tokenize(self.tokenizer, f"{name}:")

    def _decode(self, tokens: Tokens) -> list[str]:
        """The text of each line. The last is what follows the last line end."""
        lines: list[list[int]] = [[]]
        for token in tokens:
            lines.append([]) if token == self.line_end else lines[-1].append(token)
        options = {"skip_special_tokens": True, "clean_up_tokenization_spaces": False}
        return [" ".join(self.tokenizer.decode(line, **options).split()) for line in lines]

    def contexts(self, turns: Sequence[Turn]) -> list[Tokens]:
        """c_t and u_t of each turn, made of nothing later than u_t.

        A context that outgrows its room drops its oldest turns down to half of it, so that the turns after it share a
        trunk again. An utterance that is too long by itself keeps its end.
        """
        room = self.max_context_tokens - len(self._cue("User")) - 1
        contexts: list[Tokens] = []
        history: list[Tokens] = []
        for turn in turns:
            user = (*self._cue("User"), *self._text(turn["user"])[-room:], self.line_end)
            if sum(map(len, history)) + len(user) > self.max_context_tokens:
                while history and sum(map(len, history)) + len(user) > self.max_context_tokens // 2:
                    del history[0]
            contexts.append(sum(history, ()) + user)
            history.append(user + self._agent_line(turn.get("system") or ""))
        return contexts

    def _agent_line(self, response: str) -> Tokens:
        return self._cue("Agent") + self._line(response, self.max_response_tokens)

    def fact_line(self, fact: Fact) -> Tokens:
        text = _SEPARATOR.join([_field(fact.entity), _field(fact.slot), fact.value])
        return self._line(text, self.max_latent_tokens - self.max_act_tokens - 1)

    def fitting(self, facts: Iterable[Fact]) -> list[Fact]:
        """The first of `facts`, as many as there is room for."""
        room = self.max_latent_tokens - self.max_act_tokens - 1
        return [fact for fact in dict.fromkeys(facts) if (room := room - len(self.fact_line(fact))) >= 0]

    def _fact_lines(self, facts: Iterable[Fact]) -> Tokens:
        return (*(token for fact in sorted(self.fitting(facts)) for token in self.fact_line(fact)), self.line_end)

    def _act_line(self, acts: Iterable[str]) -> Tokens:
        return self._line(_SEPARATOR.join(map(_field, acts)), self.max_act_tokens)

    def generator_prompt(self, context: Tokens, facts: Iterable[Fact]) -> Tokens:
        return context + self._cue("Data") + self._fact_lines(facts)

    def generator_row(self, context: Tokens, latent: Latent, response: str) -> Row:
        """Figure 2b: acts and response, given the context and the facts."""
        target = self._act_line(latent.acts) + self._agent_line(response)
        return Row(self.generator_prompt(context, latent.facts), target)

    def inference_prompt(self, context: Tokens, response: str) -> Tokens:
        return context + self._agent_line(response) + self._cue("Data")

    def latent_tokens(self, latent: Latent) -> Tokens:
        """The one way in which a latent is written."""
        return self._fact_lines(latent.facts) + self._act_line(latent.acts)

    def inference_row(self, context: Tokens, latent: Latent, response: str) -> Row:
        """Figure 2c: facts and acts, given the context and the response."""
        return Row(self.inference_prompt(context, response), self.latent_tokens(latent))

    def prior_row(self, context: Tokens, facts: Iterable[Fact]) -> Row:
        """Facts, given the context alone. The inference model learns this too, to stand in for an unknown KB."""
        return Row(context + self._cue("Data"), self._fact_lines(facts))

    def reply_grammar(self) -> ReplyGrammar:
        return ReplyGrammar(self.line_end, self._cue("Agent"))

    @lru_cache(maxsize=16)  # noqa: B019 (a shared catalogue's grammar is worth keeping)
    def latent_grammar(self, kb: tuple[Fact, ...] | None) -> LatentGrammar:
        return LatentGrammar(self.line_end, None if kb is None else {self.fact_line(fact): fact for fact in sorted(kb)})

    def parse_reply(self, tokens: Tokens) -> tuple[list[str], str]:
        """The acts and the response that the generator wrote."""
        acts, response, *_ = *self._decode(tokens), ""
        return [act.strip() for act in acts.split("|") if act.strip()], response[len("Agent:") :].strip()

    def parse_latent(self, tokens: Tokens, kb: dict[Tokens, Fact] | None = None) -> Latent | None:
        """The latent that `latent_tokens` writes as `tokens`, if there is one. `kb` maps fact lines to facts."""
        lines = self._decode(tokens)
        if len(lines) < 3:
            return None
        if kb is None:
            fields = [[field.strip() for field in line.split("|", 2)] for line in lines[:-3]]
            facts = [Fact(*parts) for parts in fields if len(parts) == 3]
        else:
            ends = [index + 1 for index, token in enumerate(tokens) if token == self.line_end][:-2]
            written = (tokens[start:end] for start, end in zip([0, *ends], ends, strict=False))
            facts = [kb[line] for line in written if line in kb]
        latent = Latent(tuple(facts), tuple(act.strip() for act in lines[-2].split("|") if act.strip()))
        return latent if self.latent_tokens(latent) == tokens else None

    def retriever_pairs(self, turns: Sequence[Turn], index: int, facts: Iterable[Fact]) -> list[Pair]:
        """Figure 2a: each fact in the context of turn `index`. The newest utterance comes first."""
        tokenizer, limit = self.retriever_tokenizer, self.max_retriever_tokens
        end = (tokenizer.sep_token_id,)
        context: Tokens = (tokenizer.cls_token_id,)
        last_said: dict[int, int] = {}
        for age in range(2 * index + 1):
            text = turns[index - (age + 1) // 2].get("system" if age % 2 else "user") or ""
            tokens = _tokenize(tokenizer, text)[-(limit - 2) :]
            last_said = dict.fromkeys(tokens, min(age + 1, RECENCY_LEVELS - 1)) | last_said
            context = context + tokens + end
            if len(context) >= limit:
                context = context[: limit - 1] + end
                break
        pairs = []
        for fact in facts:
            entity = _tokenize(tokenizer, fact.entity)[: limit // 2]
            attribute = (*_tokenize(tokenizer, f"{fact.slot.replace('_', ' ')} {fact.value}")[: limit // 2 - 1], *end)
            recency = tuple(last_said.get(token, 0) for token in entity + attribute)
            pairs.append(Pair(context, entity, attribute, recency))
        return pairs
