"""Chinese corpora, with the tokenizer that the paper's generator shares with its retriever."""

import json

import pytest
from tiny import byte_tokenizer, save_backbone, word_piece_tokenizer, write_jsonl
from transformers import AutoTokenizer

from datasets_scripts import load_dialogs
from modeling_krtod import KRTODProcessor, Latent
from modeling_krtod.lossless import make_lossless
from modeling_krtod.training import main

pytestmark = pytest.mark.usefixtures("data_dir")
QUIET = ["--eval_strategy", "no", "--disable_tqdm", "true", "--use_cpu", "--bf16", "false"]


@pytest.fixture(scope="module")
def chinese_bert():
    return AutoTokenizer.from_pretrained("google-bert/bert-base-chinese")


def tiny_backbones(folder, tokenizer):
    generator, retriever = (save_backbone(folder / name, name, tokenizer) for name in ("gpt2", "bert"))
    return ["--generator_name_or_path", generator, "--retriever_name_or_path", retriever]


def test_every_crosswoz_response_and_fact_is_written_back_exactly(chinese_bert):
    turns = [turn for dialog in load_dialogs("crosswoz", "test") for turn in dialog["turns"]]
    assert any("[UNK]" in chinese_bert.decode(chinese_bert.encode(turn["system"])) for turn in turns)
    for tokenizer, step in ((make_lossless(chinese_bert), 1), (byte_tokenizer(), 10)):
        processor = KRTODProcessor(tokenizer, chinese_bert, max_latent_tokens=10**4, max_response_tokens=10**4)
        for turn in turns[::step]:
            latent = Latent.from_turn(turn)
            written = processor.parse_reply(processor.generator_row((), latent, turn["system"]).target)[1]
            assert written == " ".join(turn["system"].split())
            copied = processor.parse_latent(processor.latent_tokens(latent)).facts
            assert {fact.value for fact in copied} == {" ".join(fact.value.split()) for fact in latent.facts}


def test_a_model_trained_on_crosswoz_answers_without_stray_spaces_or_unknown_tokens(tmp_path):
    openings = [dialog["turns"][0] | {"kb": dialog["kb"][:2]} for dialog in load_dialogs("crosswoz", "validation")]
    chosen = [turn for turn in openings if len(turn["system"]) < 16 and not turn["facts"]][:2]
    file = write_jsonl(tmp_path / "calls.jsonl", [{"turns": [turn]} for turn in chosen])
    data = [word for split in ("train", "validation", "test") for word in (f"--{split}_file", file)]
    # This vocabulary lacks nearly every character, so they are all spelled in bytes.
    backbones = tiny_backbones(tmp_path, word_piece_tokenizer())
    settings = ["--retriever_epochs", "0", "--num_train_epochs", "150", "--learning_rate", "1e-2"]
    main(
        "jsa", [*data, *backbones, *settings, *QUIET, "--with_inference_model", "no", "--output_dir", f"{tmp_path}/run"]
    )
    answers = [dialog["turns"][0]["system"] for dialog in load_dialogs(tmp_path / "run/predictions.jsonl")]
    assert answers == [turn["system"] for turn in chosen] != []


def test_the_mobilecs_recipe_runs_through_every_stage(chinese_bert, tmp_path):
    steps = ["--max_steps", "2", "--gradient_accumulation_steps", "2", "--output_dir", str(tmp_path / "run")]
    main("jsa", ["mobilecs", *tiny_backbones(tmp_path, chinese_bert), *steps, *QUIET])
    assert {path.parent.name for path in tmp_path.glob("run/stages/*/done.json")} == {"retriever", "supervised", "jsa"}
    assert {"bleu", "labelled_only"} <= json.loads((tmp_path / "run/results.json").read_text()).keys()
