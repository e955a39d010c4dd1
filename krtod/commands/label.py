"""Label raw logs with facts and acts, the least sure first, for you to correct and train on."""

import argparse
import hashlib
from pathlib import Path
from typing import Any

_DIALOGS_AT_ONCE = 8


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help="a bot that was trained with an inference model")
    parser.add_argument("logs", metavar="LOGS", help="a file of dialogs, or a corpus name")
    parser.add_argument("--output", metavar="FILE", type=Path, required=True, help="a new .xlsx, .csv or .jsonl file")
    parser.add_argument("--kb", metavar="FILE", help="allow only these facts in dialogs that have no KB of their own")
    parser.add_argument("--num_proposals", type=int, default=4, help="samples for each turn, besides the best guess")
    parser.add_argument("--split", help="the split of a corpus")
    parser.add_argument("--data_dir", help="the folder of corpora (default: $KRTOD_DATA_DIR)")
    parser.add_argument("--encoding", help="the text encoding of LOGS, if it is not UTF-8")


def run(args: argparse.Namespace) -> None:
    from filelock import FileLock, Timeout

    from datasets_scripts.turn_table import TURN_TABLE_SUFFIXES, write_turn_table
    from modeling_krtod import InputError
    from modeling_krtod.dialog import write_dialogs
    from modeling_krtod.saving import refuse_existing
    from modeling_krtod.training.labelling import least_confidence

    refuse_existing(args.output)
    if args.output.suffix.lower() not in (*TURN_TABLE_SUFFIXES, ".jsonl"):
        raise InputError(f"Cannot tell what to write to {args.output}. End its name in .xlsx, .csv or .jsonl.")
    # The name has no extension, so the same labels can go to another kind of file if writing one fails.
    progress = args.output.with_name(f"{args.output.stem}.labelling")
    try:
        with FileLock(f"{progress}.lock", timeout=0):
            journal = _label(args, progress)
            order = sorted(zip(map(least_confidence, journal.read(journal.offsets)), journal.offsets, strict=True))
            write = write_dialogs if args.output.suffix.lower() == ".jsonl" else write_turn_table
            write(journal.read(offset for _, offset in order), args.output)
            progress.unlink()
    except Timeout:
        raise InputError(f"{args.output} is being written by another run.") from None
    except KeyboardInterrupt:
        raise SystemExit("Stopped. Run the same command again to go on.") from None
    Path(f"{progress}.lock").unlink(missing_ok=True)
    print(f"Wrote {len(order)} model-labelled dialogs to {args.output}, the least sure first")


def _label(args: argparse.Namespace, progress: Path) -> Any:
    from tqdm.auto import tqdm

    from datasets_scripts import load_dialogs
    from modeling_krtod import InputError, KnowledgeBase
    from modeling_krtod.data import with_kb
    from modeling_krtod.pipeline_dialog import DIALOG_TASK
    from modeling_krtod.prepared_weights import sampled_values
    from modeling_krtod.training.labelling import label_dialogs

    from ..journal import Journal
    from ..loading import load_pipeline

    logs = load_dialogs(args.logs, args.split, args.data_dir, encoding=args.encoding)
    kb = KnowledgeBase.from_file(args.kb).facts if args.kb else None
    bot = load_pipeline(args.model, DIALOG_TASK)
    if not bot.model.inference_model:
        raise InputError(f"{args.model} has no inference model to label with. Train one with with_inference_model.")
    job = repr([logs.fingerprint, kb, args.num_proposals, sampled_values(bot.model.parameters())])
    journal = Journal(progress, hashlib.sha256(job.encode()).hexdigest())
    with tqdm(total=len(logs), initial=len(journal.offsets), unit="dialog", disable=None) as bar:
        while batch := logs[len(journal.offsets) : len(journal.offsets) + _DIALOGS_AT_ONCE]:
            known = [with_kb(dialog, kb, for_labelling=True) for dialog in batch]
            labelled = label_dialogs(bot.model, bot.processor, known, args.num_proposals)
            journal.extend(map(_with_labels, batch, labelled))
            bar.update(len(batch))
    return journal


def _with_labels(dialog: dict[str, Any], labelled: dict[str, Any]) -> dict[str, Any]:
    """The shared KB is not repeated in every dialog."""
    turns = zip(dialog["turns"], labelled["turns"], strict=True)
    return dialog | {"turns": [turn | {name: new[name] for name in new if name != "kb"} for turn, new in turns]}
