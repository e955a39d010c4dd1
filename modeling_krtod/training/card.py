"""The model card, rendered from a run's settings, logs and scores. No dialog text or local path goes into it."""

import dataclasses
from pathlib import Path
from typing import Any

from huggingface_hub import EvalResult, ModelCard, ModelCardData
from jinja2 import Environment, PackageLoader, StrictUndefined, select_autoescape
from transformers import TrainingArguments

from datasets_scripts import CORPORA

from ..pretrained import PortableModel
from .arguments import RecipeArguments
from .printing import scores_of

__all__ = ["write_card"]

_TEMPLATES = Environment(
    loader=PackageLoader(__package__),
    autoescape=select_autoescape(["svg.jinja"]),
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TRAINER_SETTINGS = ("num_train_epochs", "max_steps", "per_device_train_batch_size", "learning_rate", "seed", "bf16")
_CURVE_SUFFIXES = ("_loss", "_rate")


def _is_hub_name(name: str) -> bool:
    return name.count("/") <= 1 and not name.startswith(("/", ".", "~")) and not Path(name).exists()


def _settings(args: RecipeArguments) -> dict[str, Any]:
    """The recipe's own numbers and switches, and those of its text settings that are a fixed choice."""
    inherited = {field.name for field in dataclasses.fields(TrainingArguments)} - set(_TRAINER_SETTINGS)
    return {
        field.name: value
        for field in dataclasses.fields(args)
        if field.name not in inherited
        and (isinstance(value := getattr(args, field.name), int | float) or "choices" in field.metadata)
    }


def _curves(stages: dict[str, dict[str, Any]]) -> dict[str, list[tuple[int, float]]]:
    curves: dict[str, list[tuple[int, float]]] = {}
    for stage, summary in stages.items():
        for line in summary["history"]:
            for name, value in line.items():
                if "loss" in line and name.endswith(_CURVE_SUFFIXES) and name != "learning_rate":
                    curves.setdefault(f"{stage}: {name}", []).append((line["step"], value))
    return curves


def write_card(
    folder: Path,
    model: PortableModel,
    args: RecipeArguments,
    stages: dict[str, dict[str, Any]],
    results: dict[str, Any],
) -> None:
    (task,) = model.pipelines
    corpus = args.dataset_name if args.dataset_name in CORPORA and not args.train_file else None
    scored_on = "private dialogs" if args.test_file or not corpus else corpus
    scored_on = "demo (synthetic)" if scored_on == "demo" else scored_on
    starts = [value for name, value in vars(args).items() if name.endswith("name_or_path") and value]
    starts = [args.model_name_or_path] if args.model_name_or_path else starts
    base_models = sorted(set(filter(_is_hub_name, starts)))
    scores, split = scores_of(results), results.get("split", "test")
    name = (args.hub_model_id or task).rpartition("/")[2]
    data = ModelCardData(
        model_name=name,
        library_name="transformers",
        base_model=base_models or None,
        tags=["krtod", task, "task-oriented-dialog", "custom_code"],
        eval_results=[
            EvalResult(task, scored_on.split()[0], scored_on, metric, score, dataset_split=split)
            for metric, score in scores.items()
        ],
    )
    if curves := _curves(stages):
        (folder / "curves.svg").write_text(_TEMPLATES.get_template("curves.svg.jinja").render(curves=curves), "utf-8")
    text = _TEMPLATES.get_template("card.md.jinja").render(
        metadata=data.to_yaml(),
        name=name,
        task=task,
        repository=args.hub_model_id or ".",
        base_models=base_models,
        corpus=corpus,
        scored_on=scored_on,
        split=split,
        scores=scores,
        labelled_only=results.get("labelled_only"),
        dialogs=results.get("dialogs", {}),
        settings=_settings(args),
        has_curves=bool(curves),
    )
    ModelCard(text).save(folder / "README.md")
