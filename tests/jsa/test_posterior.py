"""On a latent space small enough to enumerate, the sampler's long-run frequencies are the posterior of Eq. 2."""

import itertools
import random
from collections import Counter

import pytest
import torch
from tiny import save_backbone, word_piece_tokenizer
from tokenizers import Tokenizer, models
from transformers import TokenizersBackend

from benchmarks import plain_krtod as plain
from modeling_krtod import Fact, KRTODGenerator, KRTODModel, KRTODProcessor, KRTODRetriever, Latent
from modeling_krtod.training import MISSampler, UnlabelledTurn, sampler

FACTS = (Fact("basic", "price", "9"), Fact("plus", "price", "20"))
TURNS = [{"user": "hi", "system": "hi"}]
# Each line is one token, so these are all the lines that there are. Any of them is also a line of acts.
LINES = [" basic | price | 9", " plus | price | 20", " hi"]
ACTS = [(), *(tuple(line.strip().split(" | ")) for line in LINES)]
TOLERANCE = 0.05


def latents(kb):
    return [Latent(facts, acts) for size in range(3) for facts in itertools.combinations(kb, size) for acts in ACTS]


@pytest.fixture(scope="module")
def world(backbones, tmp_path_factory):
    vocabulary = {token: index for index, token in enumerate(["?", "\n", *LINES])}
    tokenizer = TokenizersBackend(tokenizer_object=Tokenizer(models.WordLevel(vocabulary, "?")), unk_token="?")
    processor = KRTODProcessor(tokenizer, word_piece_tokenizer(), max_latent_tokens=8)
    generator = KRTODGenerator.from_backbone(save_backbone(tmp_path_factory.mktemp("lm"), "gpt2", tokenizer))
    model = KRTODModel.from_parts(KRTODRetriever.from_backbone(backbones["bert"]), generator).eval()
    # q learns to spread over all latents, and still writes some sequences that are none.
    rows = [processor.inference_row(processor.contexts(TURNS)[0], latent, "hi") for latent in latents(FACTS)]
    optimizer = torch.optim.Adam(model.inference_model.parameters(), 3e-3)
    for _ in range(15):
        optimizer.zero_grad()
        (-model.inference_model(rows).log_likelihoods.mean()).backward()
        optimizer.step()
    with torch.no_grad():
        model.retriever.head.weight.normal_(std=0.3)
        logits = plain.fact_logits(model.retriever, processor.retriever_pairs(TURNS, 0, FACTS))
        model.retriever.head.bias += 0.7 - logits.mean()
    return model, processor


@torch.no_grad()
def posterior(model, processor, kb, with_prior):
    """p(h | c, u, r) by Eq. 2, with Eq. 4 over the whole KB."""
    selected = plain.fact_logits(model.retriever, processor.retriever_pairs(TURNS, 0, kb)).sigmoid()
    joint = {}
    for latent in latents(kb):
        p_ret = torch.where(torch.tensor([fact in latent.facts for fact in kb]), selected, 1 - selected).prod()
        row = processor.generator_row(processor.contexts(TURNS)[0], latent, "hi")
        joint[latent] = (p_ret * plain.log_likelihoods(model.generator, [row]).exp()).item()
        if with_prior:
            row = processor.prior_row(processor.contexts(TURNS)[0], latent.facts)
            joint[latent] *= plain.log_likelihoods(model.inference_model, [row]).exp().item()
    return {latent: value / sum(joint.values()) for latent, value in joint.items()}


@torch.no_grad()
def distance(world, draw, kb, steps=40, chains=150):
    """The total variation distance between the chains' frequencies and the posterior."""
    model, processor = world
    context, counts, malformed = processor.contexts(TURNS)[0], Counter(), 0
    turns = [UnlabelledTurn(TURNS, 0, context, kb, None, random.Random(chain)) for chain in range(chains)]
    for step in range(steps):
        draws = draw(model, processor, turns)
        turns = [turn._replace(cached=each.latent) for turn, each in zip(turns, draws, strict=True)]
        counts.update(each.latent for each in draws if step >= steps // 4)
        malformed += sum(each.malformed for each in draws)
    exact = posterior(model, processor, kb or FACTS, model.config.fact_prior and kb is None)
    return sum(abs(counts[h] / counts.total() - exact.get(h, 0)) for h in {*exact, *counts}) / 2, malformed


@pytest.mark.parametrize("kb", [None, FACTS, FACTS[1:]], ids=["no KB", "KB", "part of the KB"])
@pytest.mark.parametrize(("num_proposals", "steps"), [(1, 160), (4, 40)])
def test_frequencies_match_the_posterior(world, kb, num_proposals, steps):
    gap, malformed = distance(world, MISSampler(num_proposals), kb, steps)
    assert gap < TOLERANCE
    assert malformed > 0


@pytest.mark.parametrize("kb", [None, FACTS], ids=["no KB", "KB"])
def test_the_prior_on_facts_counts_only_where_the_kb_is_unknown(world, monkeypatch, kb):
    with_prior, without = (posterior(*world, FACTS, switch) for switch in (True, False))
    assert sum(abs(with_prior[latent] - without[latent]) for latent in without) / 2 > 2 * TOLERANCE
    monkeypatch.setattr(world[0].config, "fact_prior", True)
    assert distance(world, MISSampler(4), kb)[0] < TOLERANCE


def test_greedy_proposals_miss_the_posterior(world, monkeypatch):
    greedy = sampler._Proposer.continuation
    monkeypatch.setattr(sampler._Proposer, "continuation", lambda self, rng=None: greedy(self))
    assert distance(world, MISSampler(), None, 12)[0] > 4 * TOLERANCE


def test_summing_log_probabilities_instead_of_logits_misses_the_posterior(world, monkeypatch):
    logits = sampler.fact_logits

    def log_probabilities(*arguments):
        return [
            {fact: torch.tensor(z).sigmoid().log().item() for fact, z in each.items()} for each in logits(*arguments)
        ]

    monkeypatch.setattr(sampler, "fact_logits", log_probabilities)
    assert distance(world, MISSampler(), None, 24)[0] > 2 * TOLERANCE


def test_accepting_every_proposal_misses_the_posterior(world):
    class AcceptsAll(MISSampler):
        def accept(self, chain, log_w, rng):
            return super().accept(chain, dict.fromkeys(log_w, 0.0), rng)

    assert distance(world, AcceptsAll(), None, 12)[0] > 2 * TOLERANCE
