import copy
import os
import subprocess
import sys
from dataclasses import replace
from itertools import cycle

import pytest
import torch
from d3st_kit import LAYOUTS, PROCESSOR, SCHEMA, calls, t5_config, tiny
from transformers import AutoModel, T5ForConditionalGeneration

from benchmarks import plain_d3st as plain
from modeling_krtod import ASRCorrector, D3STTracker, DialogStateTrackingPipeline, InputError, SpokenD3STModel
from modeling_krtod.modeling_corrector import is_grounded
from modeling_krtod.pipeline_tracking import predict_states
from modeling_krtod.state_prompts import Prompter
from modeling_krtod.training.d3st_trainer import Outcome, best_margin


def tracker(layout, seed=0):
    """Random weights, but the start token points away from `</s>`, so that no answer is empty."""
    model = tiny(D3STTracker, seed, schema=SCHEMA.services, **LAYOUTS[layout])
    embeddings = model.backbone.shared.weight.data
    embeddings[0] = -5 * embeddings[PROCESSOR.end]
    return model


def test_packed_targets_score_as_stock_t5_scores_each_alone():
    model = tiny(ASRCorrector)
    inputs = [PROCESSOR.sentences([text]) for text in ("i want a table please", "okay", "north or south")]
    targets = [PROCESSOR.sentences([text]) for text in ("a", "thank you what else", "west")]
    plain = [-model.backbone(**PROCESSOR([x], [y])).loss * len(y) for x, y in zip(inputs, targets, strict=True)]
    torch.testing.assert_close(model(**PROCESSOR(inputs, targets)).log_likelihoods, torch.stack(plain))


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("count", [1, 4, 40])
def test_decoding_equals_generate_whatever_the_batch_and_the_hint(layout, count):
    model = tracker(layout)
    prompter = Prompter(model.config, PROCESSOR)
    prompts = [
        prompter(SCHEMA.select(services), dialog["turns"][:length], {})
        for dialog, services in zip(calls(20, 0), cycle([["table"], ["taxi"]]))
        for length in (3, 1)
    ][:count]
    expected = plain.decode(model, prompts, PROCESSOR)
    assert max(map(len, expected)) > 5
    for hints in ([()] * count, expected, [tokens[:4] + tokens[6:] for tokens in expected]):
        hinted = [replace(prompt, hint=hint) for prompt, hint in zip(prompts, hints, strict=True)]
        assert model.decode(hinted, PROCESSOR) == expected


def test_corrections_equal_those_of_generate(d3st_run):
    model = AutoModel.from_pretrained(d3st_run / "model").corrector
    turns = [turn for dialog in calls(12, 7) for turn in dialog["turns"]] + [{"user": "cheep taxi north okay"}]
    expected = [plain.correct(model, turn, PROCESSOR) for turn in turns]
    assert expected != [turn["user"] for turn in turns]
    assert model.correct(turns, PROCESSOR) == expected == [model.correct([turn], PROCESSOR)[0] for turn in turns]


def test_a_live_conversation_decodes_each_turn_once_until_the_weights_change(monkeypatch):
    model, decoded = tracker("named changes"), []
    decode = model.decode
    monkeypatch.setattr(
        model, "decode", lambda prompts, processor: decoded.extend(prompts) or decode(prompts, processor)
    )
    live = DialogStateTrackingPipeline(model, processor=PROCESSOR, device="cpu")
    dialog, messages, states = {"turns": calls(1, 0)[0]["turns"]}, [], []
    for turn in dialog["turns"]:
        states.append(live([*messages, {"role": "user", "content": turn["user"]}])["state"])
        messages += [{"role": "user", "content": turn["user"]}, {"role": "assistant", "content": turn["system"]}]
    assert len(decoded) == len(states)
    assert states == [turn["state"] for turn in model.track([dialog], PROCESSOR)[0]]
    for weight in model.parameters():
        weight.data.add_(torch.randn_like(weight))
    assert live(messages[:-1])["state"] == model.track([dialog], PROCESSOR)[0][-1]["state"] != states[-1]


@pytest.mark.parametrize("layout", LAYOUTS)
def test_labels_own_responses_later_turns_and_other_dialogs_change_nothing(layout):
    model, dialogs = SpokenD3STModel.from_parts(tracker(layout), tiny(ASRCorrector)), calls(3, 0)
    predictions = list(predict_states(model, PROCESSOR, dialogs))
    assert [dialog["id"] for dialog in predictions] == [dialog["id"] for dialog in dialogs]
    scrambled = copy.deepcopy(dialogs[1])
    for turn in scrambled["turns"]:
        turn.update(state={"no-such": "slot"}, transcript="zzz")
    scrambled["turns"][1]["system"] = scrambled["turns"][2]["user"] = "zzz"
    (alone,) = predict_states(model, PROCESSOR, [scrambled])
    assert alone["turns"][1]["state"]
    assert alone["turns"][:2] == predictions[1]["turns"][:2]


@pytest.mark.parametrize("layout", LAYOUTS)
def test_an_empty_utterance_keeps_the_state(layout):
    turns = [{"user": "", "system": "hello"}, {"user": "in the north", "system": "okay"}, {"user": " "}]
    ((opening, spoken, silent),) = tracker(layout).track([{"turns": turns}], PROCESSOR)
    assert opening["state"] == {} != spoken["state"] == silent["state"]


def test_values_are_repaired_and_each_repair_is_reported(monkeypatch):
    model = tracker("named changes")
    model.set_names({"table-name": ["Golden Curry"]})
    said = {"table-name": ["golden cury"]}
    monkeypatch.setattr(model, "decode", lambda prompts, processor: [p.grammar.write(said)[0] for p in prompts])

    def last(**options):
        return model.track([{"turns": [{"user": "golden cury"}]}], PROCESSOR, **options)[0][0]

    made = {"slot": "table-name", "before": "golden cury", "after": "Golden Curry", "reason": "name list"}
    assert last() == {"state": {"table-name": "Golden Curry"}, "intents": {}, "repairs": [made]}
    assert last(repair=False)["state"] == {"table-name": "golden cury"}
    assert last(names={"table-name": ["Golden Fury"]})["state"] == {"table-name": "Golden Fury"}


def test_a_schema_given_with_the_call_is_the_one_tracked():
    schema = {"pizza": {"slots": {"size": {"description": "size", "values": ["small", "large"]}, "note": "a note"}}}
    ((turn,),) = tracker("paper").track([{"turns": [{"user": "a large one"}]}], PROCESSOR, schema=schema)
    assert turn["state"] and turn["state"].keys() <= {"pizza-size", "pizza-note"}
    with pytest.raises(InputError, match="without a schema"):
        tiny(D3STTracker).track([], PROCESSOR)


@pytest.mark.parametrize(
    ("correction", "hypotheses", "expected"),
    [
        ("cheap food", ["cheep food"], True),
        ("at 5:30 pm.", ["at five thirty p m"], True),
        ("thai food", ["high view", "thai view", "high food"], True),
        ("cheap thai food", ["cheap food"], False),
        ("italian food", ["korean food"], False),
        ("at 5:40", ["at 5:30"], False),
        ("i want", ["i want a table in the north"], False),
        ("", ["uh"], False),
    ],
)
def test_a_correction_may_respell_but_not_invent(correction, hypotheses, expected):
    assert is_grounded(correction, hypotheses) is expected


def test_an_untrained_corrector_does_no_harm():
    texts = ["i want a table", "Peñafiel please", "a </s> b", "", "okay " * 300]
    assert tiny(ASRCorrector, margin=0).correct(texts, PROCESSOR) == texts


def test_the_margin_stops_before_too_many_right_sentences_change():
    outcomes = [Outcome(9, 2, 0), Outcome(7, 0, 1), Outcome(5, 4, 0), Outcome(3, 1, 3), *[Outcome(0, 0, 0)] * 9]
    assert best_margin(outcomes, 0.0) == (8, 3)
    assert best_margin(outcomes, 0.1) == (4, 6)
    assert best_margin([Outcome(2, 0, 1)], 1.0) == (3, 0)


@pytest.fixture
def flan_like(tmp_path):
    """A whole model whose backbones, like FLAN-T5, have an output layer of their own."""
    backbone = T5ForConditionalGeneration(t5_config(feed_forward_proj="gated-gelu", tie_word_embeddings=False))
    backbone.lm_head.weight = torch.nn.Parameter(torch.randn_like(backbone.shared.weight))
    backbone.save_pretrained(tmp_path / "flan")
    part = D3STTracker.from_backbone(tmp_path / "flan", schema=SCHEMA.services)
    part.set_names({"table-name": ["Peñafiel"]})
    model = SpokenD3STModel.from_parts(part, ASRCorrector.from_backbone(tmp_path / "flan")).eval()
    assert torch.equal(model.tracker.backbone.lm_head.weight, backbone.lm_head.weight)
    return model


@pytest.mark.parametrize("part", ["", "tracker", "corrector"])
def test_every_tensor_survives_saving(flan_like, tmp_path, part):
    model = flan_like.get_submodule(part)
    model.save_pretrained(tmp_path / "saved")
    loaded = AutoModel.from_pretrained(tmp_path / "saved")
    loaded.tie_weights()
    assert type(loaded) is type(model)
    torch.testing.assert_close(loaded.state_dict(), model.state_dict(), rtol=0, atol=0)
    batch = PROCESSOR([(5, 6, 1)], [(7, 1)])
    torch.testing.assert_close(loaded(**batch).loss, model(**batch).loss)
    assert part == "corrector" or loaded.names.names == {"table-name": ["Peñafiel"]}


def test_the_pipeline_runs_where_the_package_is_not_installed(flan_like, tmp_path):
    flan_like.save_pretrained(tmp_path / "saved")
    PROCESSOR.save_pretrained(tmp_path / "saved")
    script = (
        "import sys; sys.modules['modeling_krtod'] = None\n"
        "from transformers import pipeline\n"
        "print(pipeline('dialog-state-tracking', model='saved', trust_remote_code=True)('in the north')['state'])"
    )
    environment = os.environ | {"HF_HOME": str(tmp_path / "home"), "HF_HUB_OFFLINE": "1"}
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, env=environment, capture_output=True, text=True)
    ((expected,),) = flan_like.track([{"turns": [{"user": "in the north"}]}], PROCESSOR)
    assert done.stdout.strip() == str(expected["state"]), done.stderr


def tracked_names(monkeypatch, model, turns):
    """The name after each turn, if the model takes every utterance but "okay" for one."""

    def decode(prompts, processor):
        return [p.grammar.write({} if p.texts[-1] == "okay" else {"table-name": p.texts[-1:]})[0] for p in prompts]

    monkeypatch.setattr(model, "decode", decode)
    return [turn["state"].get("table-name") for turn in model.track([{"turns": turns}], PROCESSOR)[0]]


def test_a_misheard_name_is_repaired_once_the_agent_has_spelled_it(monkeypatch):
    answers = ["Which day?", "The Gardenia has a table.", "Or try The Gardenias.", ""]
    turns = [
        {"user": user, "system": said} for user, said in zip(["the gardinia", *["okay"] * 3], answers, strict=True)
    ]
    assert tracked_names(monkeypatch, tracker("named changes"), turns) == ["the gardinia"] * 2 + ["The Gardenia"] * 2


@pytest.mark.parametrize(("is_complete", "last"), [(True, "Golden Curry"), (False, "ambulance")])
def test_a_complete_list_keeps_other_names_out(monkeypatch, is_complete, last):
    model = tracker("named changes")
    model.config.only_listed_names = is_complete
    model.set_names({"table-name": ["Golden Curry"]})
    assert tracked_names(monkeypatch, model, [{"user": "golden cury"}, {"user": "ambulance"}]) == ["Golden Curry", last]
