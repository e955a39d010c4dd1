"""DSTC11 track 3 (Soltau et al. 2023): MultiWOZ's test dialogs with unseen names and times, written and spoken."""

import csv
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import groupby
from pathlib import Path
from typing import Any

import h5py

from modeling_krtod.dialog import Dialog, Turn, turns_from_messages
from modeling_krtod.errors import InputError
from modeling_krtod.mentions import mention_key
from modeling_krtod.records import open_text, read_json

from .corpus import ForeignFormat, Schema, spellings_of, state_value
from .multiwoz import MultiWOZ, dialog_id, make_schema, make_state
from .store import digest_files

HDF5_SUFFIXES = (".hd5", ".hdf5", ".h5")
_STATION_SLOTS = ("train-departure", "train-destination")
_LINE = re.compile(r"line_nr: \d+ dialog_id: (\S+) turn_id: \d+ text: (user|agent): ?(.*?)(?: ?\bstate: ?([^\n]*))?")
_TIME = re.compile(r"(?<![\d:])(\d{1,2}):([0-5]\d)(?![\d:])(?: ?([ap])(?:m\b|\.m\b\.?))?")


def _twelve_hour(time: re.Match[str]) -> str:
    hour = int(time[1]) % 24
    half = "p" if hour > 12 else time[3] or ("p" if hour == 12 else "a")
    return f"{hour - 12 if hour > 12 else hour}:{time[2]} {half}m"


def _challenge_text(text: str) -> str:
    """Lower case, with times as the challenge writes them: "0:47 am", "5:30 pm"."""
    return _TIME.sub(_twelve_hour, " ".join(text.lower().split()))


def _in_challenge_style(turn: Turn) -> Turn:
    state = {slot: state_value(map(_challenge_text, spellings_of(value))) for slot, value in turn["state"].items()}
    return {"user": _challenge_text(turn["user"]), "system": _challenge_text(turn["system"]), "state": state}


def _messages(path: Path) -> Iterator[tuple[str, dict[str, Any]]]:
    with open_text(path) as file:
        for number, line in enumerate(map(str.strip, file), 1):
            if not line or "END_OF_DIALOG" in line:
                continue
            if not (parts := _LINE.fullmatch(line)):
                raise InputError(
                    f"{path}, line {number}: not like 'line_nr: 1 dialog_id: sng01.json turn_id: 1 text: user: hello'. "
                    "Correct that line."
                )
            message = {"role": parts[2], "content": parts[3]}
            if parts[2] == "user" and parts[4] is not None:
                pairs = (pair.strip().partition("=") for pair in parts[4].split(";"))
                message["state"] = make_state({slot: value.split("|") for slot, _, value in pairs})
            yield dialog_id(parts[1]), message


def _recordings(folder: str | Path) -> dict[str, Path]:
    paths = sorted(path for path in Path(folder).rglob("*") if path.suffix in HDF5_SUFFIXES)
    recordings = {dialog_id(path.stem): path for path in paths}
    if not paths or len(recordings) < len(paths):
        problem = "several recordings of one dialog" if paths else "no .hd5 files"
        raise InputError(f"{folder} holds {problem}. Set `hypotheses` to the folder of one speaker's ID.hd5 files.")
    return recordings


def _heard(path: Path) -> list[str]:
    """The recogniser's text of each user turn. HDF5 sorts groups as text, which puts turn 11 before turn 3."""
    try:
        with h5py.File(path) as file:
            groups = sorted(file, key=lambda name: int(name.rpartition("turn_id:")[2]))
            texts = [file[name].attrs["hyp"] for name in groups]
    except (OSError, ValueError, KeyError) as error:
        raise InputError(f"{path} is not one of the challenge's HDF5 files ({error}). Download it again.") from None
    return [(text.decode() if isinstance(text, bytes) else text).strip() for text in texts]


def _one_a_turn(items: list[Any] | None, dialog: Dialog, source: object) -> Iterator[tuple[Turn, Any]]:
    if items is None or len(items) != len(dialog["turns"]):
        raise InputError(
            f"{source} has {len(items or [])} turns for the dialog {dialog['id']}, whose text has "
            f"{len(dialog['turns'])}. Use files of the same split."
        )
    return zip(dialog["turns"], items, strict=True)


def _read_text(path: Path, gold_file: Path | None) -> Iterator[Dialog]:
    gold = {dialog_id(name): states for name, states in read_json(gold_file).items()} if gold_file else {}
    for name, messages in groupby(_messages(path), lambda pair: pair[0]):
        dialog: Dialog = {"id": name, "turns": turns_from_messages(message for _, message in messages)}
        for turn, state in _one_a_turn(gold.get(name), dialog, gold_file) if gold_file else ():
            pairs = ((f"{domain}-{slot}", value) for domain in state for slot, value in state[domain].items())
            turn["state"] = make_state({slot: value.split("|") for slot, value in pairs})
        yield dialog


class DSTC11Files(ForeignFormat):
    """A text file of the challenge, with its `gold` states and its folder of HDF5 `hypotheses` if they are given."""

    def __init__(self, path: Path, gold: str | Path | None = None, hypotheses: str | Path | None = None) -> None:
        self.path, self.gold, self.folder = path, Path(gold) if gold else None, hypotheses
        recordings = _recordings(hypotheses) if hypotheses else {}
        # The files are mostly audio, so reading the hypotheses is far quicker than hashing them.
        self.heard = {name: _heard(recording) for name, recording in recordings.items()}
        super().__init__(str(path), "train", (digest_files(filter(None, [path, self.gold])), self.heard))

    def dialogs(self) -> Iterator[Dialog]:
        for dialog in _read_text(self.path, self.gold):
            for turn, heard in _one_a_turn(self.heard.get(dialog["id"]), dialog, self.folder) if self.heard else ():
                turn.update(transcript=turn["user"], user=heard, hypotheses=[heard])
            yield dialog


class DSTC11(MultiWOZ):
    """The challenge's written test dialogs, after MultiWOZ's training and dev dialogs in the same style."""

    def files(self) -> list[Path]:
        if self.split == "test":
            return [self.file("dstc11/test.txt"), self.file("dstc11/test.gold.json")]
        return super().files()

    def dialogs(self) -> Iterator[Dialog]:
        if self.split == "test":
            return _read_text(*self.paths)
        return (dialog | {"turns": list(map(_in_challenge_style, dialog["turns"]))} for dialog in super().dialogs())

    def schema(self) -> Schema:
        return make_schema(free_text=_STATION_SLOTS)

    def public_names(self) -> dict[str, list[str]]:
        """Training's names and, for stations, every US place: like the paper's list, it has many test values."""
        names = super().names()
        with open_text(self.file("names/us_cities.csv")) as file:
            places = {row["CITY"].lower() for row in csv.DictReader(file)}
        return names | {slot: sorted(places.union(names.get(slot, []))) for slot in _STATION_SLOTS}

    def names(self) -> dict[str, list[str]]:
        """`public_names` less every value of the test split, whose point is to be unseen."""
        names = self.public_names()
        test = _read_text(self.file("dstc11/test.txt"), self.file("dstc11/test.gold.json"))
        values = (value for dialog in test for turn in dialog["turns"] for value in turn["state"].values())
        barred = {mention_key(spelling) for value in values for spelling in spellings_of(value)}
        kept = {slot: [name for name in listed if mention_key(name) not in barred] for slot, listed in names.items()}
        return {slot: listed for slot, listed in kept.items() if listed}


def submission(dialogs: Iterable[Dialog]) -> dict[str, list[dict[str, Any]]]:
    """Predicted states as the challenge's submission file holds them."""
    entries = defaultdict(list)
    for dialog in dialogs:
        for number, turn in enumerate(dialog["turns"], 1):
            if "state" not in turn:
                raise InputError(
                    f"Dialog {dialog['id']}, turn {number} has no `state`. Convert a tracker's predictions."
                )
            state: dict[str, dict[str, str]] = defaultdict(dict)
            for key, value in turn["state"].items():
                domain, _, slot = key.partition("-")
                state[domain][slot] = spellings_of(value)[0]
            entries[dialog_id(dialog["id"])].append({"response": "", "state": state, "active_domains": []})
    return entries
