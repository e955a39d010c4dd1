"""MobileCS (Liu et al. 2022): China Mobile's service calls, raw or in the SereTOD challenge's formats."""

from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from modeling_krtod.dialog import Dialog, Turn
from modeling_krtod.errors import InputError
from modeling_krtod.records import read_json

from . import mobilecs_goal as goals
from .corpus import Corpus, state_value
from .store import Located

_USER, _AGENT, _USER_INTENT, _AGENT_INTENT = "用户", "客服", "用户意图", "客服意图"
_GENERATED = "-生成"
_SAMPLES = "example.json"

Record = dict[str, Any]


def _records(raw: Any) -> Any:
    return raw.get("content") if isinstance(raw, dict) else raw


def _speakers(record: Record) -> list[str]:
    return [key for key in record if key.startswith("[SPEAKER")]


def is_dialog(raw: Any) -> bool:
    records = _records(raw)
    first = records[0] if isinstance(records, list) and records else None
    return isinstance(first, dict) and (_USER in first or bool(_speakers(first)))


def _agent(records: list[Record]) -> str:
    """Intents are listed in their speakers' order, with slips. Without them, the agent says "at your service"."""
    votes: Counter[str] = Counter()
    for record in records:
        intents = [key for key in record if key in (_USER_INTENT, _AGENT_INTENT)]
        votes.update(name for name, key in zip(_speakers(record), intents, strict=False) if key == _AGENT_INTENT)
    speakers = sorted(_speakers(records[0]), key=lambda name: ("为您服务" not in records[0][name], name))
    return votes.most_common(1)[0][0] if votes else speakers[0]


def _exchanges(records: list[Record]) -> list[tuple[Record, Record]]:
    """Each user utterance with its answer. As in the challenge, the greeting and an unanswered end are dropped."""
    agent = _agent(records)
    exchanges: list[tuple[Record, Record]] = []
    waiting = None
    for record in records:
        for name in _speakers(record):
            utterance = record | {"text": record[name].replace("[UNK]", "")}
            if name != agent:
                waiting = utterance | {"text": waiting["text"] + utterance["text"]} if waiting else utterance
            elif waiting:
                exchanges.append((waiting, utterance))
                waiting = None
    return exchanges


def _with_kb(turns: list[Turn], kb: goals.Records, goal: goals.Records | None, said: list[list[Any]]) -> Dialog:
    """`said` holds the annotations of each response. The goal is the whole dialog's, and goes on the first turn."""
    facts = goals.kb_facts(kb)
    for turn, triples in zip(turns, said, strict=False):
        described = {key for key, slot, _ in triples if slot not in ("name", "type")}
        # An entity that is only named is labelled with its type.
        used = {triple for triple in triples if triple[1] != "type"}
        named = {key for key, _, _ in triples} - described
        turn["facts"] = [facts[t].to_dict() for t in facts if t in used or (t[1] == "type" and t[0] in named)]
    if goal is not None:
        for turn in turns:
            turn["requested"] = []
        turns[0]["requested"] = [state_value(spellings) for spellings in goals.requested_values(goal, kb)]
    return {"kb": [fact.to_dict() for fact in facts.values()], "turns": turns}


def _from_raw(exchanges: list[tuple[Record, Record]]) -> Dialog:
    turns: list[Turn] = [{"user": user["text"], "system": agent["text"]} for user, agent in exchanges]
    if not any(_AGENT_INTENT in agent for _, agent in exchanges):
        return {"turns": turns}
    kb, goal, said = goals.empty_records(), goals.empty_records(), []
    for turn, (user, agent) in zip(turns, exchanges, strict=True):
        asked, answered = (list(goals.annotations(side.get("info", {}), side["text"])) for side in (user, agent))
        goals.add_to(kb, asked + answered)
        goals.add_to(goal, [*asked, *goals.questions(user.get(_USER_INTENT, ""))])
        turn["acts"] = goals.act_names(agent.get(_AGENT_INTENT, ""))
        said.append(answered)
    return _with_kb(turns, kb, goal, said)


def _from_challenge(raw: Record) -> Dialog:
    """A dialog of a processed, test or result file, which has its KB and calls the speakers by their roles."""
    turns, said = [], []
    for record in raw["content"]:
        turn = {"user": record[_USER]}
        suffix = _GENERATED if record.get(_AGENT + _GENERATED) else ""
        if _AGENT + suffix in record:
            turn |= {"system": record[_AGENT + suffix], "acts": goals.act_names(record.get(_AGENT_INTENT + suffix, ""))}
        if not suffix and _AGENT in record:
            said.append(list(goals.annotations(record.get("info", {}), record[_AGENT])))
        turns.append(turn)
    goal = goals.parse_records(raw["goal"]) if "goal" in raw else None
    return _with_kb(turns, goals.parse_records(raw["KB"]), goal, said) | {"KB": raw["KB"]}


def _dialog(raw: Any, notes: Counter[str]) -> Dialog | None:
    records = _records(raw)
    if records and _USER in records[0]:
        return _from_challenge(raw)
    if len({name for record in records for name in _speakers(record)}) != 2:
        reason = "not having two speakers"
    elif any("意图混乱" in f"{list(r)}{r.get(_USER_INTENT)}{r.get(_AGENT_INTENT)}" for r in records):
        reason = "being marked as confused (意图混乱)"
    elif exchanges := _exchanges(records):
        return _from_raw(exchanges)
    else:
        reason = "having no answered utterance"
    notes[f"dialogs skipped for {reason}"] += 1
    return None


def read_records(records: Iterable[tuple[str, Any]], notes: Counter[str]) -> Iterator[Located]:
    for where, raw in records:
        try:
            dialog = _dialog(raw, notes)
        except (KeyError, TypeError, AttributeError) as error:
            raise InputError(f"{where}: not a MobileCS dialog ({error!r}). Correct or remove it.") from error
        if dialog:
            yield where, ({"id": str(raw["id"])} if "id" in raw else {}) | dialog


def _split_of(position: int, is_sample: bool) -> str:
    """The baseline's 8:1:1. The public samples have no unlabelled file, so four of them stand in for it."""
    place = position % 10
    return (
        "test" if place == 0 else "validation" if place == 1 else "unlabelled" if is_sample and place % 2 else "train"
    )


class MobileCS(Corpus):
    SPLITS = ("train", "unlabelled", "validation", "test")

    def files(self) -> list[Path]:
        labelled = sorted(self.root.glob("mobilecs/data_label*.json")) if self.root else []
        if not labelled:
            return [self.file(f"mobilecs/{_SAMPLES}")]
        return [self.file("mobilecs/data_unlabel.json") if self.split == "unlabelled" else labelled[-1]]

    def dialogs(self) -> Iterator[Dialog]:
        path = self.paths[0]
        is_own_file = path.name == "data_unlabel.json"
        is_sample = not is_own_file and not path.name.startswith("data_label")
        for position, raw in enumerate(read_json(path)):
            if is_own_file or _split_of(position, is_sample) == self.split:
                for _, dialog in read_records([(f"{path}, record {position + 1}", raw)], self.notes):
                    self.notes["dialogs from the public samples, as the full corpus is not there"] += is_sample
                    dialog = {"id": f"{self.split}-{position}"} | dialog
                    if self.split == "unlabelled":
                        turns = [{"user": turn["user"], "system": turn["system"]} for turn in dialog["turns"]]
                        dialog = {"id": dialog["id"], "turns": turns}
                    yield dialog


def result_file(dialogs: Iterable[Dialog]) -> list[Record]:
    """Predictions as the challenge's result file holds them. KRTOD predicts no user intent, so that field is empty."""
    results = []
    for dialog in dialogs:
        content = []
        for number, turn in enumerate(dialog["turns"], 1):
            if "system" not in turn:
                raise InputError(
                    f"Dialog {dialog['id']}, turn {number} has no `system`. Convert a model's predictions."
                )
            generated = {_USER_INTENT: "", _AGENT_INTENT: ",".join(turn.get("acts", [])), _AGENT: turn["system"]}
            content.append({_USER: turn["user"]} | {key + _GENERATED: value for key, value in generated.items()})
        results.append({"id": dialog["id"], "KB": dialog.get("KB", {}), "content": content})
    return results
