"""Time each path against the papers' way of computing it, print a table and write it as JSON."""

import argparse
import json
from itertools import chain
from pathlib import Path

import torch

from datasets_scripts import load_dialogs
from krtod.loading import load_pipeline
from modeling_krtod.training.cpu import keep_freed_memory

from .krtod_jobs import serving_jobs, training_jobs
from .timing import compare

TURNS = 8


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="runs/demo/model", help="a trained KRTOD model with an inference model")
    parser.add_argument("--dialogs", default="sgd", help="a corpus whose validation dialogs have fact labels")
    parser.add_argument("--batch_size", type=int, default=2, help="dialogs in a training step")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--output", type=Path, default=Path("runs/benchmark.json"))
    args = parser.parse_args()

    keep_freed_memory()
    torch.manual_seed(0)
    dialogs = [dialog for dialog in load_dialogs(args.dialogs, "validation") if len(dialog["turns"]) == TURNS]
    # Neighbouring dialogs are about the same service.
    dialogs = dialogs[:: max(1, len(dialogs) // (4 * args.repeats * args.batch_size))]
    bot = load_pipeline(args.model)
    bot("hello")  # The first call reads the weights from disk.
    rows = []
    print(f"{'':28}{'baseline (s)':>14}{'ours (s)':>10}{'ratio':>8}")
    for job in chain(serving_jobs(bot, dialogs), training_jobs(bot, dialogs, args.batch_size)):
        rows.append(row := compare(*job, args.repeats))
        print(f"{row['name']:28}{row['baseline_seconds']:14.3f}{row['seconds']:10.3f}{row['ratio']:8.1f}", flush=True)
    args.output.parent.mkdir(parents=True, exist_ok=True)
    args.output.write_text(json.dumps(rows, indent=2) + "\n")


if __name__ == "__main__":
    main()
