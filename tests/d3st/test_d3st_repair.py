import random

import pytest
from d3st_kit import SCHEMA
from hypothesis import given
from hypothesis import strategies as st

from modeling_krtod import InputError, NameList
from modeling_krtod.repair import Repairer
from modeling_krtod.schema import Slot
from modeling_krtod.spoken_forms import Time, parse_number, parse_time
from modeling_krtod.training.replacement import say_time

NAME, TIME = SCHEMA.slots["table-name"], SCHEMA.slots["table-time"]


def repaired(value, names=(), agent=(), slot=NAME, similarity=0.85, time_format=None):
    made = Repairer(NameList({"table-name": names}), similarity, time_format)(slot, value, agent)
    return made.after if made else value


lists = st.lists(st.text("abAB '", min_size=1, max_size=9), min_size=1, max_size=20)


@given(names=lists, agent=lists, similarity=st.floats(0.1, 1))
def test_a_valid_name_is_never_changed(names, agent, similarity):
    assert [repaired(name, names, agent, similarity=similarity) for name in names] == names


@given(names=lists, agent=lists, kept=st.text("ab", max_size=3), strange=st.text("lmr", min_size=4, max_size=9))
def test_a_name_with_no_close_match_is_left_alone(names, agent, kept, strange):
    assert repaired(kept + strange, names, agent) == kept + strange


@pytest.mark.parametrize(
    ("value", "names", "agent", "expected"),
    [
        ("golden cury", ["Golden Curry", "Golden Wok"], [], "Golden Curry"),
        ("pf changs", ["P.F. Changs"], [], "P.F. Changs"),
        ("filips", ["Philips"], [], "Philips"),
        ("bilips", ["Philips"], [], "bilips"),
        ("cambridge lane", ["cambridge line", "cambridge lone"], [], "cambridge lane"),
        ("terminal 3 grill", ["terminal 2 grill"], [], "terminal 3 grill"),
        ("the gardinia", [], ["How about The Gardenia? It is cheap."], "The Gardenia"),
        ("bellville", ["belleville"], ["Bellville is open."], "bellville"),
        ("Mousy", ["Mousie", "Mouse"], ["Three trains go to mousie."], "Mousie"),
        ("Mousy", ["Mousie"], [], "Mousy"),
        ("alpha guest house", ["Acorn Guest House"], ["No, but there is Acorn Guest House."], "alpha guest house"),
        ("gate 3", ["Gate 2"], ["Gate 2 is open."], "gate 3"),
        ("dontcare", ["dont care"], [], "dontcare"),
    ],
)
def test_names(value, names, agent, expected):
    assert repaired(value, names, agent) == expected


def test_matching_can_be_switched_off_and_lists_are_per_slot():
    assert repaired("golden cury", ["golden curry"], similarity=None) == "golden cury"
    assert repaired("golden cury", ["golden curry"], slot=SCHEMA.slots["taxi-destination"]) == "golden cury"


@pytest.mark.parametrize(
    ("said", "in_24h", "in_12h"),
    [
        ("5pm", "17:00", "5:00 pm"),
        ("17.30", "17:30", "5:30 pm"),
        ("Five forty-five P.M.", "17:45", "5:45 pm"),
        ("quarter to twelve pm", "11:45", "11:45 am"),
        ("ten past seven in the evening", "19:10", "7:10 pm"),
        ("noon", "12:00", "12:00 pm"),
        ("0:47 am", "00:47", "0:47 am"),
        ("13:07.", "13:07", "1:07 pm"),
        ("9 o'clock", "09:00", "9:00"),
        ("after lunch", "after lunch", "after lunch"),
        ("25:70", "25:70", "25:70"),
    ],
)
def test_times(said, in_24h, in_12h):
    assert [repaired(said, slot=TIME, time_format=form) for form in ("24h", "12h", None)] == [in_24h, in_12h, said]


@given(st.integers(1, 12), st.integers(0, 59), st.sampled_from(["am", "pm"]))
def test_every_spoken_form_reads_back(hour, minute, half):
    time = Time(hour, minute, half)
    assert {parse_time(say_time(time, random.Random(seed))).minutes for seed in range(60)} == {time.minutes}


def test_numbers():
    people = Slot("table-people", "table", "people", "how many people")
    said = ["twenty-one", "a hundred and five", "007", "one two", "a few"]
    assert [repaired(value, slot=people) for value in said] == ["21", "105", "007", "one two", "a few"]
    assert parse_number("two thousand three hundred") == 2300
    assert repaired("seven") == "seven"


@pytest.mark.parametrize("text", ["a-x,a-y\n007,NA\nb,\n", "Slot;Name\na-x;007\na-y;NA\na-x;b\n"])
def test_name_files(tmp_path, text):
    (tmp_path / "names.csv").write_text(text)
    names = NameList.load(tmp_path / "names.csv")
    assert names.names == {"a-x": ["007", "b"], "a-y": ["NA"]}
    with pytest.raises(InputError, match="'a-x'.*table-name"):
        names.check(SCHEMA.slots)
