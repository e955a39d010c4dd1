"""Ways to fill in the latents of unlabelled turns: Metropolis independence sampling, and pseudo-labelling."""

import math
import random
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol, Self

from ..answering import Query, fact_logits, known_facts
from ..continuation import Continuation, Tokens
from ..decoding import decode
from ..dialog import Dialog, Turn
from ..grammars import LatentGrammar
from ..grounding import said_before, stated_values
from ..knowledge import Fact
from ..modeling_generator import Row
from ..modeling_krtod import KRTODModel
from ..packing import TokenTree
from ..processing_krtod import KRTODProcessor, Latent
from ..shortlist import shortlist

__all__ = ["Draw", "MISSampler", "PseudoLabelSampler", "Sampler", "UnlabelledTurn"]


class UnlabelledTurn(NamedTuple):
    turns: Sequence[Turn]
    turn: int
    context: Tokens
    kb: tuple[Fact, ...] | None
    cached: Latent | None
    rng: random.Random
    """This turn's own stream, so that its draws do not depend on the batch or the process."""

    @classmethod
    def of(cls, dialog: Dialog, index: int, context: Tokens, cached: Latent | None, rng: random.Random) -> Self:
        kb = known_facts(dialog, index)
        shortlisted = None if kb is None else tuple(shortlist(kb, dialog["turns"][: index + 1], with_response=True))
        return cls(dialog["turns"], index, context, shortlisted, cached, rng)

    @property
    def response(self) -> str:
        return str(self.turns[self.turn]["system"])

    def is_grounded_in(self, latent: Latent) -> bool:
        """Whether a bot with these facts may give the response. If not, training on it would teach inventing values."""
        said = said_before(self.turns[: self.turn + 1])
        return all(value.is_supported for value in stated_values(self.response, latent.facts, said, ()))


class Draw(NamedTuple):
    """The latent to train on, if there is one, and what became of the proposals."""

    latent: Latent | None
    proposed: int = 0
    accepted: int = 0
    malformed: int = 0


class Sampler(Protocol):
    """Called with the model in eval mode and gradients off."""

    def __call__(self, model: KRTODModel, processor: KRTODProcessor, turns: Sequence[UnlabelledTurn]) -> list[Draw]: ...


class _Proposer:
    """Eq. 6 at one turn. Where the KB is known, q writes only its facts, and is renormalised over them."""

    def __init__(self, processor: KRTODProcessor, turn: UnlabelledTurn) -> None:
        self.processor = processor
        self.prompt = processor.inference_prompt(turn.context, turn.response)
        self.grammar: LatentGrammar = processor.latent_grammar(turn.kb)

    def continuation(self, rng: random.Random | None = None) -> Continuation:
        """A true sample from q, or without `rng` its greedy guess."""
        room = self.processor.max_latent_tokens
        return Continuation(self.prompt, self.grammar, room, [rng.random() for _ in range(room)] if rng else None)

    def parse(self, continuation: Continuation) -> Latent | None:
        return self.processor.parse_latent(continuation.tokens, self.grammar.facts)

    def row(self, latent: Latent) -> Row:
        tokens = self.processor.latent_tokens(latent)
        return Row(self.prompt, tokens, [self.grammar.choices(tokens[:step]) for step in range(len(tokens))])


def _without_ungrounded(chain: list[Latent | None], turn: UnlabelledTurn) -> list[Latent | None]:
    """Where the KB is unknown, a new latent that does not support the response has weight 0."""
    new = set(filter(None, chain)) - {turn.cached} if turn.kb is None else ()
    rejected = {latent for latent in new if not turn.is_grounded_in(latent)}
    return [None if latent in rejected else latent for latent in chain]


class PseudoLabelSampler:
    """Trains on the inference model's greedy guess: the paper's baseline."""

    def __call__(self, model: KRTODModel, processor: KRTODProcessor, turns: Sequence[UnlabelledTurn]) -> list[Draw]:
        proposers = [_Proposer(processor, turn) for turn in turns]
        guesses = [proposer.continuation() for proposer in proposers]
        decode(model.inference_model, guesses, TokenTree(cache=True))
        latents = map(_Proposer.parse, proposers, guesses)
        return [Draw(latent, 1, latent is not None, latent is None) for latent in latents]


@dataclass
class MISSampler:
    """The turn-level sampler of Algorithm 1, for all turns at once.

    A latent has one spelling, and any other sequence (malformed, repeated, out of order, unfinished) has weight 0. The
    chain's stationary distribution is therefore the posterior of Eq. 2 over sets of facts. A new chain starts from the
    inference model's greedy guess.
    """

    num_proposals: int = 1

    def __call__(self, model: KRTODModel, processor: KRTODProcessor, turns: Sequence[UnlabelledTurn]) -> list[Draw]:
        tree = TokenTree(cache=True)
        chains, log_qs = self.propose(model, processor, turns, tree)
        if model.config.fact_prior:
            chains = list(map(_without_ungrounded, chains, turns))
            log_qs = [{h: log_q[h] for h in log_q if h in chain} for chain, log_q in zip(chains, log_qs, strict=True)]
        weights = self.log_weights(model, processor, turns, log_qs, tree)
        return list(map(self.accept, chains, weights, (turn.rng for turn in turns)))

    def propose(
        self, model: KRTODModel, processor: KRTODProcessor, turns: Sequence[UnlabelledTurn], tree: TokenTree
    ) -> tuple[list[list[Latent | None]], list[dict[Latent, float]]]:
        """For each turn, the chain's state followed by the proposals, and log q of each distinct one.

        `tree` keeps what the inference model encodes.
        """
        proposers = [_Proposer(processor, turn) for turn in turns]
        written = [
            [proposer.continuation()] * (turn.cached is None)
            + [proposer.continuation(turn.rng) for _ in range(self.num_proposals)]
            for proposer, turn in zip(proposers, turns, strict=True)
        ]
        decode(model.inference_model, [item for items in written for item in items], tree)
        chains, log_qs, stale = [], [], []
        for proposer, turn, items in zip(proposers, turns, written, strict=True):
            latents = [proposer.parse(item) for item in items]
            log_q = {latent: item.log_prob for latent, item in zip(latents, items, strict=True) if latent is not None}
            if turn.cached is not None and log_q and turn.cached not in log_q:
                stale.append((log_q, turn.cached, proposer.row(turn.cached)))
            chains.append(latents if turn.cached is None else [turn.cached, *latents])
            log_qs.append(log_q)
        if stale:
            scores = model.inference_model([row for _, _, row in stale], tree).log_likelihoods.tolist()
            for (log_q, cached, _), score in zip(stale, scores, strict=True):
                log_q[cached] = score
        return chains, log_qs

    def log_weights(
        self,
        model: KRTODModel,
        processor: KRTODProcessor,
        turns: Sequence[UnlabelledTurn],
        log_qs: Sequence[dict[Latent, float]],
        tree: TokenTree,
    ) -> list[dict[Latent, float]]:
        """Eq. 8: log w(h) = log p_ret + log p_gen - log q (and `log_priors`), up to a constant for each turn.

        In Eq. 4 the facts that all of a turn's latents hold, or that none holds, add the same to each. What is left is
        the sum of the logits of a latent's other facts, which needs no KB.
        """
        # Where all agree, Eq. 7's ratio is 1 whatever the weight.
        log_qs = [log_q if len(log_q) > 1 else {} for log_q in log_qs]
        queries, rows = [], []
        for turn, log_q in zip(turns, log_qs, strict=True):
            held = sorted({fact for latent in log_q for fact in latent.facts})
            disputed = [fact for fact in held if not all(fact in latent.facts for latent in log_q)]
            queries.append(Query(turn.turns, turn.turn, disputed))
            rows += [processor.generator_row(turn.context, latent, turn.response) for latent in log_q]
        log_p_gen = iter(model.generator(rows).log_likelihoods.tolist() if rows else [])
        log_rho = self.log_priors(model, processor, turns, log_qs, tree)
        return [
            {h: sum(logits.get(f, 0.0) for f in h.facts) + next(log_rho) + next(log_p_gen) - log_q[h] for h in log_q}
            for logits, log_q in zip(fact_logits(model.retriever, processor, queries), log_qs, strict=True)
        ]

    def log_priors(
        self,
        model: KRTODModel,
        processor: KRTODProcessor,
        turns: Sequence[UnlabelledTurn],
        latents: Sequence[Iterable[Latent]],
        tree: TokenTree,
    ) -> Iterator[float]:
        """log rho of each latent in turn: how likely an unknown KB is to hold its facts. The paper has 0.

        Without it, any text is a fact, and Eq. 8's 1 / q favours the longest and least likely ones without bound.
        """
        rows = [
            processor.prior_row(turn.context, latent.facts) if model.config.fact_prior and turn.kb is None else None
            for turn, weighed in zip(turns, latents, strict=True)
            for latent in weighed
        ]
        scored = list(filter(None, rows))
        values = iter(model.inference_model(scored, tree).log_likelihoods.tolist() if scored else [])
        return (next(values) if row else 0.0 for row in rows)

    def accept(self, chain: Sequence[Latent | None], log_w: dict[Latent, float], rng: random.Random) -> Draw:
        """Eq. 7, for each proposal in turn."""
        state, *proposals = chain
        accepted = 0
        for proposal in proposals:
            eta = rng.random()
            if proposal is None:
                continue
            if state is None or state == proposal or eta <= math.exp(min(0.0, log_w[proposal] - log_w[state])):
                state, accepted = proposal, accepted + 1
        return Draw(state, len(proposals), accepted, proposals.count(None))
