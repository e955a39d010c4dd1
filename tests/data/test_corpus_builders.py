"""One dialog of each corpus, field by field, from files in the publisher's format with words of our own."""

import io
import json
import zipfile

import h5py
import pytest

from datasets_scripts import load_dialogs, load_names, load_schema
from modeling_krtod import Fact, InputError


def zipped(**members):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        for name, content in members.items():
            archive.writestr(f"data/{name}.json", json.dumps(content))
    return file.getvalue()


def facts(*triples):
    return [Fact(*triple).to_dict() for triple in triples]


def test_incar(write, tmp_path):
    rows = [{"poi": "Owl", "poi_type": "cafe", "address": "-", "traffic_info": info} for info in ("jam", "no traffic")]
    turns = [
        {"speaker": "user", "utterance": "a cafe"},
        {"speaker": "system", "utterance": "Owl has no traffic.", "db_results": {"navigate": rows}},
    ]
    raw = {"data_split": "test", "dialogue_id": "k1", "domains": ["navigate"], "turns": turns}
    write("convlab/kvret/data.zip", zipped(dialogues=[raw]))
    write("convlab/kvret/kvret_entities.json", {"distance": ["1_miles"], "poi": [{"poi": "Owl", "type": "cafe"}]})
    kb = facts(("Owl (cafe, 1)", "traffic", "jam"), ("Owl (cafe, 2)", "traffic", "no traffic"))
    assert load_dialogs("incar", "test", tmp_path)[0] == {
        "id": "k1",
        "domain": "navigate",
        "kb": kb,
        "turns": [{"user": "a cafe", "system": "Owl has no traffic.", "facts": kb[1:]}],
        "entities": ["1 miles", "cafe", "owl"],
    }


def test_camrest(write, tmp_path):
    venue = {"name": "red_hen", "phone": "01_23"}
    rows = [
        {"dialogue_id": 4, "context": ["food"], "output": "api_call old_thai", "kb": []},
        {
            "dialogue_id": 4,
            "context": ["food", "api_call", "<silence>"],
            "output": "red_hen is on 01_23",
            "kb": [venue],
        },
    ]
    write("camrest-kb/val.json", rows)
    write("camrest-kb/entities.json", {"all_entities_list": ["red_hen"]})
    kb = facts(("red hen", "phone", "01 23"))
    turns = [
        {"user": "food", "system": "api_call old thai", "kb": [], "facts": []},
        {"user": "<silence>", "system": "red hen is on 01 23", "kb": kb, "facts": kb},
    ]
    expected = {"id": "camrest-validation-4", "turns": turns, "entities": ["red hen"]}
    assert list(load_dialogs("camrest", "validation", tmp_path)) == [expected]
    with pytest.raises(InputError, match="train.json is missing"):
        load_dialogs("camrest", "train", tmp_path)
    write("camrest-kb/val.json", [{"dialogue_id": 4}])
    with pytest.raises(InputError, match="not in its publisher's format"):
        load_dialogs("camrest", "validation", tmp_path)


def test_convlab_by_name_and_by_path(write, tmp_path):
    acts = {"binary": [{"intent": "request", "slot": "area"}]}
    turns = [
        {"speaker": "user", "utterance": "soup", "state": {"inn": {"food": "soup|stew", "area": ""}}},
        {
            "speaker": "system",
            "utterance": "Where?",
            "dialogue_acts": acts,
            "db_results": {"inn": [{"name": "A", "n": 1}]},
        },
    ]
    slots = {name: {"description": name, "is_categorical": False} for name in ("food", "area")}
    ontology = {"domains": {"inn": {"description": "inns", "slots": slots}}}
    raw = {"data_split": "train", "dialogue_id": "w1", "turns": turns}
    path = write("convlab/woz/data.zip", zipped(dialogues=[raw], ontology=ontology))
    turn = {"user": "soup", "system": "Where?", "state": {"inn-food": ["soup", "stew"]}, "acts": ["request area"]}
    expected = [{"id": "w1", "turns": [turn | {"kb": facts(("A", "n", "1"))}]}]
    assert list(load_dialogs("woz", "train", tmp_path)) == list(load_dialogs(path.parent)) == expected
    assert [slot["name"] for slot in load_schema(path)[0]["slots"]] == ["food"]


def test_dstc2(write, tmp_path):
    heard = [("Welcome", ["tie food", "thai food"]), ("Which area? ", [])]
    log = [
        {
            "output": {"transcript": prompt},
            "input": {"live": {"asr-hyps": [{"asr-hyp": text, "score": -1.0} for text in texts]}},
        }
        for prompt, texts in heard
    ]
    labels = [{"transcription": text, "goal-labels": {"food": "thai"}} for text in ("thai food", "noise")]
    write("dstc2/dstc2_test/scripts/config/dstc2_test.flist", "day/call\n")
    write("dstc2/dstc2_test/data/day/call/log.json", {"session-id": "call", "turns": log})
    write("dstc2/dstc2_test/data/day/call/label.json", {"turns": labels})
    state = {"restaurant-food": "thai"}
    assert load_dialogs("dstc2", "test", tmp_path)[0]["turns"] == [
        {
            "user": "tie food",
            "hypotheses": heard[0][1],
            "confidences": pytest.approx([0.368, 0.368], abs=1e-3),
            "transcript": "thai food",
            "state": state,
            "system": "Which area?",
        },
        {"user": "", "hypotheses": [], "confidences": [], "transcript": "noise", "state": state},
    ]


def multiwoz_22(name, text, values):
    turns = [{"utterance": text, "frames": [{"state": {"slot_values": values}}]}, {"utterance": "OK."}]
    return {"dialogue_id": f"{name}.json", "turns": turns}


def multiwoz_21(text, semi, book):
    metadata = {"hotel": {"semi": semi, "book": {"booked": []} | book}}
    return {"log": [{"text": text}, {"text": "Done .", "metadata": metadata, "dialog_act": {"Booking-Book": []}}]}


@pytest.fixture
def multiwoz(write, tmp_path):
    values = {"train-leaveat": ["17:05", "5:05 PM"], "taxi-arriveby": ["00:47"], "bus-day": ["monday"]}
    inn = {"hotel-name": ["Owl Inn"]}
    train = [multiwoz_22("A1", "At 17:05, by 00:47", values | inn), multiwoz_22("A2", "Owl Inn", inn)]
    write("multiwoz22/train/dialogues_001.json", train)
    write("multiwoz22/dev/dialogues_001.json", [multiwoz_22("DEV", "Hi", {"hotel-name": ["dev inn"]})])
    extra = multiwoz_21(
        "I 'd like two , please .", {"area": "not mentioned", "type": "hotel|guesthouse"}, {"stay": "2"}
    )
    write("multiwoz21/val.json", {"DEV": multiwoz_21("Hi", {"name": "dev inn"}, {}), "EXTRA": extra})
    write("names/us_cities.csv", "ID,CITY\n1,Ada\n")
    return tmp_path


def test_multiwoz_training_takes_only_the_dialogs_that_validation_lacks(multiwoz):
    train = load_dialogs("multiwoz", "train", multiwoz)
    state = {"hotel-type": ["hotel", "guesthouse"], "hotel-bookstay": "2"}
    turn = {"user": "I'd like two, please.", "system": "Done.", "state": state}
    assert [dialog["id"] for dialog in train] == ["a1", "a2", "extra"]
    assert train[2]["turns"] == [turn]
    assert load_dialogs("multiwoz21", "validation", multiwoz)[1]["turns"] == [turn | {"acts": ["booking book"]}]


def test_dstc11_training_is_in_the_challenges_style_and_its_names_hold_no_test_value(multiwoz, write):
    state = {"train-leaveat": "5:05 pm", "taxi-arriveby": "0:47 am", "hotel-name": "owl inn"}
    expected = [{"user": "at 5:05 pm, by 0:47 am", "system": "ok.", "state": state}]
    assert load_dialogs("dstc11", "train", multiwoz)[0]["turns"] == expected
    names = {"hotel-name": ["owl inn"], "train-departure": ["ada"], "train-destination": ["ada"]}
    write("dstc11/test.txt", "line_nr: 1 dialog_id: s1.json turn_id: 1 text: user: a taxi")
    write("dstc11/test.gold.json", {"s1": [{"taxi": {"departure": "Elsewhere"}}]})
    assert load_names("dstc11", multiwoz) == names
    write("dstc11/test.gold.json", {"s1": [{"taxi": {"departure": "Ada"}}]})
    assert load_names("dstc11", multiwoz) == {"hotel-name": ["owl inn"]}
    slots = {slot["name"]: slot for service in load_schema("dstc11", "train", multiwoz) for slot in service["slots"]}
    assert len(slots) == 30
    assert not slots["train-departure"]["is_categorical"]


def test_dstc11_text_gold_and_hypotheses(write, tmp_path):
    speakers = {number: "user" if number % 2 else "agent" for number in range(1, 12)}
    lines = [f"line_nr: 9 dialog_id: s1.json turn_id: {n} text: {who}: said {n}" for n, who in speakers.items()]
    text = write("dstc11/test.txt", "\n".join([f"{lines[0]} state: hotel-day=friday", *lines[1:], "END_OF_DIALOG"]))
    gold = write("dstc11/test.gold.json", {"s1": [{"hotel": {"people": "2", "bookday": "Monday"}}] * 6})
    with h5py.File(tmp_path / "s1.hd5", "w") as file:
        for number in range(1, 12, 2):
            file.create_group(f"tpe_line_nr: 9 dialog_id: s1.json turn_id: {number}").attrs["hyp"] = f"heard {number}"
    assert load_dialogs(text)[0]["turns"][:2] == [
        {"user": "said 1", "system": "said 2", "state": {"hotel-bookday": "friday"}},
        {"user": "said 3", "system": "said 4"},
    ]
    spoken = load_dialogs("dstc11", "test", tmp_path, hypotheses=tmp_path)
    assert spoken[:] == load_dialogs(text, gold=gold, hypotheses=tmp_path)[:]
    state = {"hotel-bookpeople": "2", "hotel-bookday": "monday"}
    assert spoken[0]["turns"][-1] == {
        "user": "heard 11",
        "hypotheses": ["heard 11"],
        "transcript": "said 11",
        "state": state,
    }
    with pytest.raises(InputError, match="has 1 turns for the dialog s1, whose text has 6"):
        load_dialogs(text, gold=write("short.json", {"s1": [{}]}))


def sgd_exchange(service, values, response, actions, **call):
    state = {"active_intent": "Find", "slot_values": values}
    actions = [
        {"act": act, "slot": slot, "values": [said], "canonical_values": [value]} for act, slot, said, value in actions
    ]
    user = {"utterance": "next", "frames": [{"service": service, "state": state}]}
    return [user, {"utterance": response, "frames": [{"actions": actions} | call]}]


def test_sgd_follows_the_result_on_offer(write, tmp_path):
    results = [{"hotel_name": name, "city": "Ely", "price": "90"} for name in ("Owl", "Hen")]
    call = {"service_call": {"parameters": {"city": "Ely"}}, "service_results": results}
    turns = [
        *sgd_exchange("Inns", {"city": ["Ely"]}, "Try Owl.", [("OFFER", "hotel_name", "Owl", "Owl")], **call),
        *sgd_exchange("Inns", {"city": ["Ely"]}, "Try Hen.", [("OFFER", "hotel_name", "Hen", "Hen")]),
        *sgd_exchange("Cabs", {"seats": ["2", "two"]}, "It is 90 USD.", [("INFORM", "price", "90 USD", "90")]),
    ]
    write("sgd/dev/dialogues_001.json", [{"dialogue_id": "1_0", "services": ["Inns", "Cabs"], "turns": turns}])
    dialog = load_dialogs("sgd", "validation", tmp_path)[0]
    kb = facts(
        ("Owl", "hotel name", "Owl"), ("Owl", "price", "90"), ("Hen", "hotel name", "Hen"), ("Hen", "price", "90")
    )
    assert (dialog["id"], dialog["services"]) == ("validation-1_0", ["Inns", "Cabs"])
    assert dialog["turns"][2] == {
        "user": "next",
        "system": "It is 90 USD.",
        "state": {"Inns-city": "Ely", "Cabs-seats": ["2", "two"]},
        "intents": {"Inns": "Find", "Cabs": "Find"},
        "kb": kb,
        "facts": kb[3:],
        "acts": ["inform"],
        "requested": [["90 USD", "90"]],
    }


def test_crosswoz(write, tmp_path):
    venue = {"领域": "景点", "名称": "月园", "门票": 30, "电话": None, "周边景点": list("甲乙丙丁")}
    for table in ("attraction", "hotel", "restaurant"):
        write(f"crosswoz/database/{table}_db.json", [["月园", venue]])
    user = {"content": "门票多少", "dialog_act": [["Request", "景点", "门票", ""]]}
    agent = {"content": "门票30元", "dialog_act": [["Inform", "景点", "门票", "30元"]]}
    agent["sys_state"] = {"景点": {"selectedResults": ["月园"]}}
    write("crosswoz/test.json.zip", zipped(test={"5": {"messages": [user, agent]}}))
    kb = facts(("月园", "领域", "景点"), ("月园", "门票", "30元"), ("月园", "周边景点", "甲、乙、丙"))
    turn = {"user": "门票多少", "system": "门票30元", "facts": kb[1:2], "acts": ["inform"], "requested": ["30元"]}
    assert load_dialogs("crosswoz", "test", tmp_path)[0] == {"id": "5", "kb": kb, "turns": [turn]}


def test_mobilecs_in_either_speaker_order(write, tmp_path):
    agent, user = "[SPEAKER 1]", "[SPEAKER 2]"
    named = {"ents": [{"ent-id": "ent-1", "name": "星星包", "type": "流量包"}]}
    priced = {"triples": [{"id": "ent-1", "prop": "业务费用", "value": value} for value in ("九元", "九块")]}
    asks, question, answer = "问候，询问（ent-1-业务费用）", "星星包多少钱", "九元[UNK]，就是九块"
    agent_first = [
        {agent: "很高兴为您服务", user: question, "客服意图": "问候", "用户意图": asks, "info": named},
        {agent: answer, user: "谢谢", "客服意图": "通知", "用户意图": "客套", "info": priced},
    ]
    user_first = [{user: question, agent: answer, "用户意图": asks, "客服意图": "通知", "info": named | priced}]
    confused = [user_first[0] | {"用户意图": "意图混乱"}]
    write("mobilecs/data_label.json", [{"id": "a", "content": agent_first}, user_first, confused, user_first])
    write("mobilecs/data_unlabel.json", [[{user: "为您服务", agent: question}, {user: answer, agent: "好"}]])
    kb = facts(("星星包", "类型", "流量包"), ("星星包", "业务费用", "九元"), ("星星包", "业务费用", "九块"))
    words = {"user": question, "system": "九元，就是九块"}
    expected = {"kb": kb, "turns": [words | {"acts": ["通知"], "facts": kb[1:], "requested": [["九元", "九块"]]}]}
    assert load_dialogs("mobilecs", "test", tmp_path)[:] == [{"id": "a"} | expected]
    train = load_dialogs("mobilecs", "train", tmp_path)
    assert train[:] == [{"id": "train-3"} | expected]
    assert train.notes == ["dialogs skipped for being marked as confused (意图混乱): 1"]
    assert load_dialogs("mobilecs", "unlabelled", tmp_path)[:] == [{"id": "unlabelled-0", "turns": [words]}]
