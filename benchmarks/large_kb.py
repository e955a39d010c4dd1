"""Direct questions about a synthetic catalogue of lookalike plans: a turn's time, and whether its fact is found."""

import argparse
import csv
import random
import statistics
import tempfile
import time
from itertools import product
from pathlib import Path

from krtod.loading import load_pipeline
from modeling_krtod import Fact

_FIRST = (
    "Amber Arctic Bright Cedar Coral Delta Ember Golden Harbor Indigo Jade Lunar Maple Noble Ocean Polar Quartz River"
)
_SECOND = "Arrow Bridge Canyon Comet Falcon Forest Garden Horizon Island Lantern Meadow Orbit Pilot Summit Trail Voyage"
_SLOTS = {
    "price": ("euros", ["how much is {}?", "what does {} cost", "what's the price of {}"]),
    "data": ("GB", ["how much data does {} have?", "how many gigs do I get on {}"]),
    "calls": ("minutes", ["how many minutes come with {}?", "how long can I talk on {}"]),
    "texts": ("messages", ["how many texts does {} include?", "how many messages can I send on {}"]),
}


def catalogue(size: int, rng: random.Random) -> list[Fact]:
    """Every word of a name is shared with hundreds of other plans."""
    names = [" ".join(parts) for parts in product(_FIRST.split(), _SECOND.split(), map(str, range(10, 1000)))]
    chosen = rng.sample(names, size // len(_SLOTS))
    return [Fact(name, slot, f"{rng.randrange(5, 999)} {_SLOTS[slot][0]}") for name in chosen for slot in _SLOTS]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="runs/demo/model")
    parser.add_argument("--sizes", type=int, nargs="+", default=[100, 100_000])
    parser.add_argument("--questions", type=int, default=100)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    bot, rng = load_pipeline(args.model), random.Random(args.seed)
    bot("hello")
    for size in args.sizes:
        facts, times, found, stated = catalogue(size, rng), [], 0, 0
        with tempfile.TemporaryDirectory() as folder:
            with (path := Path(folder, "plans.csv")).open("w", newline="") as file:
                csv.writer(file).writerows([Fact._fields, *facts])
            for fact in rng.choices(facts, k=args.questions):
                start = time.perf_counter()
                answer = bot(rng.choice(_SLOTS[fact.slot][1]).format(fact.entity), kb=path)
                times.append(time.perf_counter() - start)
                found += fact in map(Fact.from_dict, (answer["facts"] + answer["candidates"])[:3])
                stated += fact.to_dict() in (value["fact"] for value in answer["values"] if value["text"] == fact.value)
        print(
            f"{size:,} facts: first turn {times[0]:.1f} s, median {1000 * statistics.median(times):.0f} ms; of "
            f"{args.questions} questions, {found} have their fact among the first three and {stated} get its value"
        )


if __name__ == "__main__":
    main()
