"""Dispatch to the commands. Each is a module with a docstring, `add_arguments(parser)` and `run(args)`."""

import argparse
import importlib
import os
import pkgutil
import sys
from collections.abc import Sequence

from . import commands


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="krtod", description="Train, run and score customer-service and voice bots.")
    subparsers = parser.add_subparsers(required=True, metavar="COMMAND")
    for module in pkgutil.iter_modules(commands.__path__):
        command = importlib.import_module(f"{commands.__name__}.{module.name}")
        subparser = subparsers.add_parser(module.name, help=command.__doc__, description=command.__doc__)
        command.add_arguments(subparser)
        subparser.set_defaults(run=command.run, needs_models=getattr(command, "NEEDS_MODELS", True))
    return parser


def main(argv: Sequence[str] | None = None) -> None:
    args = build_parser().parse_args(argv)
    if argv is None and not args.needs_models:  # With `argv`, the process is the caller's.
        os.environ["_KRTOD_WITHOUT_MODELS"] = "1"
    from modeling_krtod.errors import InputError

    try:
        args.run(args)
    except (InputError, OSError) as error:
        sys.exit(f"krtod: {error}")


if __name__ == "__main__":
    main()
