"""The spoken paper's Tables 2 and 3: each addition, on written and on spoken turns. Other options go to every run."""

import argparse
from collections.abc import Sequence
from pathlib import Path

from datasets_scripts import load_dialogs
from datasets_scripts.dstc11 import DSTC11
from modeling_krtod import D3STProcessor, SpokenD3STModel
from modeling_krtod.metrics import Scorecard, Summary
from modeling_krtod.pipeline_tracking import predict_states

from .rows import Rows, report, table_parser, trained

NAME_SIMILARITY = 0.85


def _rows(args: argparse.Namespace, settings: Sequence[str]) -> Rows:
    spoken = list(load_dialogs(args.spoken))
    written = [d | {"turns": [turn | {"user": turn["transcript"]} for turn in d["turns"]]} for d in spoken]

    def model_of(name: str, **changes: object) -> Path:
        return trained("dstc11/d3st_ablation", args.runs / f"dstc11-{name}", settings, **changes) / "model"

    fixed_order = model_of("fixed-order", random_order=False, replace_values=False)
    random_order, augmented = model_of("random-order", replace_values=False), model_of("augmented")
    corrector = SpokenD3STModel.from_pretrained(args.spoken_model).corrector
    names = args.names or DSTC11("train", None).public_names()
    for name, folder, similarity, corrects in [
        ("baseline", fixed_order, None, False),
        ("+ random order", random_order, None, False),
        ("+ name repair", random_order, NAME_SIMILARITY, False),
        ("+ augmentation", augmented, NAME_SIMILARITY, False),
        ("+ correction", augmented, NAME_SIMILARITY, True),
        ("+ longer training", args.spoken_model, NAME_SIMILARITY, True),
    ]:
        tracker = SpokenD3STModel.from_pretrained(folder).tracker
        tracker.config.name_similarity = similarity
        model = SpokenD3STModel.from_parts(tracker, corrector if corrects else None).eval()
        for form, dialogs in (("written", written), ("spoken", spoken)):
            predictions = list(predict_states(model, D3STProcessor.from_pretrained(folder), dialogs, names=names))
            summary = Summary(Scorecard(predictions, dialogs))
            yield (
                f"{name}, {form}",
                summary.card.scores | {"jga_interval": [round(x, 1) for x in summary.intervals["jga"]]},
            )


def main() -> None:
    parser = table_parser(__doc__)
    parser.add_argument("--runs", type=Path, default=Path("runs"), help="the folder for the runs")
    parser.add_argument("--spoken", default="runs/speech/test.jsonl", help="test dialogs from `krtod speak`")
    parser.add_argument("--spoken_model", default="runs/dstc11-speech/model", help="a tracker with a corrector")
    parser.add_argument("--names", help="the list for repair (default: training's names and all US places)")
    args, settings = parser.parse_known_args()
    report(_rows(args, settings), args.output)


if __name__ == "__main__":
    main()
