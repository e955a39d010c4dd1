import random

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from tiny import make_dialogs, make_model

from modeling_krtod import Fact, KRTODModel
from modeling_krtod.answering import Query, fact_logits, rank
from modeling_krtod.modeling_rescorer import relations
from modeling_krtod.training import JSAArguments, RescorerTrainer, RetrieverTrainer
from modeling_krtod.training.retriever_trainer import retrieval_turns

TURNS = [{"user": "what does basic cost"}]
PLANS = ("Basic", "Plus", "Max", "Mini")
FACTS = [Fact(plan, slot, str(10 + 7 * row)) for row, plan in enumerate(PLANS) for slot in ("price", "data")]


def cheapest_plan_dialogs(count, seed):
    """Any price is as often the lowest as the highest of a KB's, so no fact can be judged alone."""
    rng, dialogs = random.Random(seed), []
    for number in range(count):
        lowest = rng.randrange(10, 90)
        kb = [Fact(plan, "price", str(lowest + step)).to_dict() for step, plan in enumerate(rng.sample(PLANS, 3))]
        turns = [{"user": "the cheapest", "system": "This one.", "facts": kb[:1]}]
        dialogs.append({"id": f"{seed}-{number}", "kb": rng.sample(kb, 3), "turns": turns})
    return dialogs


def trainer_for(pair, folder, dialogs, validation, trainer_class=RescorerTrainer, **settings):
    fixed = {"use_cpu": True, "bf16": False, "disable_tqdm": True, "eval_strategy": "no"}
    args = JSAArguments(output_dir=str(folder), per_device_train_batch_size=16, **fixed, **settings)
    return trainer_class(pair[0], args, train_dataset=dialogs, eval_dataset=validation, processing_class=pair[1])


@pytest.fixture(scope="module")
def random_rescorer(backbones):
    model, processor = make_model(backbones)
    model.retriever.reset_rescorer(True)
    model.retriever.config.rescored_facts = 5
    torch.nn.init.normal_(model.retriever.rescorer.correction.weight, std=0.2)
    return model.retriever, processor


def test_it_learns_a_comparison_that_independent_scores_cannot_make(backbones, tmp_path):
    model, processor = pair = make_model(backbones)
    before = {name: weight.clone() for name, weight in model.state_dict().items()}
    dialogs, validation = cheapest_plan_dialogs(64, 0), cheapest_plan_dialogs(20, 1)
    trainer = trainer_for(pair, tmp_path, dialogs, validation, learning_rate=5e-3, num_train_epochs=15)
    trainer.train()
    saved = KRTODModel.from_pretrained(trainer.best_checkpoint())
    assert all(saved.state_dict()[name].equal(weight) for name, weight in before.items())
    queries, golds = zip(*(turn for d in cheapest_plan_dialogs(40, 2) for turn in retrieval_turns(d)), strict=True)

    def right():
        rankings = rank(saved.retriever, processor, queries)
        return sum(next(iter(ranking)) in gold for ranking, gold in zip(rankings, golds, strict=True))

    assert right() >= 38
    saved.retriever.config.rescored_facts = 0
    assert right() < 25


def test_one_that_does_not_help_on_validation_stays_off(backbones, tmp_path):
    model, _ = pair = make_model(backbones)
    alone = trainer_for(pair, tmp_path, None, make_dialogs(6), RetrieverTrainer).evaluate()
    trainer = trainer_for(pair, tmp_path, None, make_dialogs(6))
    torch.nn.init.constant_(model.retriever.rescorer.correction.bias, -1e3)
    assert trainer.evaluate()["eval_retrieval_f_score"] == alone["eval_retrieval_f_score"]
    assert (model.retriever.config.rescored_facts, model.retriever.config.threshold) == (0, alone["eval_threshold"])


def test_training_the_encoder_again_drops_the_rescorer(backbones, tmp_path):
    model, _ = pair = make_model(backbones)
    model.retriever.reset_rescorer(True)
    trainer_for(pair, tmp_path, make_dialogs(2), None, RetrieverTrainer)
    assert not model.retriever.config.has_rescorer and not any("rescorer" in name for name in model.state_dict())


def test_only_the_best_facts_change_and_the_sampler_keeps_the_papers_logits(random_rescorer):
    retriever, processor = random_rescorer
    (logits,) = fact_logits(retriever, processor, [Query(TURNS, 0, FACTS)])
    (ranking,) = rank(retriever, processor, [Query(TURNS, 0, FACTS)])
    assert list(logits.values()) == retriever(processor.retriever_pairs(TURNS, 0, FACTS)).logits.tolist()
    changed = {fact for fact in FACTS if abs(ranking[fact] - torch.tensor(logits[fact]).sigmoid()) > 1e-6}
    assert changed == set(sorted(logits, key=logits.get)[-5:])


@given(st.permutations(FACTS), st.integers(0, len(FACTS)))
def test_neither_the_kbs_order_nor_other_turns_of_a_batch_matter(random_rescorer, shuffled, size):
    (alone,) = rank(*random_rescorer, [Query(TURNS, 0, sorted(shuffled[:size]))])
    batch = [Query(TURNS, 0, facts) for facts in (FACTS[:2], [], shuffled[:size], FACTS)]
    assert rank(*random_rescorer, batch)[2] == pytest.approx(alone, abs=1e-4)


@pytest.mark.parametrize(
    ("value", "other", "is_lower"),
    [
        ("10 miles", "9 miles", True),
        ("1,200 euros", "950.5 euros", True),
        ("two miles", "1 mile", True),
        ("5 miles", "5 miles", False),
        ("500 MB", "2 GB", False),
        ("heavy traffic", "2 miles", False),
        ("cb21ab", "cb11ab", False),
    ],
)
def test_amounts_are_compared_as_numbers_and_only_in_one_unit(value, other, is_lower):
    *_, lower, higher = relations([Fact("A", "size", value), Fact("B", "size", other)])[0, 1].tolist()
    assert (lower, higher) == (is_lower, False)
