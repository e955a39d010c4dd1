import copy
import random
import re

from d3st_kit import SCHEMA
from hypothesis import given
from hypothesis import strategies as st

from modeling_krtod.spoken_forms import parse_time
from modeling_krtod.training.replacement import ValueReplacer

NEW = ["Peñafiel", "Blue Door", "Old Mill", "Kettle", "Fig Tree", "Lantern"]
REPLACER = ValueReplacer(SCHEMA, {"table-name": NEW, "taxi-destination": NEW}, "12h")


def booking(first, second, time):
    booked = {"table-name": second, "table-time": time, "table-area": "north"}
    turns = [
        {"user": f"[{first.upper()}] in the north", "system": f"[{first}] is full. [{second}] has [{time}]."},
        {"user": f"[{second}] then, at [{time}]", "transcript": f"[{second}]", "hypotheses": [f"[{second}]"]},
        {"user": "and a taxi there"},
    ]
    states = [{"table-name": [first, f"the {first}"]}, booked, booked | {"taxi-destination": second}]
    return {"id": "d", "turns": [turn | {"state": state} for turn, state in zip(turns, states, strict=True)]}


def marked(text):
    return re.findall(r"\[(.*?)\]", text)


@given(
    names=st.permutations(["acorn", "acorn house", "nandos", "kettle"]),
    time=st.times().map(lambda time: f"{time:%H:%M}"),
    seed=st.integers(),
)
def test_text_and_states_change_together(names, time, seed):
    dialog = booking(*names[:2], time)
    original = copy.deepcopy(dialog)
    one, two, three = REPLACER(dialog, random.Random(seed))["turns"]
    first, second, when = one["state"]["table-name"], two["state"]["table-name"], two["state"]["table-time"]
    assert first != second and {first, second} <= set(NEW)
    assert marked(one["user"]) == [first] and marked(one["system"])[:2] == [first, second]
    assert marked(two["user"])[0] == marked(two["transcript"])[0] == marked(two["hypotheses"][0])[0] == second
    for said in (marked(one["system"])[2], marked(two["user"])[1]):
        assert parse_time(said).minutes == parse_time(when).minutes
    assert re.fullmatch(r"\d\d?:\d\d [ap]m", when)
    assert three["state"] == {
        "table-name": second,
        "taxi-destination": second,
        "table-time": when,
        "table-area": "north",
    }
    assert dialog == original


def test_each_draw_is_new_and_a_seed_repeats_it():
    dialog, rng = booking("acorn", "nandos", "17:30"), random.Random(0)
    first = REPLACER(dialog, rng)
    assert first != REPLACER(dialog, rng)
    assert first == REPLACER(dialog, random.Random(0))


def test_invented_names_reach_text_and_state_alike():
    replacer, rng = ValueReplacer(SCHEMA, {"table-name": NEW}, None, invented_share=1), random.Random(0)
    turns = [replacer(booking("acorn", "nandos", "17:30"), rng)["turns"][1] for _ in range(9)]
    assert all(marked(turn["user"]) == [turn["state"]["table-name"], "17:30"] for turn in turns)
    assert {turn["state"]["table-name"] for turn in turns} - set(NEW)


def test_a_value_that_the_text_does_not_say_is_kept():
    state = {"table-name": "acorn house", "table-time": "12:00", "taxi-destination": "dontcare"}
    turns = [{"user": "the acorn at noon", "system": "acorn house it is", "state": state}]
    assert REPLACER({"turns": turns}, random.Random(0))["turns"] == [
        turns[0] | {"state": state | {"table-time": "12:00 pm"}}
    ]


def drawn_names(names, count=300, **shares):
    replacer, rng = ValueReplacer(SCHEMA, names, None, **shares), random.Random(0)
    dialog = {"turns": [{"user": "at acorn inn", "state": {"table-name": "acorn inn"}}]}
    return [replacer(dialog, rng)["turns"][0]["state"]["table-name"] for _ in range(count)]


def test_some_names_are_kept():
    assert 60 < drawn_names({"table-name": NEW}, kept_share=0.3).count("acorn inn") < 120


def test_a_short_list_does_not_narrow_the_names_that_are_trained_on():
    places = [f"place{number}" for number in range(500)]
    short = drawn_names({"table-name": NEW, "taxi-destination": places}, invented_share=0.5)
    assert sum(name in NEW for name in short) < 30 and len(set(short)) > 250
    assert 120 < sum(name in places for name in drawn_names({"table-name": places}, invented_share=0.5)) < 220
