"""A MobileCS dialog's local KB and requested values, by the rules of the SereTOD challenge's second track."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

from modeling_krtod.knowledge import Fact

# Entity id -> property -> values. "NA" is the caller, and a goal's "?" marks a property that was asked for.
Records = dict[str, dict[str, list[str]]]

TYPE_SLOT = "类型"
_CALLER, _TYPES_ASKED, _ASKED = "NA", "咨询", "?"
_TYPES = ("业务", "数据业务", "套餐", "主套餐", "附加套餐", "国际漫游业务", "流量包", "长途业务", "4G套餐", "5G套餐")


def empty_records() -> Records:
    return defaultdict(lambda: defaultdict(list))


def parse_records(joined: dict[str, Any]) -> Records:
    """A KB or goal as the challenge's files hold it, with commas between values."""
    records = empty_records()
    for key, entry in joined.items():
        if key == _TYPES_ASKED:
            records[key]["type"] = [item.rpartition("-")[2] for item in entry.split(",")]
        else:
            records[key].update({slot: values.split(",") for slot, values in entry.items()})
    return records


def annotations(info: dict[str, Any], text: str) -> Iterator[tuple[str, str, str]]:
    """The (entity id, property, value) annotations whose words are in `text`. Keys are spelled in two ways."""
    for entity in info.get("ents", []):
        key, name, kind = (entity.get(field, entity.get(f"ent-{field}")) for field in ("id", "name", "type"))
        if key and name and name in text:
            yield key, "name", name
            yield from [(key, "type", kind)] if kind else []
    for triple in info.get("triples", []):
        key, value = triple.get("ent-id", triple.get("id")), triple.get("value")
        if key and value and triple.get("prop") and value in text:
            yield key, triple["prop"], value


def add_to(records: Records, triples: Iterable[tuple[str, str, str]]) -> None:
    for key, slot, value in triples:
        if value not in records[key][slot] and not (slot == "type" and records[key][slot]):
            records[key][slot].append(value)


def _ascii_brackets(intents: str) -> str:
    return intents.translate(str.maketrans("（），", "(),"))


def act_names(intents: str) -> list[str]:
    return [name for name in re.sub(r"\(.*?\)+|\s", "", _ascii_brackets(intents)).split(",") if name]


def questions(intents: str) -> Iterator[tuple[str, str, str]]:
    """What a user's intents ask for: "(ent-1-业务费用,流量总量)" two properties of an entity, "(套餐)" any plan."""
    for arguments in re.findall(r"\((.*?)\)", _ascii_brackets(intents)):
        key = _CALLER
        for argument in filter(None, map(str.strip, arguments.split(","))):
            if of_entity := re.fullmatch(r"(ent-\d+)-?(.*)", argument):
                key, argument = of_entity.groups()
            yield (_TYPES_ASKED, argument, argument) if argument in _TYPES else (key, argument, _ASKED)


def requested_values(goal: Records, kb: Records) -> list[list[str]]:
    """The accepted spellings of each value that Success demands. What the user said themselves does not count."""
    requested = []
    for kind in (kind.lower() for kinds in goal.get(_TYPES_ASKED, {}).values() for kind in kinds):
        of_kind = [entity for entity in kb.values() if kind in map(str.lower, entity.get("type", []))]
        requested.append([name for entity in of_kind for name in entity.get("name", [])])
    for key, slots in goal.items():
        for slot, said in slots.items():
            if _ASKED in said:
                requested.append([value for value in kb.get(key, {}).get(slot, []) if value not in said])
    return [spellings for spellings in requested if spellings]


def kb_facts(kb: Records) -> dict[tuple[str, str, str], Fact]:
    """The fact that stands for each annotation. An entity goes by its longest name, which says the most."""
    facts: dict[tuple[str, str, str], Fact] = {}
    uses: Counter[str] = Counter()
    for key, slots in kb.items():
        name = "用户" if key == _CALLER else max(slots.get("name", []), key=len, default=key)
        uses[name] += 1
        entity = name if uses[name] == 1 else f"{name}({uses[name]})"
        for slot, values in slots.items():
            if slot != "name":
                facts |= {(key, slot, v): Fact(entity, TYPE_SLOT if slot == "type" else slot, v) for v in values}
    return facts
