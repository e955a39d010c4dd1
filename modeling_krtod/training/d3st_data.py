"""The dialogs, schemas and names of a Spoken D3ST run, checked before any training."""

import hashlib
import json
import random
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from datasets_scripts import CORPORA, corpus_splits, load_dialogs, load_names, load_schema

from ..dialog import Dialog
from ..errors import InputError
from ..repair import NameList
from ..schema import Schema
from .d3st_arguments import D3STArguments
from .replacement import ValueReplacer
from .splits import View, load_splits, sample

__all__ = ["D3STData", "count_turns", "load_d3st_data"]

HELD_OUT_NAMES = 5
"""With value replacement, one name in this many is kept for validation."""


@dataclass
class D3STData:
    """`speech` and `speech_validation` are the corrector's dialogs."""

    train: Sequence[Dialog]
    validation: Sequence[Dialog]
    test: Sequence[Dialog]
    speech: Sequence[Dialog]
    speech_validation: Sequence[Dialog]
    schemas: dict[str, Schema]
    names: NameList
    replacer: ValueReplacer | None
    fingerprints: dict[str, str]


def count_turns(dialogs: Sequence[Dialog], label: str) -> int:
    return sum(label in turn for dialog in dialogs for turn in dialog["turns"])


def _digest(content: Any) -> str:
    return hashlib.sha256(json.dumps(content).encode()).hexdigest()


def _schemas(args: D3STArguments) -> dict[str, Schema]:
    """One for each split: SGD's later splits have services that training never sees."""
    splits, corpus = ("train", "validation", "test"), args.dataset_name or ""
    if args.schema_file:
        return dict.fromkeys(splits, Schema.load(args.schema_file))
    if corpus not in CORPORA or not load_schema(corpus, "train", args.data_dir):
        raise InputError("The tracker needs to know its slots. Set schema_file; docs/d3st.md shows the short form.")
    known = corpus_splits(corpus)
    return {
        name: Schema(load_schema(corpus, name if name in known else "train", args.data_dir) or ()) for name in splits
    }


def _check_states(dialogs: Sequence[Dialog], schema: Schema) -> None:
    for dialog in dialogs:
        try:
            schema.select(dialog.get("services"))
            for turn in dialog["turns"]:
                if "state" in turn:
                    schema.join(turn)
        except InputError as error:
            raise InputError(f"Dialog {dialog['id']}: {error}") from error


def _hold_out(names: NameList) -> tuple[NameList, NameList]:
    """Names for training and for validation. A name falls on the same side in every slot's list."""
    sides: tuple[dict[str, list[str]], ...] = ({}, {})
    for slot, values in names.names.items():
        for name in values:
            is_held_out = hashlib.sha256(name.casefold().encode()).digest()[0] % HELD_OUT_NAMES == 0
            sides[is_held_out].setdefault(slot, []).append(name)
    return NameList(sides[0]), NameList(sides[1])


def load_d3st_data(args: D3STArguments) -> D3STData:
    splits = load_splits(args, lambda dialog: count_turns([dialog], "state") > 0)
    schemas = _schemas(args)
    for name in ("train", "validation"):
        if not count_turns(getattr(splits, name), "state"):
            raise InputError(f"No {name} turn has a `state`. Label them; docs/formats.md shows how.")
        _check_states(getattr(splits, name), schemas[name])
    corpus_names = load_names(args.dataset_name, args.data_dir) if args.dataset_name in CORPORA else {}
    own_names = {slot: values for slot, values in corpus_names.items() if slot in schemas["train"].slots}
    names = NameList.load(args.names_file or own_names)
    names.check(schemas["train"].slots)
    fingerprints = splits.fingerprints | {"schema": _digest(schemas["train"].services), "names": _digest(names.names)}

    validation, replacer = splits.validation, None
    if args.replace_values:
        if not (names.names or args.time_format):
            raise InputError("replace_values has nothing to draw from. Set names_file, or time_format for times.")
        seen, unseen = _hold_out(names)
        replacer = ValueReplacer(schemas["train"], seen.names, args.time_format, args.invented_share, args.kept_share)
        fixed = ValueReplacer(schemas["validation"], unseen.names, args.time_format, args.invented_share)
        validation = [fixed(dialog, random.Random(dialog["id"])) for dialog in validation]

    speech, speech_validation = splits.train, splits.validation
    if args.speech_file:
        spoken = load_dialogs(args.speech_file)
        fingerprints["speech"] = spoken.fingerprint
        speech = View(spoken, [index for index in range(len(spoken)) if index % 10])
        speech_validation = sample(View(spoken, range(0, len(spoken), 10)), args.max_eval_dialogs)
    if args.corrector_name_or_path and not all(count_turns(part, "transcript") for part in (speech, speech_validation)):
        raise InputError(
            "The corrector needs training and validation turns with a `transcript`. Make some with `krtod speak` and "
            "set speech_file, or leave corrector_name_or_path unset."
        )
    return D3STData(
        splits.train, validation, splits.test, speech, speech_validation, schemas, names, replacer, fingerprints
    )
