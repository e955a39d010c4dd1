"""Score predictions against references, with intervals, a significance test and a report."""

import argparse
import json
from pathlib import Path

NEEDS_MODELS = False


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("predictions", metavar="PREDICTIONS", help="a file of predicted dialogs")
    parser.add_argument("references", metavar="REFERENCES", help="a file or folder of dialogs, or a corpus name")
    parser.add_argument("--against", metavar="OTHER", help="another system's predictions, for a matched-pairs test")
    parser.add_argument("--json", action="store_true", help="print JSON instead of a table")
    parser.add_argument("--report", metavar="FILE.html", help="also write a page that shows the errors")
    parser.add_argument("--split", help="the split of a reference corpus or folder (default: test)")
    parser.add_argument("--data_dir", help="the folder of corpora (default: $KRTOD_DATA_DIR)")


def run(args: argparse.Namespace) -> None:
    from datasets_scripts import corpus_splits, load_dialogs
    from modeling_krtod.errors import InputError
    from modeling_krtod.metrics import Scorecard, Summary, render_report
    from modeling_krtod.saving import atomic_writer

    split = args.split or ("test" if "test" in corpus_splits(args.references) else None)
    references = list(load_dialogs(args.references, split=split, data_dir=args.data_dir))

    def scorecard(path: str) -> Scorecard:
        predictions = list(load_dialogs(path))
        try:
            return Scorecard(predictions, references)
        except InputError as error:
            raise InputError(f"{path}: {error}") from None

    summary = Summary(scorecard(args.predictions), scorecard(args.against) if args.against else None)
    if args.report:
        # Names only: a report is passed around, and paths say more than its readers need.
        title = f"{Path(args.predictions).name} scored on {Path(args.references).name}"
        with atomic_writer(args.report) as file:
            file.write(render_report(summary, title))
    print(json.dumps(summary.to_dict(), indent=2) if args.json else summary)
