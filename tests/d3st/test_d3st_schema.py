import json

import pytest
from d3st_kit import SCHEMA

from modeling_krtod import InputError, Schema


def service(*slots):
    return [{"service_name": "hotel", "slots": list(slots)}]


def test_short_yaml_keeps_values_as_typed_and_equals_its_sgd_form(tmp_path):
    (tmp_path / "s.yaml").write_text(
        "hotel:\n  slots:\n    name: its name\n    wifi: {description: has wifi, values: [yes, no, 007, 17:30, 1.10]}\n"
        "  intents: {book: book a room}\n"
    )
    schema = Schema.load(tmp_path / "s.yaml")
    assert schema.slots["hotel-wifi"].options == ("yes", "no", "007", "17:30", "1.10")
    assert schema.slots["hotel-name"].options == ()
    (tmp_path / "s.json").write_text(json.dumps(schema.services))
    assert Schema.load(tmp_path / "s.json").slots == schema.slots


def test_a_service_prefix_is_not_doubled():
    assert list(Schema(service({"name": "hotel-area", "description": "area"})).slots) == ["hotel-area"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (
            service({"name": "area", "description": "a"}, {"name": "hotel-area", "description": "b"}),
            "hotel-area.*twice",
        ),
        (service({"name": "area"}), "hotel-area.*no description"),
        (service({"name": "area", "description": " "}), "hotel-area.*no description"),
        (service({"name": "area", "description": "a", "is_categorical": True}), "hotel-area.*no values"),
        ({"hotel": {"slots": {"area": {"description": "a", "value": ["x"]}}}}, "'area' may have only"),
        ({"hotel": ["area"]}, "malformed"),
        ([{"slots": []}], "malformed.*service_name"),
        ([], "no slots"),
        ("no-such-schema.json", "no-such-schema.json"),
    ],
)
def test_a_bad_schema_is_refused_by_name(content, cause):
    with pytest.raises(InputError, match=cause):
        Schema.load(content)


def test_a_repeated_yaml_key_is_not_lost_silently(tmp_path):
    (tmp_path / "s.yaml").write_text("hotel:\n  slots:\n    area: one\n    area: two\n")
    with pytest.raises(InputError, match="'area' twice"):
        Schema.load(tmp_path / "s.yaml")


def test_unknown_slots_and_services_are_named():
    with pytest.raises(InputError, match="table-colour"):
        SCHEMA.join({"state": {"table-colour": "red"}})
    with pytest.raises(InputError, match="'bus'"):
        SCHEMA.select(["bus"])


def test_intents_travel_with_the_state():
    turn = {"state": {"table-area": "north"}, "intents": {"taxi": "Cancel"}}
    assert SCHEMA.split({key: spellings[0] for key, spellings in SCHEMA.join(turn).items()}) == turn
