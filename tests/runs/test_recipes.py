import json
from pathlib import Path

import pytest
from tiny import command_line, make_dialogs, write_jsonl

from krtod.__main__ import main as krtod
from modeling_krtod import InputError, KRTODModel
from modeling_krtod.training import JSAArguments, main
from modeling_krtod.training.d3st_arguments import D3STArguments
from modeling_krtod.training.jsa_data import load_jsa_data
from modeling_krtod.training.recipe import parse_recipe

RECIPES = Path(__file__).parents[2] / "recipes"
CLASSES = {"jsa": JSAArguments, "d3st": D3STArguments}


def refusal(argv):
    with pytest.raises(SystemExit) as stop:
        main("jsa", argv)
    return str(stop.value)


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file() and path.name != ".lock"}


@pytest.mark.parametrize(
    ("task", "path"), [(task, path) for task in CLASSES for path in sorted(RECIPES.glob(f"*/{task}*.yaml"))], ids=str
)
def test_every_recipe_parses(task, path):
    args = parse_recipe(CLASSES[task], [str(path), "--use_cpu", "--bf16", "false"], task)
    assert args.dataset_name.startswith(path.parent.name)
    assert args.output_dir.startswith(f"runs/{path.parent.name}")


def test_the_command_line_beats_the_file_which_beats_the_defaults(tmp_path):
    recipe = tmp_path / "mine.yaml"
    recipe.write_text("learning_rate: 1e-5\neval_strategy: no\nfreeze_embeddings: no\nnum_proposals: 3\nkb_file:\n")
    args = parse_recipe(JSAArguments, [str(recipe), "--num_proposals", "5"], "jsa")
    assert (args.learning_rate, args.eval_strategy, args.freeze_embeddings) == (1e-5, "no", False)
    assert (args.num_proposals, args.kb_file, args.jsa_epochs) == (5, None, JSAArguments.jsa_epochs)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            "seed: 1\nnum_proposal: 2\n",
            r"mine.yaml, line 2: there is no setting num_proposal. Did you mean num_proposals\?",
        ),
        ("seed: 1\nseed: 2\n", "line 2: seed is set twice"),
        ("seed: many\n", "line 1: .*seed.*'many'"),
        ("method: magic\n", "line 1: .*'magic'.*pseudo_label"),
        ("labelled_share: 10\n", "labelled_share is 10.0, but must be above 0 and at most 1"),
        ("task: d3st\n", "line 1: this is a d3st recipe"),
        ("- seed\n", "line 1: a recipe holds"),
        ("seed: [1\n", "mine.yaml is not valid"),
    ],
)
def test_a_fault_in_a_recipe_is_named(tmp_path, text, message):
    (tmp_path / "mine.yaml").write_text(text)
    with pytest.raises(InputError, match=message):
        parse_recipe(JSAArguments, [str(tmp_path / "mine.yaml")], "jsa")


def test_an_unknown_option_or_recipe_is_refused():
    assert "Did you mean jsa_epochs?" in refusal(["demo", "--jsa_epoch=2"])
    assert "incar/jsa" in refusal(["in-car"])


@pytest.mark.parametrize("option", ["train_file", "unlabelled_file", "validation_file", "test_file"])
@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"turns": [{"user": "a"}]}\n{"turns": [\n', "line 2"),
        ('{"turns": [{"user": "a"}]}\n{"turns": [{"system": "b"}]}\n', "line 2, turn 1: no `user`"),
        ('{"id": "x", "turns": [{"user": "a"}]}\n' * 2, "line 2"),
        ("", "no dialogs"),
    ],
)
def test_bad_dialogs_stop_the_run_before_anything_is_written(backbones, tmp_path, option, text, message):
    (tmp_path / "bad.jsonl").write_text(text)
    said = refusal(command_line(backbones, tmp_path, **{option: tmp_path / "bad.jsonl"}))
    assert "bad.jsonl" in said
    assert message in said
    assert not (tmp_path / "run").exists()


def test_dialogs_without_labels_get_the_remedy(backbones, tmp_path):
    logs = write_jsonl(tmp_path / "raw.jsonl", make_dialogs(4, labelled=False))
    assert "derive_facts" in refusal(command_line(backbones, tmp_path, train_file=logs))


def test_a_score_that_validation_cannot_give_is_refused_before_training(backbones, tmp_path):
    assert "entity_f1" in refusal(command_line(backbones, tmp_path, metric_for_best_model="entity"))
    assert not (tmp_path / "run/stages").exists()


def test_a_folder_with_other_files_is_left_alone(backbones, tmp_path):
    argv = command_line(backbones, tmp_path, output_dir=tmp_path)
    before = contents(tmp_path)
    assert "already holds other files" in refusal(argv)
    assert contents(tmp_path) == before


@pytest.fixture(scope="module")
def short_run(backbones, tmp_path_factory):
    folder = tmp_path_factory.mktemp("short")
    main("jsa", command_line(backbones, folder, max_steps=2))
    return folder


def test_another_runs_folder_is_refused_and_the_same_run_is_not_repeated(backbones, short_run, tmp_path, capsys):
    before = contents(short_run / "run")
    other = write_jsonl(tmp_path / "other.jsonl", make_dialogs(16, 8))
    assert "differs in: train data" in refusal(command_line(backbones, short_run, max_steps=2, train_file=other))
    assert "generator_name_or_path" in refusal(
        command_line(backbones, short_run, max_steps=2, generator_name_or_path=backbones["llama"])
    )
    main("jsa", command_line(backbones, short_run, max_steps=2, logging_steps=1))
    assert "finished" in capsys.readouterr().out
    assert contents(short_run / "run") == before


def test_one_seed_gives_one_model_whatever_the_test_split_and_overlap_is_reported(
    backbones, short_run, tmp_path, caplog
):
    main("jsa", command_line(backbones, tmp_path, max_steps=2, test_file=short_run / "train.jsonl"))
    assert "16 dialogs occur in two splits" in caplog.text
    weights = "run/model/model.safetensors"
    assert (tmp_path / weights).read_bytes() == (short_run / weights).read_bytes()


def test_the_best_checkpoint_on_validation_is_kept_and_exported(backbones, tmp_path, monkeypatch):
    scores = iter([1.0, 3.0, 2.0, 0.0])
    monkeypatch.setattr("modeling_krtod.training.JSATrainer.validate", lambda *_: {"combined": next(scores)})
    settings = {
        "retriever_epochs": 0,
        "jsa_epochs": 0,
        "eval_strategy": "steps",
        "eval_steps": 1,
        "max_test_dialogs": 1,
    }
    main("jsa", command_line(backbones, tmp_path, **settings))
    stage = tmp_path / "run/stages/supervised"
    assert {path.name for path in stage.iterdir()} == {"checkpoint-2", "checkpoint-4", "done.json"}
    assert (stage / "checkpoint-2/model.safetensors").read_bytes() == (
        tmp_path / "run/model/model.safetensors"
    ).read_bytes()


@pytest.mark.parametrize("method", ["pseudo_label", "labelled_only"])
def test_the_other_methods_go_on_from_a_model_with_as_many_updates(backbones, finished_run, tmp_path, method):
    settings = {"model_name_or_path": finished_run / "model", "retriever_epochs": 0, "num_train_epochs": 0}
    main("jsa", command_line(backbones, tmp_path, method=method, **settings))
    assert json.loads((tmp_path / "run/results.json").read_text())["method"] == method
    assert [path.name for path in tmp_path.glob("run/stages/*/checkpoint-*")] == [
        path.name for path in finished_run.glob("stages/jsa/checkpoint-*")
    ]


def test_the_share_of_labels_and_the_ratio_divide_the_dialogs(backbones, tmp_path):
    argv = command_line(backbones, tmp_path, labelled_share=0.25, unlabelled_ratio=3, unlabelled_file=None)
    data = load_jsa_data(parse_recipe(JSAArguments, argv, "jsa"))
    assert (len(data.labelled), len(data.unlabelled)) == (4, 12)
    assert len({dialog["id"] for dialog in [*data.labelled, *data.unlabelled]}) == 16
    assert all(
        "kb" not in dialog and turn.keys() == {"user", "system"}
        for dialog in data.unlabelled
        for turn in dialog["turns"]
    )


def test_raw_logs_and_a_catalogue_are_enough_for_a_run_with_lora(backbones, tmp_path):
    (tmp_path / "plans.csv").write_text("plan,price\nPlus,20\nMax,35\n")
    logs = [{"turns": [{"user": f"{'so ' * n}what does Max cost", "system": "That would be 35."}]} for n in range(10)]
    files = {"train_file": write_jsonl(tmp_path / "raw.jsonl", logs), "validation_file": None, "test_file": None}
    settings = {"kb_file": tmp_path / "plans.csv", "derive_facts": True, "lora_rank": 2, "merge_adapters": False}
    krtod(["train", *command_line(backbones, tmp_path, max_steps=2, **files, **settings)])
    results = json.loads((tmp_path / "run/results.json").read_text())
    assert (results["split"], results["dialogs"]["labelled"], results["dialogs"]["validation"]) == ("validation", 9, 1)
    adapted = {
        name.split(".")[0]
        for name, weight in KRTODModel.from_pretrained(tmp_path / "run/model").state_dict().items()
        if "lora_B" in name and weight.any()
    }
    assert adapted == {"retriever", "generator", "inference_model"}


def test_the_run_predict_and_score_give_one_number(finished_run, tmp_path, capsys):
    references, output = str(finished_run.parent / "test.jsonl"), str(tmp_path / "predictions.jsonl")
    krtod(["predict", str(finished_run / "model"), references, "--output", output])
    capsys.readouterr()
    krtod(["score", output, references, "--json"])
    scored, results = json.loads(capsys.readouterr().out), json.loads((finished_run / "results.json").read_text())
    for key in ("bleu", "entity_f1", "success", "combined", "retrieval_f1"):
        assert scored[key] == pytest.approx(results[key])
    assert results["bleu"] > 0
    with pytest.raises(SystemExit, match="already exists"):
        krtod(["predict", str(finished_run / "model"), references, "--output", output])
