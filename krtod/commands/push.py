"""Upload a trained model, with its card, to the Hugging Face Hub."""

import argparse
from pathlib import Path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", type=Path, help="a run's folder, its `model` folder or a checkpoint")
    parser.add_argument("repository", metavar="REPOSITORY", help="such as your-name/support-bot")
    parser.add_argument("--public", action="store_true", help="make a new repository public (default: private)")


def run(args: argparse.Namespace) -> None:
    from modeling_krtod.errors import InputError
    from modeling_krtod.training.hub import create_repository, push

    folder = args.model / "model" if (args.model / "run.json").exists() else args.model
    if not (folder / "config.json").exists():
        raise InputError(f"{args.model} holds no model. Give the folder of a run that has finished.")
    print(f"Uploaded to {push(folder, create_repository(args.repository, private=not args.public))}")
