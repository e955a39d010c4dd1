"""Write a model's response or state for every turn of some dialogs."""

import argparse


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help="a model folder or Hub repository")
    parser.add_argument("dialogs", metavar="DIALOGS", help="a file of dialogs, or a corpus name")
    parser.add_argument("--output", metavar="FILE.jsonl", required=True, help="where to write; it must not exist")
    parser.add_argument("--kb", metavar="FILE", help="a knowledge base to use instead of the dialogs' own")
    parser.add_argument("--schema", metavar="FILE", help="a schema to track instead of the model's own")
    parser.add_argument("--names", metavar="FILE", help="a name list to use instead of the model's own")
    parser.add_argument("--split", help="the split of a corpus (default: test)")
    parser.add_argument("--data_dir", help="the folder of corpora (default: $KRTOD_DATA_DIR)")
    parser.add_argument("--encoding", help="the text encoding of DIALOGS, if it is not UTF-8")


def run(args: argparse.Namespace) -> None:
    from tqdm.auto import tqdm

    from datasets_scripts import CORPORA, load_dialogs, load_schema
    from modeling_krtod.dialog import write_dialogs
    from modeling_krtod.errors import InputError

    from ..loading import load_pipeline

    split = args.split or ("test" if args.dialogs in CORPORA else None)
    dialogs = load_dialogs(args.dialogs, split, args.data_dir, encoding=args.encoding)
    pipeline = load_pipeline(args.model)
    accepted = {"kb"} if pipeline.task == "knowledge-dialog" else {"schema", "names"}
    options = {name: value for name in ("kb", "schema", "names") if (value := getattr(args, name))}
    for name in options.keys() - accepted:
        raise InputError(f"{args.model} is a {pipeline.task} model, which has no use for --{name}. Leave it out.")
    if "schema" in accepted and args.dialogs in CORPORA:
        options.setdefault("schema", load_schema(args.dialogs, split, args.data_dir))
    predictions = pipeline.predict(dialogs, **options)
    write_dialogs(tqdm(predictions, total=len(dialogs), unit="dialog", disable=None), args.output)
    print(f"Wrote {len(dialogs)} dialogs to {args.output}")
