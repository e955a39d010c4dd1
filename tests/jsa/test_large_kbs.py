import json
import os
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st
from tiny import command_line, make_dialogs, write_jsonl

from benchmarks.large_kb import catalogue
from krtod.loading import load_pipeline
from modeling_krtod import Fact
from modeling_krtod import shortlist as shortlisting
from modeling_krtod.data import with_kb
from modeling_krtod.shortlist import LARGE_KB, shortlist
from modeling_krtod.training import main

KB = catalogue(4000, random.Random(0))
FAQ = """Category,Question,Answer
phones,How do I unlock my phone?,Ask for a code in the app.
cards,What if my SIM is lost?,"Block it at once. We post a new card within 2 working days, for 5 euros."
"""


@pytest.fixture(scope="module")
def bot(finished_run):
    return load_pipeline(finished_run / "model")


@given(st.sampled_from(KB), st.sampled_from(KB))
def test_the_shortlist_follows_a_question_a_follow_up_and_a_change_of_subject(first, second):
    asked = {"user": f"how much is {first.entity}?", "system": f"{first.entity} is 20 euros."}
    conversations = [(first, [asked]), (first, [asked, {"user": "and how many gigs?"}])]
    for fact, turns in [*conversations, (second, [asked] * 3 + [{"user": f"what about {second.entity.lower()}"}])]:
        assert fact in (found := shortlist(KB, turns))
        assert len(found) <= 32


def test_a_small_kb_is_kept_whole_and_the_own_response_is_read_only_to_label():
    turns = [{"user": "?", "system": f"Take {KB[0].entity} for {KB[0].value}."}]
    assert shortlist(KB[:LARGE_KB], turns) == KB[:LARGE_KB]
    assert shortlist(KB, turns) == []
    (turn,) = with_kb({"turns": turns}, KB, derive=True)["turns"]
    assert (turn["facts"], turn["kb"]) == ([KB[0].to_dict()], [])


def test_a_file_is_indexed_once_and_again_after_an_edit(bot, tmp_path):
    path, indexed = tmp_path / "plans.csv", shortlisting._index.cache_info().misses
    for price in ("41", "42"):
        path.write_text("plan,price\n" + "".join(f"Plan {n},7\n" for n in range(500)) + f"Plus,{price}\n")
        os.utime(path, (0, 0))  # Neither the size nor the time shows the edit.
        for _ in range(2):
            (fact,) = bot("what does Plus cost", kb=path, threshold=0)["facts"]
            assert fact["value"] == price
    assert shortlisting._index.cache_info().misses == indexed + 2


def test_training_on_raw_logs_and_a_large_catalogue(backbones, tmp_path):
    logs = [{"turns": [{"user": f"how much is {f.entity}", "system": f"It is {f.value}."}]} for f in KB[:80:4]]
    files = {
        "train_file": write_jsonl(tmp_path / "raw.jsonl", logs),
        "kb_file": write_jsonl(tmp_path / "kb.jsonl", [fact.to_dict() for fact in KB]),
    }
    main("jsa", command_line(backbones, tmp_path, **files, validation_file=None, derive_facts=True, max_steps=1))
    assert json.loads((tmp_path / "run/results.json").read_text())["dialogs"]["labelled"] == 18


@pytest.mark.parametrize("others", [0, 300])
@pytest.mark.parametrize(
    ("said", "quoted"),
    [("I lost my SIM card", "Block it"), ("unlocking, please", "Ask for"), ("thank you kindly", ""), ("a code", "")],
)
def test_an_faq_entry_is_quoted_when_it_is_asked_for(bot, tmp_path, said, quoted, others):
    (tmp_path / "faq.csv").write_text(FAQ + "".join(f"shops,Where is shop {n}?,In town {n}.\n" for n in range(others)))
    answer = bot(said, kb=tmp_path / "faq.csv", threshold=1)
    assert [fact["value"] for fact in answer["facts"]] == [answer["response"]] * bool(quoted)
    assert answer["response"].startswith(quoted)


def test_passages_need_no_title(bot, tmp_path):
    (tmp_path / "notes.csv").write_text("Text\nRoaming is free in Europe.\nBills are sent monthly.\n")
    (value,) = bot("is roaming free?", kb=tmp_path / "notes.csv", threshold=1)["values"]
    assert Fact.from_dict(value["fact"]) == ("#1", "passage", "Roaming is free in Europe.")


def test_a_generator_can_be_trained_on_the_whole_kb_without_a_retriever(backbones, tmp_path):
    main("jsa", command_line(backbones, tmp_path, choose_facts="all", fallback_response="Pass.", max_steps=1))
    assert not (tmp_path / "run/stages/retriever").exists()
    trained, (dialog,) = load_pipeline(tmp_path / "run/model"), make_dialogs(1)
    assert len(trained("hello", kb=dialog["kb"])["facts"]) == len(dialog["kb"])
    assert trained.model.config.fallback_response == "Pass."
