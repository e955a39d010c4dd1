import json
import shutil
from pathlib import Path

import pytest
import torch
from d3st_kit import calls
from safetensors.torch import load_file
from transformers import AutoModel, pipeline

from datasets_scripts import load_dialogs
from modeling_krtod import D3STConfig, InputError
from modeling_krtod.dialog import write_dialogs
from modeling_krtod.metrics import score_dialogs
from modeling_krtod.training.d3st_data import load_d3st_data
from modeling_krtod.training.d3st_run import Arguments, train
from modeling_krtod.training.recipe import parse_recipe

RECIPES = sorted(Path(__file__).parents[2].glob("recipes/*/d3st*.yaml"))
CONVERSATION = [
    {"role": "user", "content": "something cheep please"},
    {"role": "assistant", "content": "okay what else"},
    {"role": "user", "content": "in the west please"},
]


@pytest.fixture(scope="module")
def tracker(d3st_run):
    return pipeline("dialog-state-tracking", model=str(d3st_run / "model"), trust_remote_code=True)


def test_a_run_learns_to_correct_and_to_track(d3st_run, d3st_files, tracker):
    results = json.loads((d3st_run / "results.json").read_text())
    assert results["jga"] > 90
    assert results["word_error_rate"] < results["asr_word_error_rate"]
    assert results["correct_sentences_changed"] == 0
    references = load_dialogs(d3st_files["test_file"])
    predictions = list(tracker.predict(references))
    assert predictions == list(load_dialogs(d3st_run / "predictions.jsonl"))
    assert score_dialogs(predictions, references).items() <= results.items()
    assert tracker.model.names.names == {"table-name": ["Golden Curry", "Peñafiel"]}


def test_one_call_on_plain_messages_works_and_conversations_stay_apart(tracker):
    both = tracker([CONVERSATION, CONVERSATION[:1]])
    assert both[0]["state"] == {"table-price": "cheap", "table-area": "west"}
    heard = {"heard": "something cheep please", "corrected": "something cheap please"}
    assert both[1] == tracker("something cheep please") == heard | {"state": {"table-price": "cheap"}, "repairs": []}


def test_stages_switch_off(tracker):
    assert tracker(CONVERSATION[:1], correct=False)["corrected"] == "something cheep please"
    assert tracker(CONVERSATION[:1], track=False).keys() == {"heard", "corrected"}


def test_a_given_state_stands_for_the_earlier_turns(tracker):
    state = tracker(CONVERSATION, state={"table-price": "expensive"})["state"]
    assert state == {"table-price": "expensive", "table-area": "west"}


@pytest.mark.parametrize(
    ("inputs", "options", "cause"),
    [
        (CONVERSATION, {"state": {"table-colour": "red"}}, "table-colour"),
        (CONVERSATION, {"state": {"table-area": "up"}}, "'up'.*north"),
        (CONVERSATION, {"names": {"table-nam": ["x"]}}, "table-nam'"),
        (CONVERSATION, {"shema": "x"}, "shema"),
        ([CONVERSATION[0] | {"hypotheses": ["a", "b"], "confidences": [1]}], {}, "one number for each"),
        ([CONVERSATION[0] | {"hypotheses": ["a"], "confidences": [-0.3]}], {}, "from 0 to 1"),
        ([], {}, "empty"),
        (3, {}, "list of messages"),
    ],
)
def test_bad_calls_are_named(tracker, inputs, options, cause):
    with pytest.raises(ValueError, match=cause):
        tracker(inputs, **options)


def test_a_lone_tracker_serves_the_pipeline(tracker, tmp_path):
    tracker.model.tracker.save_pretrained(tmp_path)
    tracker.processor.save_pretrained(tmp_path)
    alone = pipeline("dialog-state-tracking", model=str(tmp_path), trust_remote_code=True)
    assert alone("in the west please")["state"] == {"table-area": "west"}


def test_skipping_likely_sentences_changes_no_correction(tracker):
    turns = [turn for dialog in calls(10, 5) for turn in dialog["turns"]]
    corrector = tracker.model.corrector
    everything = corrector.propose(turns, tracker.processor, -50)
    expected = [found and found.gain > 1 and found.text or None for found in everything]
    assert any(expected)
    assert [found and found.text for found in corrector.propose(turns, tracker.processor, 1)] == expected


@pytest.mark.parametrize("lora_rank", [0, 2])
def test_the_papers_layout_trains_and_resumes_to_the_same_weights(d3st_files, tmp_path, lora_rank):
    settings = {"max_steps": 4, "save_steps": 2, "save_total_limit": 2, "eval_strategy": "no", "lora_rank": lora_rank}
    settings |= {"shuffle_indices": True, "max_eval_dialogs": 1, "max_test_dialogs": 1, "output_dir": str(tmp_path)}
    train(Arguments(**d3st_files, **settings))
    whole = AutoModel.from_pretrained(tmp_path / "model").state_dict()
    whole = {name: weight.clone() for name, weight in whole.items()}
    for folder in ("model", "stages/tracker/checkpoint-4"):
        shutil.rmtree(tmp_path / folder)
    for file in ("results.json", "stages/tracker/done.json"):
        (tmp_path / file).unlink()
    train(Arguments(**d3st_files, **settings))
    torch.testing.assert_close(AutoModel.from_pretrained(tmp_path / "model").state_dict(), whole, rtol=0, atol=0)
    start = load_file(Path(d3st_files["tracker_name_or_path"], "model.safetensors"))
    name = "encoder.block.0.layer.0.SelfAttention.v.weight"
    assert not torch.equal(whole[f"tracker.backbone.{name}"], start[name])


def test_validation_names_are_fixed_and_never_drawn_in_training(d3st_files, tmp_path):
    dialogs = [{"id": f"d{n}", "turns": [{"user": "at acorn", "state": {"table-name": "acorn"}}]} for n in range(9)]
    write_dialogs(dialogs, tmp_path / "named.jsonl")
    (tmp_path / "names.csv").write_text("\n".join(["table-name", *(f"inn {number}" for number in range(50))]))
    files = d3st_files | {"validation_file": str(tmp_path / "named.jsonl"), "names_file": str(tmp_path / "names.csv")}
    data, again = (load_d3st_data(Arguments(**files, replace_values=True)) for _ in range(2))
    drawn = {dialog["turns"][0]["state"]["table-name"] for dialog in data.validation}
    assert data.validation == again.validation
    assert drawn.isdisjoint(["acorn", *data.replacer.names["table-name"]])


@pytest.mark.parametrize(
    ("turn", "settings", "cause"),
    [
        ({"state": {"table-colour": "red"}}, {}, "Dialog bad.*table-colour"),
        ({}, {}, "No train turn has a `state`"),
        ({"state": {}}, {"schema_file": None}, "schema_file"),
        ({"state": {}}, {"corrector_name_or_path": "unused"}, "krtod speak"),
        ({"state": {}}, {"max_input_tokens": 20}, "schema is too long"),
    ],
)
def test_bad_data_stops_before_training(d3st_files, tmp_path, turn, settings, cause):
    write_dialogs([{"id": "bad", "turns": [{"user": "hi"} | turn]}], tmp_path / "bad.jsonl")
    files = d3st_files | {"train_file": str(tmp_path / "bad.jsonl"), "output_dir": str(tmp_path / "run")}
    with pytest.raises(InputError, match=cause):
        train(Arguments(**files | settings))


@pytest.mark.parametrize("path", RECIPES, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_recipes_parse_into_a_valid_layout(path):
    args = parse_recipe(Arguments, [str(path)], "d3st")
    assert args.dataset_name.startswith(path.parent.name)
    D3STConfig(history_turns=args.history_turns, predict_changes=args.predict_changes, time_format=args.time_format)
