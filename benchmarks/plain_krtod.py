"""The KRTOD paper's computation on stock transformers: a padded row for each turn or fact, and `generate()`.

It is what the tests compare results with, and what the benchmark compares times with.
"""

import math
import random
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch.nn.functional import cross_entropy
from torch.nn.utils.rnn import pad_sequence

from modeling_krtod import Fact, KRTODGenerator, KRTODModel, KRTODProcessor, KRTODRetriever, Latent
from modeling_krtod.answering import select
from modeling_krtod.continuation import Grammar, Tokens
from modeling_krtod.dialog import Dialog, Turn
from modeling_krtod.modeling_generator import Row
from modeling_krtod.modeling_rescorer import Lineup, relations
from modeling_krtod.modeling_retriever import Pair

_IGNORED = -100


def _padded(rows: Sequence[Sequence[int]], value: int, device: torch.device, side: str = "right") -> torch.Tensor:
    return pad_sequence([torch.tensor(row) for row in rows], True, value, side).to(device)


def log_likelihoods(model: KRTODGenerator, rows: Sequence[Row]) -> torch.Tensor:
    """Eq. 5 and 6."""
    ids = _padded([row.prompt + row.target for row in rows], -1, model.device)
    labels = _padded(
        [(_IGNORED,) * (len(row.prompt) - 1) + row.target + (_IGNORED,) for row in rows], _IGNORED, ids.device
    )
    logits = model.backbone(input_ids=ids.clamp(min=0), attention_mask=ids >= 0, use_cache=False).logits
    return -cross_entropy(logits.flatten(0, 1).float(), labels.flatten(), reduction="none").view_as(ids).sum(1)


def _fact_vectors(model: KRTODRetriever, pairs: Sequence[Pair]) -> torch.Tensor:
    """In the packed layout each of a row's three parts sees itself and those before it."""
    device = model.device
    parts = _padded([[0] * len(p.context) + [1] * len(p.entity) + [2] * len(p.attribute) for p in pairs], 3, device)
    ids = _padded([p.context + p.entity + p.attribute for p in pairs], 0, device)
    recency = _padded([(-1,) * len(p.context) + p.recency for p in pairs], -1, device)
    mask = pooled = parts < 3
    if model.config.layout == "packed":
        mask = torch.where(parts[:, None, None, :] <= parts[:, None, :, None], 0.0, -torch.inf)
        pooled = pooled & (parts > 0)
    hidden = model.backbone(attention_mask=mask, **model.embed(ids, recency)).last_hidden_state
    return (hidden * pooled[..., None]).sum(1) / pooled.sum(1, keepdim=True)


def fact_logits(model: KRTODRetriever, pairs: Sequence[Pair]) -> torch.Tensor:
    """Eq. 4."""
    return model.head(_fact_vectors(model, pairs))[:, 0].float()


def generate(
    model: KRTODGenerator, prompts: Sequence[Tokens], grammar: Grammar, max_tokens: int, sample: bool = False
) -> list[Tokens]:
    ids = _padded(prompts, -1, model.device, "left")
    start, lengths = ids.shape[1], {}

    def is_complete(so_far: torch.Tensor, *_: Any, **__: Any) -> torch.Tensor:
        for row, tokens in enumerate(so_far[:, start:].tolist()):
            if row not in lengths and grammar.choices(tuple(tokens)) == ():
                lengths[row] = len(tokens)
        return torch.tensor([row in lengths for row in range(len(prompts))], device=so_far.device)

    def force_cue(so_far: torch.Tensor, scores: torch.Tensor) -> torch.Tensor:
        for row, tokens in enumerate(so_far[:, start:].tolist()):
            for token in grammar.choices(tuple(tokens)) or ():
                scores[row, token] = torch.inf
        return scores

    output = model.backbone.generate(
        input_ids=ids.clamp(min=0),
        attention_mask=(ids >= 0).long(),
        max_new_tokens=max_tokens,
        logits_processor=[force_cue],
        stopping_criteria=[is_complete],
        eos_token_id=[model.backbone.config.vocab_size],  # Out of reach: only the grammar ends a text.
        pad_token_id=0,
        use_cache=True,
        **({"do_sample": True, "top_k": 0} if sample else {"do_sample": False}),
    )
    return [tuple(tokens[: lengths.get(row)]) for row, tokens in enumerate(output[:, start:].tolist())]


@torch.no_grad()
def retrieve(model: KRTODModel, processor: KRTODProcessor, turns: Sequence[Turn], kb: Sequence[Fact]) -> list[Fact]:
    if not kb:
        return []
    vectors = _fact_vectors(model.retriever, processor.retriever_pairs(turns, len(turns) - 1, kb))
    logits = model.retriever.head(vectors)[:, 0].float()
    if best := logits.argsort(descending=True)[: model.retriever.config.rescored_facts].tolist():
        logits[best] = model.retriever.rescorer([Lineup(vectors[best], logits[best], relations([kb[i] for i in best]))])
    ranking = dict(sorted(zip(kb, logits.sigmoid().tolist(), strict=True), key=lambda item: -item[1]))
    return select(processor, ranking, model.retriever.config.threshold)


def respond(model: KRTODModel, processor: KRTODProcessor, turns: Sequence[Turn], kb: Sequence[Fact]) -> str:
    prompt = processor.generator_prompt(processor.contexts(turns)[-1], retrieve(model, processor, turns, kb))
    (tokens,) = generate(model.generator, [prompt], processor.reply_grammar(), processor.max_reply_tokens)
    return processor.parse_reply(tokens)[1]


def log_weights(
    model: KRTODModel, processor: KRTODProcessor, items: Sequence[tuple[Dialog, int, Tokens, Latent]]
) -> list[float]:
    """Eq. 8 for each dialog, turn index, context and latent, without a KB."""
    rows = [(context, latent, dialog["turns"][index]["system"]) for dialog, index, context, latent in items]
    log_p = log_likelihoods(model.generator, [processor.generator_row(*row) for row in rows])
    log_q = log_likelihoods(model.inference_model, [processor.inference_row(*row) for row in rows])
    pairs = [processor.retriever_pairs(dialog["turns"], index, latent.facts) for dialog, index, _, latent in items]
    flat = [pair for group in pairs for pair in group]
    logits = fact_logits(model.retriever, flat) if flat else log_p.new_zeros(0)
    log_p_ret = torch.stack([group.sum() for group in logits.split(list(map(len, pairs)))])
    return list((log_p_ret + log_p - log_q).tolist())


@torch.no_grad()
def sample_latents(
    model: KRTODModel, processor: KRTODProcessor, dialogs: Sequence[Dialog], cache: dict[tuple[str, int], Latent]
) -> None:
    """Eq. 7, with one proposal for every turn."""
    turns = [(d, index, context) for d in dialogs for index, context in enumerate(processor.contexts(d["turns"]))]
    prompts = [
        processor.inference_prompt(context, dialog["turns"][index]["system"]) for dialog, index, context in turns
    ]
    written = generate(
        model.inference_model, prompts, processor.latent_grammar(None), processor.max_latent_tokens, True
    )
    proposed = [
        (*turn, h) for turn, tokens in zip(turns, written, strict=True) if (h := processor.parse_latent(tokens))
    ]
    cached = [(dialog, index, context, cache.get((dialog["id"], index), h)) for dialog, index, context, h in proposed]
    if proposed:
        new, old = log_weights(model, processor, proposed), log_weights(model, processor, cached)
        for (dialog, index, _, latent), log_new, log_old in zip(proposed, new, old, strict=True):
            if random.random() <= math.exp(min(0.0, log_new - log_old)):
                cache[dialog["id"], index] = latent


def backward(
    model: KRTODModel,
    processor: KRTODProcessor,
    dialogs: Sequence[Dialog],
    latent_of: Callable[[Dialog, int], Latent | None],
    turn_count: int,
) -> None:
    """Lines 7 to 11 of Algorithm 1, leaving the gradients of the mean over `turn_count` turns."""
    rows = [
        (context, latent, dialog["turns"][index]["system"])
        for dialog in dialogs
        for index, context in enumerate(processor.contexts(dialog["turns"]))
        if (latent := latent_of(dialog, index))
    ]
    for part, row_of in ((model.generator, processor.generator_row), (model.inference_model, processor.inference_row)):
        if rows:
            (-log_likelihoods(part, [row_of(*row) for row in rows]).sum() / turn_count).backward()
