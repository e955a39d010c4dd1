"""How often a bot states an unsupported value, and what preventing that does to its scores."""

import argparse

from datasets_scripts import load_dialogs
from krtod.loading import load_pipeline
from modeling_krtod.metrics import score_dialogs


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="runs/incar/model")
    parser.add_argument("--dialogs", default="incar")
    parser.add_argument("--split", default="test")
    args = parser.parse_args()
    bot, dialogs = load_pipeline(args.model), load_dialogs(args.dialogs, args.split)
    for grounded in (False, True):
        predictions = list(bot.predict(dialogs, grounded=grounded))
        turns = [turn for dialog in predictions for turn in dialog["turns"]]
        unsupported = sum(not all(value["supported"] for value in turn["values"]) for turn in turns)
        scores = score_dialogs(predictions, dialogs)
        print(
            f"grounded={grounded}: of {len(turns)} responses, {unsupported} state an unsupported value and "
            f"{sum(turn['fell_back'] for turn in turns)} are the fallback;",
            ", ".join(f"{name} {scores[name]:.1f}" for name in ("entity_f1", "bleu", "stray_value_rate")),
        )


if __name__ == "__main__":
    main()
