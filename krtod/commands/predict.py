"""Write a model's response or state for every turn of some dialogs."""

import argparse


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help="a model folder or Hub repository")
    parser.add_argument("dialogs", metavar="DIALOGS", help="a file of dialogs, or a corpus name")
    parser.add_argument("--output", metavar="FILE.jsonl", required=True, help="where to write; it must not exist")
    parser.add_argument("--kb", metavar="FILE", help="a knowledge base to use instead of the dialogs' own")
    parser.add_argument("--threshold", type=float, help="the probability from which a fact is selected")
    parser.add_argument("--choose_facts", choices=["retrieved", "all", "gold"], help="what the generator is given")
    parser.add_argument("--tracker", metavar="MODEL", help="choose facts by querying the KB with this tracker's state")
    parser.add_argument(
        "--ungrounded", action="store_true", default=None, help="let responses state values that nothing supports"
    )
    parser.add_argument("--schema", metavar="FILE", help="a schema to track instead of the model's own")
    parser.add_argument("--names", metavar="FILE", help="a name list to use instead of the model's own")
    parser.add_argument("--split", help="the split of a corpus (default: test)")
    parser.add_argument("--data_dir", help="the folder of corpora (default: $KRTOD_DATA_DIR)")
    parser.add_argument("--encoding", help="the text encoding of DIALOGS, if it is not UTF-8")


def run(args: argparse.Namespace) -> None:
    from tqdm.auto import tqdm

    from datasets_scripts import CORPORA, load_dialogs, load_schema
    from modeling_krtod.dialog import write_dialogs
    from modeling_krtod.fact_choosers import StateQuery
    from modeling_krtod.pipeline_tracking import TRACKING_TASK

    from ..loading import load_pipeline, task_options

    split = args.split or ("test" if args.dialogs in CORPORA else None)
    dialogs = load_dialogs(args.dialogs, split, args.data_dir, encoding=args.encoding)
    pipeline = load_pipeline(args.model)
    options = task_options(pipeline, args)
    if options.pop("ungrounded", False):
        options["grounded"] = False
    if tracker := options.pop("tracker", None):
        options["choose_facts"] = StateQuery(load_pipeline(tracker, TRACKING_TASK))
    if pipeline.task == TRACKING_TASK and args.dialogs in CORPORA:
        options.setdefault("schema", load_schema(args.dialogs, split, args.data_dir))
    predictions = pipeline.predict(dialogs, **options)
    write_dialogs(tqdm(predictions, total=len(dialogs), unit="dialog", disable=None), args.output)
    print(f"Wrote {len(dialogs)} dialogs to {args.output}")
