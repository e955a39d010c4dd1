import copy

import pytest

from datasets_scripts import load_dialogs
from modeling_krtod import KnowledgeBase
from modeling_krtod.data import derive_facts

PLACES = [
    {"name": "Fuel Stop (gas station)", "address": "12 Elm Ave", "distance": "5 miles", "traffic": "heavy traffic"},
    {"name": "Bean Bar (cafe)", "address": "7 Oak Rd", "distance": "5 miles", "traffic": "no traffic"},
    {"name": "Night Owl (cafe)", "address": "90 Ash Ln", "distance": "1 miles", "traffic": "no traffic"},
]
WEATHER = [
    {"name": "today", "day": "monday"},
    {"name": "leeds", "monday": "foggy, low of 40F, high of 50F", "tuesday": "rain, low of 50F, high of 70F"},
    {"name": "old york", "monday": "rain, low of 50F, high of 70F", "tuesday": "dry, low of 20F, high of 30F"},
]
PLANS = [
    {"name": "Plus 20", "price": "35 euros"},
    {"name": "Mini", "price": "20 euros"},
    {"name": "畅享包", "费用": "十八元"},
]


@pytest.mark.parametrize(
    ("rows", "utterances", "expected"),
    [
        (PLACES, ["coffee", "Bean Bar is 5 miles away."], ["Bean distance"]),
        (PLACES, ["find a cafe", "There is one 5 miles away."], ["Bean distance"]),
        (PLACES, ["coffee", "Try Night Owl.", "is it busy", "There is no traffic."], ["Night traffic"]),
        (PLACES, ["where", "It is one mile off, at 90 Ash Lane."], ["Night address", "Night distance"]),
        (PLACES, ["how far", "Fuel Stop and Bean Bar are both 5 miles away."], ["Fuel distance", "Bean distance"]),
        (PLACES, ["the nearest cafe", "That is Night Owl."], ["Night distance"]),
        (PLACES, ["how far", "Fuel Stop is 1 mile away."], ["Fuel distance"]),
        (PLACES, ["avoid heavy traffic", "I will avoid heavy traffic."], []),
        (PLACES, ["thanks", "You are welcome."], []),
        (WEATHER, ["weather in york", "It is raining, with a high of 70."], ["old monday"]),
        (WEATHER, ["will it rain in leeds", "Not today."], ["leeds monday"]),
        (WEATHER, ["rain tomorrow?", "Where?", "York", "No rain in York."], ["old tuesday"]),
        (WEATHER, ["rain today?", "For which city do you want today's weather?"], []),
        (PLANS, ["how much", "Plus 20 is 35 a month."], ["Plus price"]),
        (PLANS, ["多少钱", "这个是十八元一个月"], ["畅享包 费用"]),
    ],
)
def test_the_last_response_gets_the_facts_that_it_uses(rows, utterances, expected):
    turns = [{"user": user, "system": system} for user, system in zip(utterances[::2], utterances[1::2], strict=True)]
    facts = derive_facts({"kb": KnowledgeBase.coerce(rows).to_dicts(), "turns": turns})["turns"][-1]["facts"]
    assert [f"{fact['entity'].split()[0]} {fact['slot']}" for fact in facts] == expected


def test_only_unlabelled_answered_turns_with_a_kb_are_labelled():
    kb, said = KnowledgeBase.coerce(PLANS).to_dicts(), {"user": "price", "system": "Mini is 20 euros."}
    dialog = {
        "turns": [said, said | {"kb": kb, "facts": []}, said | {"kb": []}, said | {"kb": kb}, {"user": "", "kb": kb}]
    }
    before = copy.deepcopy(dialog)
    assert [turn.get("facts") for turn in derive_facts(dialog)["turns"]] == [None, [], [], [kb[1]], None]
    assert dialog == before


def test_the_synthetic_corpus_true_facts_are_recovered():
    for dialog in load_dialogs("demo", "train"):
        bare = dialog | {"turns": [{"user": turn["user"], "system": turn["system"]} for turn in dialog["turns"]]}
        for true, derived in zip(dialog["turns"], derive_facts(bare)["turns"], strict=True):
            assert not true["facts"] or derived["facts"] == true["facts"]
