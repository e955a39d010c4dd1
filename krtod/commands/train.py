"""Run a recipe: train, evaluate and export a model."""

import argparse


def add_arguments(parser: argparse.ArgumentParser) -> None:
    # The recipe's own parser reads everything that follows, options included.
    parser.prefix_chars = "+"
    parser.add_argument("words", nargs=argparse.REMAINDER, metavar="[RECIPE] [--setting VALUE ...]")


def run(args: argparse.Namespace) -> None:
    from modeling_krtod.training import main

    main(argv=args.words)
