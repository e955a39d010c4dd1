import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from tiny import make_dialogs, make_model

from benchmarks import plain_krtod as plain
from modeling_krtod import Fact, Latent
from modeling_krtod.continuation import Continuation
from modeling_krtod.decoding import decode
from modeling_krtod.modeling_generator import Row
from modeling_krtod.packing import TokenTree

# Few distinct tokens, so that rows often begin alike.
tokens = st.lists(st.integers(1, 3), min_size=1, max_size=40).map(tuple)
rows = st.lists(st.builds(Row, tokens, tokens, st.none()), min_size=1, max_size=20)


@pytest.fixture(scope="module", params=["gpt2", "llama"])
def pair(backbones, request):
    return make_model(backbones, request.param)


def gradients(module, values):
    module.zero_grad()
    (values * torch.linspace(0.5, 1.5, len(values))).sum().backward()
    return {name: weight.grad.clone() for name, weight in module.named_parameters() if weight.grad is not None}


def assert_same_values_and_gradients(module, packed, expected):
    torch.testing.assert_close(packed, expected, atol=2e-4, rtol=1e-5)
    torch.testing.assert_close(gradients(module, packed), gradients(module, expected), atol=2e-3, rtol=1e-3)


@pytest.mark.parametrize("part", ["generator", "inference"])
def test_log_likelihoods_and_gradients_equal_one_row_a_turn(pair, part):
    model, processor = pair
    dialogs = [dialog["turns"] for dialog in make_dialogs(4)]
    dialogs.append(sum(dialogs, []) * 2)  # It outgrows the window.
    rows = [
        getattr(processor, f"{part}_row")(context, Latent.from_turn(turn), turn["system"])
        for turns in dialogs
        for context, turn in zip(processor.contexts(turns), turns, strict=True)
    ]
    module = model.generator if part == "generator" else model.inference_model
    assert_same_values_and_gradients(module, module(rows).log_likelihoods, plain.log_likelihoods(module, rows))


@given(first=rows, second=rows)
@torch.no_grad()
def test_any_rows_score_the_same_packed_cached_or_alone(pair, first, second):
    generator, tree = pair[0].generator, TokenTree(cache=True)
    expected = plain.log_likelihoods(generator, second)
    generator(first, tree)
    torch.testing.assert_close(generator(second, tree).log_likelihoods, expected)
    torch.testing.assert_close(generator(second).log_likelihoods, expected)
    torch.testing.assert_close(generator(second[-1:]).log_likelihoods, expected[-1:])


@given(rows=rows)
def test_a_shared_beginning_is_stored_once(rows):
    tree = TokenTree()
    for row in rows:
        assert tuple(tree.tokens[node] for node in tree.add(row.prompt)) == row.prompt
    assert len(tree) == len({row.prompt[: end + 1] for row in rows for end in range(len(row.prompt))})


@pytest.mark.parametrize(
    ("encoder", "asked", "layout"),
    [("bert", None, "packed"), ("roberta", None, "packed"), ("distilbert", None, "packed")]
    + [("bert", "pair", "pair"), ("mpnet", None, "pair")],
)
def test_retriever_equals_one_row_a_fact(backbones, encoder, asked, layout):
    model, processor = make_model(backbones, encoder=encoder, retriever_layout=asked)
    pairs = [
        pair
        for dialog in make_dialogs(3)
        for index in range(len(dialog["turns"]))
        for pair in processor.retriever_pairs(
            dialog["turns"], index, [*map(Fact.from_dict, dialog["kb"]), Fact("", "", "")]
        )
    ]
    retriever = model.retriever
    assert retriever.config.layout == layout
    assert_same_values_and_gradients(retriever, retriever(pairs).logits, plain.fact_logits(retriever, pairs))


def test_a_facts_score_depends_on_no_other_fact(pair):
    model, processor = pair
    kb = [Fact(f"plan {number // 3}", "price", str(number)) for number in range(600)]
    pairs = processor.retriever_pairs([{"user": "what does plan 7 cost"}], 0, kb)
    alone = [model.retriever.score([pair])[0] for pair in pairs[::50]]
    assert model.retriever.score(pairs)[::50] == pytest.approx(alone, abs=1e-4)
    assert len(set(alone)) == len(alone)


@pytest.mark.parametrize("count", [1, 3, 30])
def test_greedy_decoding_equals_generate_with_or_without_drafts(pair, count):
    model, processor = pair
    prompts = [context for dialog in make_dialogs(12) for context in processor.contexts(dialog["turns"])][-count:]
    items = [Continuation(prompt, processor.reply_grammar(), 24) for prompt in prompts]
    decode(model.generator, items, TokenTree(cache=True))
    assert [item.tokens for item in items] == plain.generate(model.generator, prompts, processor.reply_grammar(), 24)


def test_a_sample_comes_with_its_log_probability_and_ignores_its_batch(pair):
    model, processor = pair
    (dialog,) = make_dialogs(1)
    grammar = processor.latent_grammar(tuple(map(Fact.from_dict, dialog["kb"])))
    draws = torch.rand(20, 30, generator=torch.Generator().manual_seed(0)).tolist()
    prompt = processor.contexts(dialog["turns"])[-1]
    items = [Continuation(prompt, grammar, 30, numbers) for numbers in draws]
    decode(model.inference_model, items, TokenTree(cache=True))
    for item in items[:4]:
        alone = Continuation(prompt, grammar, 30, item.draws)
        decode(model.inference_model, [alone], TokenTree(cache=True))
        assert alone.tokens == item.tokens
        logits = model.inference_model.backbone(torch.tensor([prompt + item.tokens])).logits[0, len(prompt) - 1 :]
        expected = 0.0
        for step, token in enumerate(item.tokens):
            allowed = grammar.choices(item.tokens[:step]) or slice(None)
            expected += (logits[step, token] - logits[step, allowed].logsumexp(0)).item()
        assert item.log_prob == pytest.approx(expected, abs=1e-3)
