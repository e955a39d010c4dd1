import copy

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from tiny import make_model

from benchmarks import plain_krtod as plain
from modeling_krtod.continuation import choose
from modeling_krtod.modeling_generator import Row

ROWS = [Row((1, 2, 3), (4, 5)), Row((1, 2), (7, 8, 9))]


def fused_step(model):
    plain.log_likelihoods(model, ROWS).sum().backward()
    torch.optim.AdamW(model.parameters(), lr=0.05, fused=True).step()


CHANGES = {
    "a fused optimizer": fused_step,
    "one value": lambda model: model.backbone.transformer.h[0].mlp.c_fc.weight.detach()[1, 1].add_(50),
    "data": lambda model: model.backbone.lm_head.weight.data.mul_(2),
    "loading": lambda model: model.load_state_dict({name: -value for name, value in model.state_dict().items()}),
}


@pytest.mark.parametrize("change", CHANGES)
def test_copies_follow_the_weights(backbones, change):
    model = make_model(backbones)[0].generator
    score = torch.no_grad()(lambda model: model(ROWS).log_likelihoods)
    before, twin = score(model), copy.deepcopy(model)
    CHANGES[change](model)
    assert not torch.allclose(score(model), before)
    torch.testing.assert_close(score(model), plain.log_likelihoods(model, ROWS))
    torch.testing.assert_close(score(twin), before)


@pytest.mark.parametrize("language_model", ["gpt2", "llama"])
def test_bfloat16_gives_the_plain_values_and_gradients_up_to_rounding(backbones, language_model):
    model = make_model(backbones, language_model)[0].generator
    model.backbone.lm_head.requires_grad_(False)
    weights = [weight for weight in model.parameters() if weight.requires_grad]
    with torch.autocast("cpu", torch.bfloat16):
        with torch.no_grad():
            prepared = model(ROWS).log_likelihoods
        packed = model(ROWS).log_likelihoods
    expected = plain.log_likelihoods(model, ROWS)
    torch.testing.assert_close((prepared, packed), (expected, expected), rtol=0.01, atol=0)
    ours, theirs = (torch.cat([g.flatten() for g in torch.autograd.grad(v.sum(), weights)]) for v in (packed, expected))
    assert torch.cosine_similarity(ours, theirs, 0) > 0.999


@given(size=st.integers(1, 900), seed=st.integers(0, 99), draw=st.floats(0, 1, exclude_max=True))
def test_a_draw_picks_the_token_at_its_quantile_and_never_a_barred_one(size, seed, draw):
    logits = torch.randn(size, generator=torch.Generator().manual_seed(seed))
    log_probs = logits.masked_fill(logits < logits.median(), -torch.inf).log_softmax(0)
    ((token, log_prob),) = choose(log_probs[None], [0], [draw])
    assert log_prob == log_probs[token] > -torch.inf
    assert log_probs[:token].exp().sum() - 1e-5 <= 1 - draw <= log_probs[: token + 1].exp().sum() + 1e-5
