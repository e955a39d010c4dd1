"""JSA-KRTOD's Table 1: one generator with each way of choosing its facts, and without grounding."""

import argparse
from typing import Any

from datasets_scripts import load_dialogs
from krtod.loading import load_pipeline
from modeling_krtod.fact_choosers import StateQuery
from modeling_krtod.metrics import score_dialogs

from .rows import Rows, report, table_parser

WAYS: dict[str, dict[str, Any]] = {
    "ungrounded": {"grounded": False},
    "retrieved": {"choose_facts": "retrieved"},
    "all": {"choose_facts": "all"},
    "gold": {"choose_facts": "gold"},
}


def _rows(args: argparse.Namespace) -> Rows:
    bot, dialogs = load_pipeline(args.model), load_dialogs(args.dialogs, args.split)
    ways = {name: WAYS[name] for name in args.ways}
    if args.tracker:
        ways["query"] = {"choose_facts": StateQuery(load_pipeline(args.tracker))}
    for name, options in ways.items():
        predictions = list(bot.predict(dialogs, **options))
        turns = [turn for dialog in predictions for turn in dialog["turns"]]
        counts = {
            "responses": len(turns),
            "fell_back": sum(turn["fell_back"] for turn in turns),
            "unsupported": sum(not all(value["supported"] for value in turn["values"]) for turn in turns),
        }
        yield name, score_dialogs(predictions, dialogs) | counts


def main() -> None:
    parser = table_parser(__doc__)
    parser.add_argument("--model", default="runs/incar/model")
    parser.add_argument("--dialogs", default="incar")
    parser.add_argument("--split", default="test")
    parser.add_argument("--ways", nargs="+", choices=list(WAYS), default=list(WAYS))
    parser.add_argument("--tracker", help="adds the KB-query system, with this tracker's states")
    args = parser.parse_args()
    report(_rows(args), args.output)


if __name__ == "__main__":
    main()
