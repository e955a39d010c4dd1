"""Every stage of Spoken D3ST: corrector, tracker, evaluation and export."""

import math
from collections.abc import Sequence
from functools import partial
from typing import Any

from transformers import AutoTokenizer

from ..dialog import Dialog
from ..errors import InputError
from ..modeling_corrector import ASRCorrector
from ..modeling_spoken_d3st import SpokenD3STModel
from ..modeling_tracker import D3STTracker
from ..pipeline_tracking import predict_states
from ..processing_d3st import D3STProcessor
from ..state_prompts import Prompter
from .d3st_arguments import D3STArguments
from .d3st_data import D3STData, count_turns, load_d3st_data
from .d3st_examples import CorrectorExamples, ExampleStream, TrackerExamples, balance_services
from .d3st_trainer import CorrectorTrainer, TrackerTrainer
from .printing import score_table
from .run import Run
from .splits import View

__all__ = ["Arguments", "build_model", "train"]

Arguments = D3STArguments

_TRACKER_SETTINGS = (
    "describe_slots",
    "predict_changes",
    "history_turns",
    "alternative_words",
    "read_confidences",
    "max_input_tokens",
    "name_similarity",
    "only_listed_names",
    "time_format",
)


def build_model(args: D3STArguments, data: D3STData) -> tuple[SpokenD3STModel, D3STProcessor]:
    """A trained model keeps its own layout. Either way, the run's schema and names become the model's."""
    if args.model_name_or_path:
        model = SpokenD3STModel.from_pretrained(args.model_name_or_path)
        tracker, corrector = model.tracker, model.corrector
    else:
        settings = {name: getattr(args, name) for name in _TRACKER_SETTINGS}
        tracker, corrector = D3STTracker.from_backbone(args.tracker_name_or_path, **settings), None
    tokenizer = AutoTokenizer.from_pretrained(args.model_name_or_path or args.tracker_name_or_path)
    if args.corrector_name_or_path and not corrector:
        corrector = ASRCorrector.from_backbone(args.corrector_name_or_path, num_hypotheses=args.num_hypotheses)
        if AutoTokenizer.from_pretrained(args.corrector_name_or_path).get_vocab() != tokenizer.get_vocab():
            raise InputError("The corrector's vocabulary is not the tracker's. Choose two models that share one.")
    tracker.config.schema = data.schemas["train"].services
    if data.names.names:
        tracker.set_names(data.names)
    return SpokenD3STModel.from_parts(tracker, corrector), D3STProcessor(tokenizer)


def train(args: D3STArguments) -> dict[str, Any]:
    data = load_d3st_data(args)
    with Run(args, data.fingerprints) as run:
        results = run.earlier_results() or _train(run, args, data)
        run.say(score_table({"spoken D3ST": results}, args.dataset_name, results["split"]))
        run.say(f"\nThe model is in {run.folder / 'model'}")
    return results


def _stream(args: D3STArguments, dialogs: Sequence[Dialog], examples: Any, length: int) -> ExampleStream:
    step = args.per_device_train_batch_size * args.gradient_accumulation_steps * args.world_size
    steps = args.max_steps if args.max_steps > 0 else math.ceil(length / step)
    return ExampleStream(dialogs, examples, steps * step, args.per_device_train_batch_size, args.seed)


def _train_corrector(run: Run, model: SpokenD3STModel, processor: D3STProcessor, data: D3STData) -> SpokenD3STModel:
    args: Any = run.args
    length = args.corrector_examples or round(args.corrector_epochs * count_turns(data.speech, "transcript"))

    def make_trainer(model: Any, args: D3STArguments) -> CorrectorTrainer:
        stream = _stream(args, data.speech, CorrectorExamples(model.corrector, processor), length)
        shared = {"eval_dataset": data.speech_validation, "processing_class": processor}
        return CorrectorTrainer(model, args, train_dataset=stream, **shared)

    return run.stage(
        "corrector",
        model,
        make_trainer,
        num_train_epochs=min(length, 1),
        learning_rate=args.corrector_learning_rate,
        per_device_train_batch_size=args.corrector_batch_size,
        metric_for_best_model="errors_saved",
        greater_is_better=True,
    )


def _train_tracker(run: Run, model: SpokenD3STModel, processor: D3STProcessor, data: D3STData) -> SpokenD3STModel:
    args: Any = run.args
    schema = data.schemas["train"]
    length = args.tracker_examples or round(args.num_train_epochs * count_turns(data.train, "state"))

    def make_trainer(model: SpokenD3STModel, args: D3STArguments) -> TrackerTrainer:
        prompter = Prompter(model.tracker.config, processor)
        options = {name: getattr(args, name) for name in ("random_order", "shuffle_indices", "unchanged_share")}
        examples = TrackerExamples(prompter, schema, data.replacer, follows_corrector=bool(model.corrector), **options)
        dialogs = View(data.train, balance_services(data.train, schema)) if args.balance_services else data.train
        return TrackerTrainer(
            model,
            args,
            train_dataset=_stream(args, dialogs, examples, length),
            eval_dataset=data.validation,
            processing_class=processor,
            schema=data.schemas["validation"],
        )

    settings = {"num_train_epochs": min(length, 1), "metric_for_best_model": "jga", "greater_is_better": True}
    return run.stage("tracker", model, make_trainer, **settings)


def _train(run: Run, args: D3STArguments, data: D3STData) -> dict[str, Any]:
    model, processor = build_model(args, data)
    prompter = Prompter(model.tracker.config, processor)
    for name in ("train", "validation", "test"):  # A schema that is too long is refused before any training.
        for services in {tuple(dialog.get("services") or ()) for dialog in getattr(data, name)}:
            prompter.layout(data.schemas[name].select(services))
    run.say(f"{len(data.train)} training and {len(data.validation)} validation dialogs")
    if args.corrector_name_or_path:
        model = _train_corrector(run, model, processor, data)
    model = _train_tracker(run, model, processor, data).eval()
    split = "test" if data.test else "validation"
    predict = partial(predict_states, model, processor, schema=data.schemas[split])
    predictions, scores = run.score(predict, getattr(data, split), "Scoring the model")
    sizes = {name: len(getattr(data, name)) for name in ("train", "validation", "test")}
    return run.finish(model, processor, predictions if data.test else [], scores | {"split": split, "dialogs": sizes})
