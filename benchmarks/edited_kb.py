"""Does the demo bot read its KB? Change every number in it, and count the answers that state the new one."""

import argparse
import random
import re

from datasets_scripts import load_dialogs
from krtod.loading import load_pipeline

_NUMBER = re.compile(r"\d+")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="runs/demo/model")
    parser.add_argument("--split", default="test")
    args = parser.parse_args()

    rng = random.Random(0)

    def another(number: re.Match[str]) -> str:
        return str(rng.choice([other for other in range(2, 1000) if other != int(number[0])]))

    dialogs = [
        dialog | {"kb": [fact | {"value": _NUMBER.sub(another, fact["value"])} for fact in dialog["kb"]]}
        for dialog in load_dialogs("demo", args.split)
    ]
    outcomes = []
    for dialog, prediction in zip(dialogs, load_pipeline(args.model).predict(dialogs), strict=True):
        values = {(fact["entity"], fact["slot"]): fact["value"] for fact in dialog["kb"]}
        for turn, answer in zip(dialog["turns"], prediction["turns"], strict=True):
            if needed := {n for fact in turn["facts"] for n in _NUMBER.findall(values[fact["entity"], fact["slot"]])}:
                outcomes.append(needed <= set(_NUMBER.findall(answer["system"])))
    print(f"{sum(outcomes)} of {len(outcomes)} answers ({sum(outcomes) / len(outcomes):.1%}) state the new number.")


if __name__ == "__main__":
    main()
