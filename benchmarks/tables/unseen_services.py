"""A tracker's scores on the test dialogs whose services all occur in training, on those with none, and on the rest."""

from collections import defaultdict

from datasets_scripts import load_dialogs
from modeling_krtod.metrics import score_dialogs

from .rows import report, table_parser


def main() -> None:
    parser = table_parser(__doc__)
    parser.add_argument("--predictions", default="runs/sgd-d3st/predictions.jsonl")
    parser.add_argument("--dialogs", default="sgd")
    args = parser.parse_args()
    trained_on = {service for dialog in load_dialogs(args.dialogs, "train") for service in dialog["services"]}
    references = {dialog["id"]: dialog for dialog in load_dialogs(args.dialogs, "test")}
    groups = defaultdict(list)
    for prediction in load_dialogs(args.predictions):
        seen = [service in trained_on for service in references[prediction["id"]]["services"]]
        groups["seen" if all(seen) else "mixed" if any(seen) else "unseen"].append(prediction)
    rows = (
        (name, score_dialogs(group, [references[dialog["id"]] for dialog in group]) | {"dialogs": len(group)})
        for name, group in sorted(groups.items())
    )
    report(rows, args.output)


if __name__ == "__main__":
    main()
