"""Time each path against the papers' way of computing it, print a table and write it as JSON."""

import argparse
import json
from collections.abc import Iterator
from pathlib import Path

import torch

from krtod.loading import load_pipeline
from modeling_krtod.training.cpu import keep_freed_memory

from .d3st_jobs import correcting_job, tracking_jobs
from .inputs import dialogs_of
from .krtod_jobs import Steps, serving_jobs
from .timing import Comparison, compare


def _comparisons(args: argparse.Namespace) -> Iterator[Comparison]:
    tracker = load_pipeline(args.tracker)
    yield from tracking_jobs(tracker, dialogs_of(args.tracked_dialogs, turns=None))
    yield correcting_job(tracker, dialogs_of(args.spoken_dialogs, turns=None))
    bot, dialogs = load_pipeline(args.model), dialogs_of(args.dialogs)
    yield from serving_jobs(bot, dialogs)
    yield from Steps(bot, dialogs, args.batch_size).jobs()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="runs/demo/model", help="a KRTOD model with an inference model")
    parser.add_argument("--tracker", default="runs/benchmark-d3st/model", help="a tracker with a corrector")
    parser.add_argument("--dialogs", default="sgd", help="a corpus or file with KBs and fact labels")
    parser.add_argument("--tracked_dialogs", default="multiwoz", help="one that the tracker's schema describes")
    parser.add_argument("--spoken_dialogs", default="dstc2", help="one with a recogniser's text")
    parser.add_argument("--batch_size", type=int, default=2, help="dialogs in a training step")
    parser.add_argument("--repeats", type=int, help="instead of each row's own number")
    parser.add_argument("--only", nargs="+", metavar="NAME", help="the rows to time")
    parser.add_argument("--output", type=Path, default=Path("runs/benchmark.json"))
    args = parser.parse_args()

    keep_freed_memory()
    torch.manual_seed(0)
    rows = []
    print(f"{'':18}{'baseline (s)':>14}{'ours (s)':>10}{'ratio':>8}")
    for name, baseline, ours, repeats in _comparisons(args):
        if name in (args.only or [name]):
            rows.append(row := compare(name, baseline, ours, args.repeats or repeats))
            print(f"{name:18}{row['baseline_seconds']:14.3f}{row['seconds']:10.3f}{row['ratio']:8.1f}", flush=True)
    args.output.parent.mkdir(parents=True, exist_ok=True)
    args.output.write_text(json.dumps(rows, indent=2) + "\n")


if __name__ == "__main__":
    main()
