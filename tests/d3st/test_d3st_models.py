import copy
import os
import subprocess
import sys

import pytest
import torch
from d3st_kit import LAYOUTS, PROCESSOR, SCHEMA, calls, t5_config, tiny
from transformers import AutoModel, T5ForConditionalGeneration

from modeling_krtod import ASRCorrector, D3STTracker, InputError, SpokenD3STModel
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


def plain_decode(model, prompt):
    """One row, no cache, and logits for the whole vocabulary."""
    reader, written = prompt.grammar.read(), [0]
    allowed = next(reader)
    while True:
        logits = model.backbone(torch.tensor([prompt.tokens]), decoder_input_ids=torch.tensor([written])).logits
        written.append(allowed[logits[0, -1, allowed].argmax()])
        try:
            allowed = reader.send(written[-1])
        except StopIteration as finished:
            return finished.value


@pytest.mark.parametrize("layout", LAYOUTS)
def test_batched_decoding_equals_plain_decoding(layout):
    model = tracker(layout)
    prompter = Prompter(model.config, PROCESSOR)
    prompts = [
        prompter(SCHEMA.select(services), dialog["turns"][:length], {})
        for dialog, services in zip(calls(2, 0), (["table"], ["taxi"]), strict=True)
        for length in (1, 3)
    ]
    updates = model.decode(prompts, PROCESSOR)
    assert any(updates)
    assert updates == [plain_decode(model, prompt) for prompt in prompts]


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
    monkeypatch.setattr(model, "decode", lambda prompts, processor: [{"table-name": "golden cury"}] * len(prompts))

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
