"""The time of every other path that users call, on a small and a large input. Commands include their start."""

import argparse
import os
import random
import string
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from itertools import cycle, islice
from pathlib import Path

from datasets_scripts import load_dialogs, load_names, load_schema
from krtod.loading import load_pipeline
from modeling_krtod import NameList, Schema
from modeling_krtod.dialog import Dialog, write_dialogs
from modeling_krtod.repair import Repairer
from modeling_krtod.training.replacement import ValueReplacer

from .timing import seconds

Timings = Iterator[tuple[str, float]]
REPAIRS = 20


def _repeated(dialogs: Sequence[Dialog], count: int) -> Iterator[Dialog]:
    return (dialog | {"id": str(number)} for number, dialog in enumerate(islice(cycle(dialogs), count)))


def _commands(args: argparse.Namespace, folder: Path) -> Timings:
    def krtod(*words: object) -> float:
        command = [sys.executable, "-m", "krtod", *map(str, words)]
        cold = os.environ | {"HF_DATASETS_CACHE": tempfile.mkdtemp(dir=folder)}
        return seconds(subprocess.run, command, env=cold, check=True, capture_output=True)

    def file_of(split: str, count: int) -> Path:
        write_dialogs(_repeated(load_dialogs("demo", split), count), path := folder / f"{split}-{count}.jsonl", True)
        return path

    yield "krtod --help", krtod("--help")
    for count in (10, 100 * args.size):
        source = file_of("train", count)
        yield f"convert, {count} dialogs", krtod("convert", source, "--output", folder / f"converted-{count}.jsonl")
        yield f"score, {count} dialogs", krtod("score", source, source)
    for count in (1, args.size):
        for name, split in (("predict", "train"), ("label", "unlabelled")):
            output = folder / f"{name}-{count}.jsonl"
            yield f"{name}, {count} dialogs", krtod(name, args.model, file_of(split, count), "--output", output)


def _repair(count: int) -> Timings:
    rng = random.Random(0)
    names = [" ".join("".join(rng.choices(string.ascii_lowercase, k=7)) for _ in range(2)) for _ in range(count)]
    (slot,) = Schema.load({"shop": {"slots": {"name": "name of the shop"}}}).slots.values()
    repairer = Repairer(NameList({slot.key: names}), 0.85, None)
    first, *later = (seconds(repairer, slot, name[1:]) for name in rng.sample(names, REPAIRS + 1))
    yield f"repair against {count} names, the first", first
    yield f"repair against {count} names, each later one", sum(later) / REPAIRS


def _augmentation(corpus: str, count: int) -> Timings:
    replace = ValueReplacer(Schema(load_schema(corpus, "train") or ()), load_names(corpus), "12h", 0.5)
    dialogs, rng = list(_repeated(load_dialogs(corpus, "train"), count)), random.Random(0)
    yield f"augmentation, {count} dialogs", seconds(list, (replace(dialog, rng) for dialog in dialogs))


def _timings(args: argparse.Namespace) -> Timings:
    for name, model in (("bot", args.model), ("tracker", args.tracker)):
        yield f"loading a {name} and its first turn", seconds(lambda path: load_pipeline(path)("hello"), model)
    with tempfile.TemporaryDirectory() as folder:
        yield from _commands(args, Path(folder))
    for count in (1_000, 5_000 * args.size):
        yield from _repair(count)
    for count in (10, 10 * args.size):
        yield from _augmentation(args.augmented, count)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="runs/demo/model")
    parser.add_argument("--tracker", default="runs/benchmark-d3st/model")
    parser.add_argument("--augmented", default="dstc11", help="a corpus with name lists")
    parser.add_argument("--size", type=int, default=200, help="the dialogs of the large prediction; all else scales")
    for name, time in _timings(parser.parse_args()):
        print(f"{name}: {time:.4f} s", flush=True)


if __name__ == "__main__":
    main()
