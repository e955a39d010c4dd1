import pytest
from hypothesis import given
from hypothesis import strategies as st
from tiny import make_dialogs

from krtod.loading import load_pipeline
from modeling_krtod import Fact, InputError
from modeling_krtod.fact_choosers import StateQuery
from modeling_krtod.grounding import stated_values

PRICE, DATA = Fact("Plus 20", "price", "12,50 euros"), Fact("Plus 20", "data", "10 GB")
SHOP = [Fact("Shop (Leeds)", slot, value) for slot, value in {"closes": "17:30", "postcode": "LS14AP"}.items()]
KB = [PRICE, DATA, *SHOP, Fact("Max", "colour", "dark red"), Fact("Max", "roaming", "no"), Fact("套餐", "价格", "38元")]


@pytest.mark.parametrize(
    ("response", "facts", "said", "unsupported"),
    [
        ("Plus 20 is 12.5 euros, with 10GB or ten GB.", [PRICE, DATA], "", []),
        ("It is 12,50 euros.", [DATA], "", ["12,50 euros"]),
        ("It is 10 euros.", [PRICE, DATA], "", ["10 euros"]),
        ("It is 112,50 or 12.", [PRICE], "", ["112,50", "12"]),
        ("It is forty-five euros, or one hundred.", [PRICE], "", ["forty-five euros", "hundred"]),
        ("Shop closes at 5:30 p.m., not 5:30 am or 5 pm.", SHOP, "", ["5:30 am", "5 pm"]),
        ("It is ls14ap, not LS14AB.", SHOP, "", ["LS14AB"]),
        ("Max is Dark Red.", [PRICE], "", ["Max", "Dark Red"]),
        ("No, that one is fine.", [], "", []),
        ("Plus 20 for 1,200 on the 3rd at 5pm.", [], "plus twenty for 1200, march 3 at 17:00", []),
        ("套餐每月38元，不是8元。", KB[-1:], "", ["8元"]),
    ],
)
def test_what_counts_as_unsupported(response, facts, said, unsupported):
    assert [value.text for value in stated_values(response, facts, [said], KB) if not value.is_supported] == unsupported


def test_today_is_no_name_but_may_be_a_value():
    calendar, delivery = Fact("today", "day", "monday"), Fact("Max", "delivery", "tomorrow")
    values = stated_values("Order today for tomorrow.", [], [], [calendar, delivery])
    assert [(value.text, value.is_supported) for value in values] == [("tomorrow", False)]


def test_each_value_names_its_fact():
    values = stated_values("For 3 lines Plus 20 has 10 GB at 12,50 euros.", [PRICE, DATA], ["I have 3 lines"], KB)
    expected = [("3", None), ("Plus 20", PRICE), ("10 GB", DATA), ("12,50 euros", PRICE)]
    assert [(value.text, value.fact) for value in values] == expected


@given(st.text("0159:.,% amp-GBone元", max_size=14))
def test_a_value_quoted_from_a_fact_is_supported_and_no_digit_goes_unchecked(value):
    fact = Fact("Thing", "note", value)
    assert all(stated.is_supported for stated in stated_values(value, [fact], [], [fact, *KB]))
    unsupported = "".join(stated.text for stated in stated_values(value, [], [], KB) if not stated.is_supported)
    assert sum(map(str.isdigit, unsupported)) == sum(map(str.isdigit, value))


@pytest.fixture(scope="module")
def bot(finished_run):
    return load_pipeline(finished_run / "model")


def turns_of(bot, dialogs, **options):
    return [turn for dialog in bot.predict(dialogs, **options) for turn in dialog["turns"]]


def test_only_unsupported_responses_are_rewritten_or_replaced(bot):
    dialogs = make_dialogs(40, 11)
    plain, grounded = turns_of(bot, dialogs, grounded=False), turns_of(bot, dialogs, fallback="No idea.")
    assert all(value["supported"] for turn in grounded for value in turn["values"])
    outcomes = set()
    for before, after in zip(plain, grounded, strict=True):
        assert (before == after) == all(value["supported"] for value in before["values"])
        assert after["fell_back"] == (after["system"] == "No idea.")
        outcomes.add("kept" if before == after else "replaced" if after["fell_back"] else "rewritten")
    assert outcomes == {"kept", "replaced", "rewritten"}
    alone = [turn for dialog in dialogs[:8] for turn in turns_of(bot, [dialog], fallback="No idea.")]
    assert [turn["system"] for turn in alone] == [turn["system"] for turn in grounded[: len(alone)]]


def test_without_a_fact_no_number_is_made_up(bot):
    assert any(map(str.isdigit, bot("what does Plus cost", grounded=False)["response"]))
    assert not any(map(str.isdigit, bot("what does Plus cost")["response"]))


class NamedPlan:
    """A tracker whose state is the last plan that the user named."""

    def predict(self, dialogs):
        for dialog in dialogs:
            plans = [word for turn in dialog["turns"] for word in turn["user"].split() if word.istitle()]
            yield {"turns": [{"state": {"plan-name": plans[-1].lower()}}]}


def test_the_ways_of_choosing_facts_are_interchangeable(bot):
    (dialog,) = make_dialogs(1)
    gold = dialog["turns"][0]["facts"]
    of_the_plan = [fact for fact in dialog["kb"] if fact["entity"] == gold[0]["entity"]]
    for way, expected in [("gold", gold), ("all", dialog["kb"]), (StateQuery(NamedPlan()), of_the_plan)]:
        chosen = turns_of(bot, [dialog], choose_facts=way)[0]["facts"]
        assert list(map(Fact.from_dict, chosen)) == list(map(Fact.from_dict, expected))[: len(chosen)]
        assert len(chosen) >= min(len(expected), 2)
    with pytest.raises(InputError, match="needs `facts`"):
        turns_of(bot, make_dialogs(1, labelled=False), choose_facts="gold")
