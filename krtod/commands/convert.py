"""Read a corpus or your own files, say what they hold, and write them in the dialog format or another."""

import argparse
import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from datasets_scripts import Dialogs

NEEDS_MODELS = False

_READER_OPTIONS = {
    "encoding": "the encoding of a file that is not UTF-8, such as cp1252",
    "separator": "the character between a table's columns",
    "sheet": "the sheet of a workbook",
    "header_row": "the row of a table's header, counted from 1",
    "id_column": "the column of a call log that holds the dialog's id",
    "speaker_column": "the column that says who speaks",
    "text_column": "the column that holds the utterance",
    "user_speakers": "the speakers who are the user, with commas between",
    "agent_speakers": "the speakers who are the agent, with commas between",
    "entity_column": "the column of a KB that names each row",
    "gold": "the gold states of a DSTC11 text file",
    "hypotheses": "a folder of DSTC11's HDF5 files, whose recogniser text becomes the user's turns",
}
_FORMATS = {"": "parquet", ".jsonl": "jsonl", ".xlsx": "table", ".csv": "table"}
_OVERLAPS_SHOWN = 20


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("source", metavar="SOURCE", help="a corpus name, a file or a folder")
    parser.add_argument("--split", help="the split to write (default: train, or every split for Parquet)")
    parser.add_argument(
        "--output", type=Path, help="a .jsonl, .xlsx or .csv file, or a folder; without it, only report"
    )
    parser.add_argument(
        "--format",
        choices=["jsonl", "parquet", "table", "dstc11", "mobilecs", "kb"],
        help="what to write: dstc11 and mobilecs are the challenges' submission files, and kb reads SOURCE as a KB and "
        "writes its facts (default: by the extension of --output, and parquet for a folder)",
    )
    parser.add_argument("--kb", metavar="FILE", help="a KB for the dialogs that have none")
    parser.add_argument("--derive-facts", "--derive_facts", action="store_true", help="label facts from the responses")
    parser.add_argument("--data_dir", help="the folder of corpora (default: $KRTOD_DATA_DIR)")
    group = parser.add_argument_group("reading SOURCE")
    for name, about in _READER_OPTIONS.items():
        group.add_argument(f"--{name}", type=int if name == "header_row" else str, help=about)


def run(args: argparse.Namespace) -> None:
    from modeling_krtod.saving import refuse_existing

    if args.output:
        refuse_existing(args.output)
    options = {name: getattr(args, name) for name in _READER_OPTIONS if getattr(args, name) is not None}
    if args.format == "kb":
        _convert_kb(args.source, args.output, options)
    else:
        _convert_dialogs(args, options)
    if args.output:
        print(f"Wrote {args.output}")


def _convert_kb(source: str, output: Path | None, options: dict[str, Any]) -> None:
    from datasets_scripts.files import TABLE_OPTIONS, only_options
    from modeling_krtod.dialog import write_dialogs
    from modeling_krtod.knowledge import KnowledgeBase

    kb = KnowledgeBase.from_file(source, **only_options(options, (*TABLE_OPTIONS, "entity_column"), "a KB"))
    entities, slots = (list(dict.fromkeys(fact[field] for fact in kb)) for field in (0, 1))
    print(
        f"{len(kb):,} facts\n{len(entities):,} entities, first {entities[:5]}\n{len(slots):,} slots, first {slots[:10]}"
    )
    if output:
        write_dialogs(kb.to_dicts(), output)


def _convert_dialogs(args: argparse.Namespace, options: dict[str, Any]) -> None:
    from datasets_scripts import corpus_splits, describe, find_overlap, load_dialogs
    from modeling_krtod.errors import InputError

    output_format = args.format or _FORMATS.get(args.output.suffix.lower() if args.output else ".jsonl")
    if not output_format:
        raise InputError(
            f"Cannot tell what to write to {args.output}. End its name in .jsonl or .xlsx, or set --format."
        )
    names = corpus_splits(args.source) or (args.split or "train",)
    first = args.split or names[0]
    writes_one = bool(args.split or (args.output and output_format != "parquet"))
    splits, chosen = {}, {}
    for name in dict.fromkeys([first, *names]):
        is_chosen = name == first or not writes_one
        try:
            splits[name] = load_dialogs(args.source, name, args.data_dir, **options)
        except InputError as error:
            if is_chosen and (writes_one or args.output or len(names) == 1):
                raise
            print(f"{name}: not read. {error}")
            continue
        if is_chosen:
            chosen[name] = _labelled(splits[name], args.kb, args.derive_facts)
            print(name if len(names) > 1 else args.source, *describe(chosen[name]), *splits[name].notes, sep="\n  ")
    if not chosen:
        raise InputError(f"No split of {args.source} could be read.")
    if len(splits) > 1:
        overlaps = find_overlap(splits)
        print(
            f"Dialogs in more than one of {', '.join(splits)}: {len(overlaps):,}",
            *overlaps[:_OVERLAPS_SHOWN],
            sep="\n  ",
        )
    if args.output:
        _write(chosen, args.output, output_format)


def _labelled(dialogs: "Dialogs", kb_file: str | None, derive: bool) -> "Dialogs":
    from datasets_scripts.store import transformed
    from modeling_krtod.data import with_kb
    from modeling_krtod.errors import InputError
    from modeling_krtod.knowledge import KnowledgeBase

    if not kb_file and not derive:
        return dialogs
    shared = KnowledgeBase.from_file(kb_file).facts if kb_file else None
    if not kb_file and not any("kb" in record for dialog in dialogs for record in [dialog, *dialog["turns"]]):
        raise InputError("No dialog has a KB to derive facts from. Give one with --kb FILE.")
    return transformed(dialogs, lambda dialog: with_kb(dialog, shared, derive), (shared, derive))


def _write(splits: dict[str, "Dialogs"], output: Path, output_format: str) -> None:
    from datasets_scripts import dstc11, mobilecs, write_parquet_folder
    from datasets_scripts.turn_table import write_turn_table
    from modeling_krtod.dialog import write_dialogs
    from modeling_krtod.saving import atomic_writer

    dialogs = next(iter(splits.values()))
    if output_format == "parquet":
        write_parquet_folder(splits, output)
    elif output_format == "table":
        write_turn_table(dialogs, output)
    elif output_format == "jsonl":
        write_dialogs(dialogs, output)
    else:
        submission = dstc11.submission(dialogs) if output_format == "dstc11" else mobilecs.result_file(dialogs)
        with atomic_writer(output) as file:
            json.dump(submission, file, ensure_ascii=False, indent=1)
