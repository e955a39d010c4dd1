"""Reading a recipe: the command line over a YAML file over the defaults."""

import dataclasses
import difflib
import importlib
import json
import sys
from collections.abc import Sequence
from importlib.resources import files
from pathlib import Path
from typing import Any, NoReturn, TypeVar

import yaml
from transformers import HfArgumentParser

from ..errors import InputError
from .arguments import RecipeArguments

__all__ = ["main", "parse_recipe"]

Arguments = TypeVar("Arguments", bound=RecipeArguments)

# A task's module has its arguments class, `Arguments`, and `train(args)`.
TASKS = {"jsa": ".jsa_run", "d3st": ".d3st_run"}


class _Parser(HfArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(message)


def _find(name: str, task: str) -> Path:
    """A file, or a recipe that ships with the package: `incar`, `dstc2/d3st` or `recipes/incar/jsa.yaml`."""
    shipped = Path(str(files("krtod_recipes")))
    inside = shipped / name.removeprefix("recipes/")
    for path in (Path(name), inside, Path(f"{inside}.yaml"), *(inside / f"{known}.yaml" for known in (task, *TASKS))):
        if path.is_file():
            return path
    names = sorted(f"{path.parent.name}/{path.stem}" for known in TASKS for path in shipped.glob(f"*/{known}*.yaml"))
    raise InputError(f"{name} is neither a file nor one of the built-in recipes: {', '.join(names)}.")


def _read(path: Path) -> dict[str, tuple[str, Any]]:
    """Each setting with the place where it stands. Single values stay text, for the argument parser to convert."""
    try:
        text = path.read_text(encoding="utf-8-sig")
        root, values = yaml.compose(text), yaml.safe_load(text)
    except (yaml.YAMLError, UnicodeDecodeError) as error:
        raise InputError(f"{path} is not valid UTF-8 YAML: {error}") from error
    if not isinstance(root, yaml.MappingNode):
        raise InputError(f"{path}, line 1: a recipe holds `setting: value` lines, such as `train_file: calls.jsonl`.")
    settings: dict[str, tuple[str, Any]] = {}
    for key, node in root.value:
        where, value = f"{path}, line {key.start_mark.line + 1}", values.get(key.value)
        if key.value in settings:
            raise InputError(f"{where}: {key.value} is set twice. Remove one of them.")
        settings[key.value] = where, node.value if isinstance(node, yaml.ScalarNode) and value is not None else value
    return settings


def _refuse_unknown(where: str, name: str, known: Sequence[str]) -> NoReturn:
    nearest = difflib.get_close_matches(name, known, n=1, cutoff=0.5)
    remedy = f"Did you mean {nearest[0]}?" if nearest else "Remove it; --help lists the settings."
    raise InputError(f"{where}: there is no setting {name}. {remedy}")


def _split(argv: Sequence[str], task: str) -> tuple[Path | None, list[str]]:
    if argv and not argv[0].startswith("-"):
        return _find(argv[0], task), list(argv[1:])
    has_data = any(word.startswith(("--train_file", "--train-file", "--dataset")) for word in argv)
    return None if has_data else _find("demo", task), list(argv)


def parse_recipe(arguments_class: type[Arguments], argv: Sequence[str], task: str) -> Arguments:
    """`argv` is an optional recipe, then `--setting value` pairs. With neither a recipe nor data it is the demo."""
    path, argv = _split(argv, task)
    parser = _Parser(arguments_class, allow_abbrev=False, usage="%(prog)s [RECIPE] [--setting VALUE ...]")
    known = [field.name for field in dataclasses.fields(arguments_class) if field.init]
    values: dict[str, Any] = {}
    for name, (where, value) in (_read(path) if path else {}).items():
        if name == "task":
            if value != task:
                raise InputError(f"{where}: this is a {value} recipe, not a {task} one. Run it with `krtod train`.")
            continue
        if name not in known:
            _refuse_unknown(where, name, known)
        words = value if isinstance(value, list) else [json.dumps(value) if isinstance(value, dict) else value]
        try:
            values[name] = None if value is None else getattr(parser.parse_args([f"--{name}", *map(str, words)]), name)
        except InputError as error:
            raise InputError(f"{where}: {error}") from error
    parser.set_defaults(**values)
    namespace, unknown = parser.parse_known_args(argv)
    if unknown:
        _refuse_unknown("On the command line", unknown[0].lstrip("-").partition("=")[0], known)
    try:
        return arguments_class(**{name: getattr(namespace, name) for name in known})
    except ValueError as error:
        raise InputError(str(error)) from error


def main(task: str | None = None, argv: Sequence[str] | None = None) -> None:
    """Run a recipe. Without `task`, that is the recipe's `task` setting, or else told by the file's name."""
    argv = sys.argv[1:] if argv is None else argv
    try:
        if task is None:
            path, _ = _split(argv, "jsa")
            by_name = "d3st" if path and path.name.startswith("d3st") else "jsa"
            where, task = (_read(path) if path else {}).get("task", ("", by_name))
            if task not in TASKS:
                raise InputError(f"{where}: task is {task}; choose from {', '.join(TASKS)}.")
        module = importlib.import_module(TASKS[task], __package__)
        module.train(parse_recipe(module.Arguments, argv, task))
    except InputError as error:
        sys.exit(f"krtod: {error}")
