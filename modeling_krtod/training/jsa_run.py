"""Every stage of JSA-KRTOD: retriever, rescorer, supervised pre-training, JSA, evaluation and export."""

import math
from collections.abc import Sequence
from functools import partial
from typing import Any

from transformers import AutoTokenizer, IntervalStrategy

from ..dialog import Dialog
from ..errors import InputError
from ..lossless import make_lossless
from ..metrics import score_dialogs
from ..modeling_generator import KRTODGenerator
from ..modeling_krtod import KRTODModel
from ..modeling_retriever import KRTODRetriever
from ..pipeline_dialog import KnowledgeDialogPipeline
from ..processing_krtod import KRTODProcessor
from .jsa_arguments import JSAArguments
from .jsa_data import Joined, JSAData, load_jsa_data
from .jsa_trainer import JSATrainer
from .printing import conversation_text, score_table
from .rescorer_trainer import RescorerTrainer
from .retriever_trainer import RetrieverTrainer, retrieval_turns
from .run import Run
from .splits import View

__all__ = ["Arguments", "build_model", "train"]

Arguments = JSAArguments


def build_model(args: JSAArguments) -> tuple[KRTODModel, KRTODProcessor]:
    if start := args.model_name_or_path:
        model = KRTODModel.from_pretrained(start)
        model.config.fact_prior &= args.fact_prior  # One that was never learned cannot be switched on.
        return model, KRTODProcessor.from_pretrained(start)
    retriever = KRTODRetriever.from_backbone(args.retriever_name_or_path, args.retriever_layout)
    generator = KRTODGenerator.from_backbone(args.generator_name_or_path)
    tokenizer = make_lossless(AutoTokenizer.from_pretrained(args.generator_name_or_path))
    if len(tokenizer) > generator.backbone.get_input_embeddings().num_embeddings:
        generator.backbone.resize_token_embeddings(len(tokenizer), mean_resizing=False)
        generator.backbone.config.has_added_tokens = True
    window = min(generator.window, 2048)
    context, latent, response = (2, 12.5, 1) if args.choose_facts == "all" else (7, 4, 3)  # Sixteenths of the window.
    processor = KRTODProcessor(
        tokenizer,
        AutoTokenizer.from_pretrained(args.retriever_name_or_path),
        max_context_tokens=int(window * context / 16),
        max_latent_tokens=int(window * latent / 16),
        max_response_tokens=int(window * response / 16),
        max_retriever_tokens=min(args.max_retriever_tokens, retriever.backbone.config.max_position_embeddings // 2 - 1),
    )
    model = KRTODModel.from_parts(retriever, generator, args.with_inference_model)
    model.config.fact_prior = args.fact_prior and args.with_inference_model
    return model, processor


def train(args: JSAArguments) -> dict[str, Any]:
    data = load_jsa_data(args)
    with Run(args, data.fingerprints) as run:
        results = run.earlier_results() or _train(run, args, data)
        columns = {"labelled only": results["labelled_only"]} if "labelled_only" in results else {}
        run.say(score_table(columns | {results["method"]: results}, args.dataset_name, results["split"]))
        run.say(f"\nThe model is in {run.folder / 'model'}")
    return results


def _checkpoint_choice(args: JSAArguments, validation: Sequence[Dialog]) -> dict[str, Any]:
    """The validation score that picks the best checkpoint, from those that the dialogs' labels allow."""
    scores = score_dialogs(validation, validation)
    name = args.metric_for_best_model or ("combined" if "combined" in scores else "bleu")
    if name.removeprefix("eval_") not in scores:
        raise InputError(
            f"The validation dialogs give no {name} score to pick checkpoints by. They need `system` responses, and "
            f"metric_for_best_model must be one of: {', '.join(scores)}."
        )
    return {"metric_for_best_model": name, "greater_is_better": not name.endswith("_rate")}


def _train(run: Run, args: JSAArguments, data: JSAData) -> dict[str, Any]:
    with_kb = [index for index, dialog in enumerate(data.labelled) if any(retrieval_turns(dialog))]
    retriever_epochs = args.retriever_epochs if args.choose_facts == "retrieved" else 0
    if not with_kb and retriever_epochs:
        raise InputError(
            "No labelled dialog has a KB for the retriever to learn from. Give each a `kb`, or set kb_file."
        )
    choice = _checkpoint_choice(args, data.validation)
    model, processor = build_model(args)
    model.config.choose_facts = args.choose_facts
    model.config.fallback_response = args.fallback_response or model.config.fallback_response
    has_last_stage = bool(data.unlabelled and args.jsa_epochs)
    if has_last_stage and args.method != "labelled_only" and model.inference_model is None:
        raise InputError(
            f"Method {args.method} needs an inference model. Set with_inference_model, or jsa_epochs to 0."
        )
    run.say(
        f"{len(data.labelled)} labelled, {len(data.unlabelled)} unlabelled, {len(data.validation)} validation dialogs"
    )
    shared: dict[str, Any] = {"eval_dataset": data.validation, "processing_class": processor}

    def train_language_models(name: str, model: KRTODModel, dialogs: Sequence[Dialog], **settings: Any) -> KRTODModel:
        make_trainer = partial(JSATrainer, train_dataset=dialogs, **shared)
        return run.stage(name, model, make_trainer, **choice, **settings)

    def evaluate(model: KRTODModel, name: str) -> tuple[list[Dialog], dict[str, float]]:
        bot = KnowledgeDialogPipeline(model.eval(), processor=processor, device=args.device)
        return run.score(bot.predict, data.test or data.validation, name)

    def train_retrieval(name: str, model: KRTODModel, trainer: type[RetrieverTrainer], **settings: Any) -> KRTODModel:
        make_trainer = partial(trainer, train_dataset=View(data.labelled, with_kb), **shared)
        best = {"metric_for_best_model": "retrieval_f_score", "greater_is_better": True}
        return run.stage(name, model, make_trainer, **best, **settings)

    model = train_retrieval(
        "retriever",
        model,
        RetrieverTrainer,
        num_train_epochs=retriever_epochs,
        learning_rate=args.retriever_learning_rate,
        per_device_train_batch_size=args.retriever_batch_size or args.per_device_train_batch_size,
    )
    model = train_retrieval(
        "rescorer",
        model,
        RescorerTrainer,
        num_train_epochs=args.rescorer_epochs if retriever_epochs else 0,
        learning_rate=args.rescorer_learning_rate,
        per_device_train_batch_size=args.rescorer_batch_size,
        weight_decay=0.1,
        eval_strategy=IntervalStrategy.NO,  # Validating would take longer than training.
    )
    model = train_language_models("supervised", model, data.labelled, method="labelled_only")
    results: dict[str, Any] = {"method": args.method if has_last_stage else "labelled_only"}
    if has_last_stage:
        if "supervised" in run.stages:
            results["labelled_only"] = evaluate(model, "Scoring the labelled-only model")[1]
        dialogs: Sequence[Dialog] = Joined(data.labelled, data.unlabelled)
        if args.method == "labelled_only":  # As many updates as the other methods get, for a fair comparison.
            repeats = math.ceil(len(dialogs) / len(data.labelled))
            dialogs = View(data.labelled, (list(range(len(data.labelled))) * repeats)[: len(dialogs)])
        model = train_language_models(
            "jsa", model, dialogs, num_train_epochs=args.jsa_epochs, learning_rate=args.jsa_learning_rate
        )
    predictions, scores = evaluate(model, "Scoring the model")
    run.say(conversation_text(predictions[0], (data.test or data.validation)[0]))
    sizes = {name: len(getattr(data, name)) for name in ("labelled", "unlabelled", "validation", "test")}
    results |= {"split": "test" if data.test else "validation", "dialogs": sizes}
    return run.finish(model, processor, predictions if data.test else [], scores | results)
