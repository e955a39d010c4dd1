"""JSA-KRTOD's Table 2: what unlabelled dialogs add to a tenth of the labels. Other options go to every run."""

import argparse
import json
from collections.abc import Sequence
from pathlib import Path
from statistics import mean

from datasets_scripts import load_dialogs
from modeling_krtod.metrics import Scorecard
from modeling_krtod.metrics.significance import compare

from .rows import Rows, report, table_parser, trained

SCORES = ("entity_f1", "bleu", "success", "combined")
SAMPLER_FIGURES = ("acceptance_rate", "malformed_rate", "latent_accuracy", "invented_fact_rate")


def _sampler_figures(run: Path) -> dict[str, float]:
    history = json.loads((run / "stages/jsa/done.json").read_text())["history"]
    logged = {name: [entry[name] for entry in history if name in entry] for name in SAMPLER_FIGURES}
    return {name: mean(values) for name, values in logged.items() if values}


def _rows(args: argparse.Namespace, settings: Sequence[str]) -> Rows:
    references = list(load_dialogs(args.dataset_name, "test"))
    settings = [*settings, "--dataset_name", args.dataset_name]

    def scorecard(run: Path) -> Scorecard:
        return Scorecard(list(load_dialogs(run / "predictions.jsonl")), references)

    start = trained("incar/jsa_few_labels", args.runs / "incar-few-labels", settings)
    yield "start", {name: scorecard(start).scores[name] for name in SCORES}
    control = "labelled_only", args.ratios[0]
    for seed in args.seeds:
        cards: dict[tuple[str, int], Scorecard] = {}
        ratios = args.ratios if seed == args.seeds[0] else args.ratios[:1]
        for method, ratio in [control, *((m, r) for r in ratios for m in ("pseudo_label", "jsa"))]:
            changes = {"model_name_or_path": start / "model", "method": method, "unlabelled_ratio": ratio, "seed": seed}
            run = trained("incar/jsa_last_stage", args.runs / f"incar-{method}-{ratio}-{seed}", settings, **changes)
            card = cards[method, ratio] = scorecard(run)
            rivals = [rival for rival in [control, ("pseudo_label", ratio)] if rival[0] != method]
            p_values = {
                f"p of {name} against {rival[0]}": compare(card, cards[rival])[name]["p_value"]
                for rival in rivals
                if rival in cards
                for name in ("entity_f1", "combined")
            }
            scores = {name: card.scores[name] for name in SCORES}
            yield f"{method} {ratio}:1 seed {seed}", scores | _sampler_figures(run) | p_values


def main() -> None:
    parser = table_parser(__doc__)
    parser.add_argument("--runs", type=Path, default=Path("runs"), help="the folder for the runs")
    parser.add_argument("--dataset_name", default="incar")
    parser.add_argument("--seeds", type=int, nargs="+", default=[1, 2, 3])
    parser.add_argument("--ratios", type=int, nargs="+", default=[9, 1], help="only the first is run with every seed")
    args, settings = parser.parse_known_args()
    report(_rows(args, settings), args.output)


if __name__ == "__main__":
    main()
