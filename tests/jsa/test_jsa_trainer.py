import copy
import random

import pytest
import torch
from datasets import Dataset
from tiny import make_dialogs, make_model
from transformers import TrainingArguments

from benchmarks import plain_krtod as plain
from modeling_krtod import Fact, KRTODModel, KRTODProcessor, Latent
from modeling_krtod.answering import Query
from modeling_krtod.packing import TokenTree
from modeling_krtod.training import Draw, JSAArguments, JSATrainer, MISSampler, RetrieverTrainer, UnlabelledTurn
from modeling_krtod.training.retriever_trainer import best_threshold, retrieval_turns, sample_facts
from modeling_krtod.training.weights import merge_lora

ONE_PLAIN_STEP = {"optim": "sgd", "learning_rate": 0.01, "max_grad_norm": 0, "warmup_steps": 0, "max_steps": 1}


def arguments(folder, **settings):
    defaults = {"use_cpu": True, "bf16": False, "disable_tqdm": True, "retrieved_share": 0, "freeze_embeddings": False}
    return JSAArguments(output_dir=str(folder), **(defaults | ONE_PLAIN_STEP | settings))


def train(pair, dialogs, args, trainer_class=JSATrainer, **options):
    model, processor = copy.deepcopy(pair[0]), pair[1]
    trainer = trainer_class(model, args, train_dataset=dialogs, processing_class=processor, **options)
    trainer.before = copy.deepcopy(model.state_dict())
    trainer.train()
    return trainer


def moved(trainer):
    return {name for name, weight in trainer.model.state_dict().items() if not weight.equal(trainer.before[name])}


@pytest.fixture(scope="module")
def trained(finished_run):
    return KRTODModel.from_pretrained(finished_run / "model"), KRTODProcessor.from_pretrained(finished_run / "model")


@pytest.mark.parametrize(("batch", "accumulation"), [(4, 1), (1, 4), (2, 2)])
def test_a_step_is_algorithm_1_however_it_is_divided(trained, tmp_path, batch, accumulation):
    dialogs = make_dialogs(2, 5) + make_dialogs(2, 1, labelled=False)
    trainer = train(
        trained,
        dialogs,
        arguments(tmp_path, per_device_train_batch_size=batch, gradient_accumulation_steps=accumulation),
    )
    assert len(trainer.latent_cache.latents) >= 3

    def latent_of(dialog, index):
        turn = dialog["turns"][index]
        return Latent.from_turn(turn) if "facts" in turn else trainer.latent_cache.get((dialog["id"], index))

    expected = copy.deepcopy(trained[0])
    processor, turn_count = trained[1], sum(len(dialog["turns"]) for dialog in dialogs)
    plain.backward(expected, processor, dialogs, latent_of, turn_count)
    prior_rows = [
        processor.prior_row(context, latent.facts)
        for dialog in dialogs
        for index, context in enumerate(processor.contexts(dialog["turns"]))
        if "facts" in dialog["turns"][index] and (latent := latent_of(dialog, index))
    ]
    (-plain.log_likelihoods(expected.inference_model, prior_rows).sum() / turn_count).backward()
    torch.optim.SGD(expected.parameters(), 0.01).step()
    torch.testing.assert_close(trainer.model.state_dict(), expected.state_dict(), atol=1e-5, rtol=1e-4)
    assert moved(trainer) == {name for name in trainer.before if not name.startswith("retriever.")}


@pytest.mark.parametrize("fact_prior", [False, True])
def test_the_weights_of_eq_8_equal_the_plain_ones(trained, monkeypatch, fact_prior):
    model, processor = trained
    monkeypatch.setattr(model.config, "fact_prior", fact_prior)
    (dialog,) = make_dialogs(1, 7, labelled=False)
    last = len(dialog["turns"]) - 1
    context, cached = processor.contexts(dialog["turns"])[last], Latent((Fact("Max", "data", "7"),), ("inform",))
    turns = [UnlabelledTurn(dialog["turns"], last, context, None, cached, random.Random(0))]
    with torch.no_grad():
        _, log_qs = MISSampler(8).propose(model, processor, turns, tree := TokenTree(cache=True))
        (weights,) = MISSampler(8).log_weights(model, processor, turns, log_qs, tree)
        log_rho = plain.log_likelihoods(model.inference_model, [processor.prior_row(context, h.facts) for h in weights])
        expected = plain.log_weights(model, processor, [(dialog, last, context, latent) for latent in weights])
    assert cached in weights
    differences = torch.tensor(list(weights.values())) - torch.tensor(expected) - fact_prior * log_rho
    assert len(differences) > 1
    assert differences.max() - differences.min() < 1e-3


@pytest.mark.parametrize(("fact_prior", "kb", "is_kept"), [(True, None, False), (True, (), True), (False, None, True)])
def test_without_a_kb_a_latent_must_support_the_responses_figures(trained, monkeypatch, fact_prior, kb, is_kept):
    model, processor = trained
    monkeypatch.setattr(model.config, "fact_prior", fact_prior)
    turns = [{"user": "what does Plus cost", "system": "That would be 99."}]
    turn = UnlabelledTurn(turns, 0, processor.contexts(turns)[0], kb, None, random.Random(0))
    with torch.no_grad():
        (draw,) = MISSampler(4)(model, processor, [turn])
    assert (draw.latent is not None) == is_kept
    assert turn.is_grounded_in(Latent((Fact("Plus", "price", "99"),)))


def test_the_sampler_can_be_replaced_and_sees_the_cache_with_dropout_off(trained, tmp_path):
    seen, latent = [], Latent((), ("greet",))

    def sampler(model, processor, turns):
        seen.append((model.training, torch.is_grad_enabled(), {turn.cached for turn in turns}))
        return [Draw(latent, proposed=4, accepted=1) for _ in turns]

    trainer = train(
        trained, make_dialogs(2, labelled=False), arguments(tmp_path, max_steps=2, dropout=0.1), sampler=sampler
    )
    assert seen == [(False, False, {None}), (False, False, {latent})]
    logged = trainer.state.log_history[0]
    assert logged["acceptance_rate"] == 0.25
    assert logged["loss"] == pytest.approx(logged["generator_loss"] + logged["inference_loss"], rel=1e-3)


@pytest.mark.parametrize("method", ["jsa", "pseudo_label"])
def test_with_a_kb_only_its_facts_are_proposed(trained, tmp_path, method):
    kb = [{"entity": "Plus", "slot": "price", "value": "never | seen"}]
    dialogs = [dialog | {"kb": kb} for dialog in make_dialogs(4, labelled=False)]
    latents = train(trained, dialogs, arguments(tmp_path, method=method)).latent_cache.latents
    assert {fact for latent in latents.values() for fact in latent.facts} == {Fact.from_dict(kb[0])}


def test_labelled_only_training_ignores_unlabelled_turns(trained, tmp_path):
    assert not moved(train(trained, make_dialogs(2, labelled=False), arguments(tmp_path, method="labelled_only")))


def test_the_generator_is_also_shown_retrieved_facts(trained, tmp_path):
    model = copy.deepcopy(trained[0])
    model.retriever.config.threshold, rows = 0.0, []
    model.generator.register_forward_pre_hook(lambda module, inputs: rows.extend(inputs[0]))
    (dialog,) = make_dialogs(1)
    train((model, trained[1]), [dialog], arguments(tmp_path, retrieved_share=1))
    prompts = [trained[1].tokenizer.decode(row.prompt).partition("Data:")[2] for row in rows]
    assert [prompt.count(" | ") for prompt in prompts] == [2 * len(dialog["kb"])] * len(dialog["turns"])


@pytest.mark.parametrize(("scores", "best"), [([1, 1, 1], 3), ([2, 2, 1], 2), ([2, 1, 1], 1)])
def test_of_equally_good_checkpoints_the_latest_is_kept(trained, tmp_path, scores, best):
    class Scripted(JSATrainer):
        def validate(self, dataset):
            return {"bleu": scores[self.state.global_step - 1]}

    args = arguments(tmp_path, max_steps=3, eval_steps=1, metric_for_best_model="bleu")
    trainer = train(trained, make_dialogs(2), args, Scripted, eval_dataset=make_dialogs(1))
    assert trainer.best_checkpoint().name == f"checkpoint-{best}"


def test_a_non_finite_loss_stops_the_run_and_names_the_dialogs(trained, tmp_path):
    model = copy.deepcopy(trained[0])
    model.generator.backbone.transformer.ln_f.bias.data[0] = torch.nan
    with pytest.raises(FloatingPointError, match="dialogs 0-0"):
        train((model, trained[1]), make_dialogs(1), arguments(tmp_path))


@pytest.mark.parametrize("language_model", ["gpt2", "llama"])
def test_both_adapters_move_the_shared_weights_do_not_and_merging_changes_nothing(backbones, tmp_path, language_model):
    model, processor = make_model(backbones, language_model)
    pair = KRTODModel.from_parts(model.retriever, model.generator), processor
    runs = []
    for checkpointing in (False, True):
        torch.manual_seed(0)
        args = arguments(
            tmp_path / str(checkpointing), lora_rank=2, max_steps=2, activation_checkpointing=checkpointing
        )
        runs.append(train(pair, make_dialogs(4), args))
    model = runs[0].model.eval()
    assert moved(runs[0]) == {name for name in runs[0].before if "lora_" in name}
    assert {name.split(".")[0] for name in moved(runs[0])} == {"generator", "inference_model"}
    torch.testing.assert_close(runs[1].model.state_dict(), model.state_dict())
    for weight, twin in zip(model.generator.parameters(), model.inference_model.parameters(), strict=True):
        assert (weight.data_ptr() == twin.data_ptr()) != weight.requires_grad

    rows = [processor.generator_row((1, 2), Latent(), "Goodbye now.")]
    before = model(generator_rows=rows, inference_rows=rows).to_tuple()
    kept = KRTODModel.from_pretrained(runs[0].best_checkpoint())
    merge_lora(model)
    model.save_pretrained(tmp_path / "merged")
    merged = KRTODModel.from_pretrained(tmp_path / "merged")
    assert not any("lora_" in name for name in merged.state_dict())
    for loaded in (kept, merged):
        torch.testing.assert_close(loaded(generator_rows=rows, inference_rows=rows).to_tuple(), before)


def test_the_retriever_trains_alone_and_validation_sets_its_threshold(backbones, tmp_path):
    trainer = train(
        make_model(backbones),
        make_dialogs(4),
        arguments(tmp_path, metric_for_best_model="retrieval_f_score"),
        RetrieverTrainer,
        eval_dataset=make_dialogs(3, 1),
    )
    assert {name.split(".")[0] for name in moved(trainer)} == {"retriever"}
    saved = KRTODModel.from_pretrained(trainer.best_checkpoint())
    assert saved.retriever.config.threshold == trainer.evaluate()["eval_threshold"] != 0.5


def test_plain_training_arguments_and_a_dataset_without_ids_will_do(trained, tmp_path):
    dialogs = Dataset.from_list([{"turns": d["turns"]} for d in make_dialogs(2) + make_dialogs(2, labelled=False)])
    trainer = train(trained, dialogs, TrainingArguments(tmp_path, max_steps=1, use_cpu=True, disable_tqdm=True))
    assert moved(trainer)
    assert len({dialog_id for dialog_id, _ in trainer.latent_cache.latents}) == 2


def test_a_gold_fact_replaces_the_kbs_newer_value():
    old, new, other = Fact("Plus", "Price", "20"), Fact("Plus", "price", "25"), Fact("Max", "price", "35")
    dialog = {"kb": [new.to_dict(), other.to_dict()], "turns": [{"user": "plus?", "facts": [old.to_dict()]}]}
    ((query, gold),) = retrieval_turns(dialog)
    assert (query.facts, gold) == ([other, old], {old})


def test_sampled_negatives_are_weighted_to_stand_for_the_whole_kb():
    kb = [Fact(f"plan {number // 4}", f"slot {number % 4}", "1") for number in range(40)]
    rng = random.Random(0)
    draws = [sample_facts(Query([], 0, kb), {kb[0]}, 10, rng) for _ in range(3000)]
    assert sum(map(len, draws)) / len(draws) == pytest.approx(11, rel=0.05)
    assert [sum(draw.get(fact, 0) for draw in draws) / len(draws) for fact in kb] == pytest.approx([1] * 40, abs=0.15)


def test_the_threshold_is_the_best_cut_and_never_splits_a_tie():
    scores, labels = [0.9, 0.7, 0.7, 0.7, 0.7, 0.2], [True, True, False, False, False, False]
    assert best_threshold(scores, labels, 1)[0] == pytest.approx(0.8)
    assert best_threshold(scores, labels, 3)[0] == pytest.approx(0.45)
