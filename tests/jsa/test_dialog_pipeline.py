import copy
import random
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest
import torch
from tiny import make_dialogs
from transformers import pipeline

from benchmarks import plain_krtod as plain
from modeling_krtod import Fact, InputError, KnowledgeBase

DIALOGS = make_dialogs(5, 9)
KB = DIALOGS[0]["kb"]


def messages(turns):
    roles = {"user": "user", "system": "assistant"}
    return [{"role": role, "content": turn[key]} for turn in turns for key, role in roles.items()][:-1]


def without_scores(answer):
    return answer | {"facts": [Fact.from_dict(fact) for fact in answer["facts"]], "candidates": None}


CONVERSATIONS = [dialog["turns"][:end] for end in (1, 2) for dialog in DIALOGS]


@pytest.fixture(scope="module")
def bot(finished_run):
    return pipeline("knowledge-dialog", model=str(finished_run / "model"), trust_remote_code=True, device="cpu")


def test_one_call_gives_a_response_acts_and_scored_facts(bot):
    answer = bot([{"role": "user", "content": "what does Plus cost"}], kb=KB, threshold=0.0)
    assert answer.keys() == {"response", "acts", "facts", "candidates", "values", "fell_back"}
    assert answer["response"]
    assert {Fact.from_dict(fact) for fact in answer["facts"]} == set(map(Fact.from_dict, KB))
    scores = [fact["score"] for fact in answer["facts"]]
    assert 1 >= scores[0] > scores[-1] >= 0


def test_interleaved_batched_and_concurrent_conversations_get_the_plain_answers(bot):
    expected = [
        plain.respond(bot.model, bot.processor, turns, list(map(Fact.from_dict, KB))) for turns in CONVERSATIONS
    ]
    chats, bot = [messages(turns) for turns in CONVERSATIONS], partial(bot, grounded=False)
    assert len(set(expected)) > 1
    assert [bot(chat, kb=KB)["response"] for chat in chats] == expected
    assert [answer["response"] for answer in bot(chats, kb=KB, batch_size=4)] == expected
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda chat: bot(chat, kb=KB)["response"], chats)) == expected


def test_a_kb_is_a_file_a_knowledge_base_or_a_list(bot, tmp_path):
    (tmp_path / "plans.csv").write_text("plan,price\nPlus,020\n")
    facts = [Fact("Plus", "price", "020")]
    sources = [str(tmp_path / "plans.csv"), KnowledgeBase(facts), facts, [facts[0].to_dict()]]
    assert [without_scores(bot("hello", kb=kb, threshold=0.0))["facts"] for kb in sources] == [facts] * 4


@pytest.mark.parametrize("kb", [None, [], [{"entity": "faq", "slot": "text", "value": "long " * 5000}] * 2])
def test_an_empty_kb_or_an_over_long_dialog_simply_works(bot, kb):
    turns = [{"user": "what does Plus cost " * 200, "system": "That would be " * 200}] * 30
    answer = bot(messages(turns), kb=kb, threshold=0.0)
    assert len(answer["facts"]) == bool(kb)


@pytest.mark.parametrize("chat", [[], [{"role": "user", "content": "hi"}, {"role": "assistant", "content": "hello"}]])
def test_there_must_be_something_to_answer(bot, chat):
    with pytest.raises(Exception, match="must end with a message from the user") as error:
        bot(chat)
    assert type(error.value).__name__ == InputError.__name__


def test_the_live_cache_notices_new_weights(finished_run):
    bot = pipeline("knowledge-dialog", model=str(finished_run / "model"), trust_remote_code=True, device="cpu")
    before = bot("thank you kindly")["response"]
    with torch.no_grad():
        bot.model.generator.backbone.transformer.wpe.weight.normal_()
    assert (
        bot("thank you kindly", grounded=False)["response"]
        == plain.respond(bot.model, bot.processor, [{"user": "thank you kindly"}], [])
        != before
    )


def test_gold_labels_the_own_response_and_later_turns_change_no_prediction(bot):
    expected = list(bot.predict(DIALOGS))
    assert [dialog["id"] for dialog in expected] == [dialog["id"] for dialog in DIALOGS]
    for index in range(2):
        scrambled = copy.deepcopy(DIALOGS)
        for dialog in scrambled:
            for number, turn in enumerate(dialog["turns"]):
                turn.update(facts=random.sample(dialog["kb"], 2), acts=["refuse"])
                turn.update({"system": "Mini is 55"} if number >= index else {})
                turn.update({"user": "data of Max"} if number > index else {})
        got = [without_scores(dialog["turns"][index]) for dialog in bot.predict(scrambled)]
        assert got == [without_scores(dialog["turns"][index]) for dialog in expected]
