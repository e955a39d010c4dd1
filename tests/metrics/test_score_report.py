import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from scoring_examples import DATA, KB, OTHER_PRICE, PRICE, dialog, full_turn, responses, states

from modeling_krtod import InputError
from modeling_krtod.metrics import Scorecard, Summary, render_report
from modeling_krtod.metrics.breakdown import errors_by_slot, fact_outcomes, precision_recall_curve, state_outcomes
from modeling_krtod.metrics.differences import text_difference
from modeling_krtod.metrics.pairing import pair_dialogs


def page(predictions, references, title="report"):
    return render_report(Summary(Scorecard(predictions, references)), title)


def test_state_errors_by_slot_and_cause():
    reference = states({"area": "north", "food": "thai"}, {"area": "north", "food": "thai"})
    prediction = states({"area": "north", "price": "cheap"}, {"area": "south", "food": "tea"})
    rows = errors_by_slot(state_outcomes(pair_dialogs([prediction], [reference])))
    assert [(row.slot, row.rate, row.outcomes) for row in rows] == [
        ("food", 100, {"missed": 1, "wrong value": 1}),
        ("area", 50, {"correct": 1, "wrong value": 1}),
        ("price", None, {"invented": 1}),
    ]
    assert re.search(
        r"all slots</td><td>4</td>\s*(<td>1</td>){2}<td>2</td>\s*<td>100.0", page([prediction], [reference])
    )


def test_another_entitys_fact_is_one_wrong_value():
    pairs = pair_dialogs(
        [dialog({"facts": [OTHER_PRICE, DATA]}, {"facts": [PRICE]})],
        [dialog({"facts": [PRICE]}, {"facts": [PRICE, DATA]})],
    )
    assert {row.slot: row.outcomes for row in errors_by_slot(fact_outcomes(pairs))} == {
        "price": {"wrong value": 1, "correct": 1},
        "data": {"invented": 1, "missed": 1},
    }


def test_curve_follows_the_threshold_through_the_candidates():
    candidates = [{**DATA, "score": 0.3}, {**OTHER_PRICE, "score": 0.3}]
    predictions = [dialog({"facts": [{**PRICE, "score": 0.9}], "candidates": candidates}, {"facts": []})]
    references = [dialog({"facts": [PRICE, DATA]}, {"facts": [PRICE, DATA]})]
    assert precision_recall_curve(pair_dialogs(predictions, references)) == [(0.9, 100, 25), (0.3, 200 / 3, 50)]
    assert '<polyline points="100.0,0.0 200.0,100.0 "/>' in page(predictions, references)
    assert "<svg" not in page(references, references)


@pytest.mark.parametrize("turn", [{"facts": [{**PRICE, "score": "high"}]}, {"facts": [], "candidates": ["price"]}])
def test_malformed_fact_scores_name_their_dialog(turn):
    with pytest.raises(InputError, match="'d' has malformed"):
        page([dialog(turn)], [dialog({"facts": [PRICE]})])


def test_worst_dialogs_come_first_with_their_differences_marked():
    references = [dialog(full_turn(), id=key, kb=KB) for key in ("perfect", "slip", "worst")]
    slip, worst = (
        full_turn(state={"plan-name": "Max"}),
        full_turn(system="It is 45 euros a month.", facts=[OTHER_PRICE]),
    )
    html = page([references[0], dialog(slip, id="slip"), dialog(worst, id="worst")], references)
    assert re.findall("<b>(.*?)</b>", html) == ["worst", "slip"]
    assert re.findall("<del[^>]*>(.*?)</del>", html)[1:] == ["Plus 20: price: 20 euros", " 20", "plan-name: Plus 20"]
    assert re.findall("<ins[^>]*>(.*?)</ins>", html)[1:] == ["Max: price: 45 euros", " 45", "plan-name: Max"]
    assert "No dialog has a mistake" in page(references, references)


def test_marked_text_gains_no_spaces():
    html = re.sub("<.*?>", "", page([responses("每月48元。")], [responses("每月38元。")]))
    assert "每月48元。" in html


@given(*[st.text("ab1 .,'费\n")] * 2)
def test_marking_keeps_both_texts_whole(predicted, expected):
    difference = text_difference("response", predicted, expected)
    assert "".join(piece.text for piece in difference.predicted) == predicted
    assert "".join(piece.text for piece in difference.expected) == expected


@pytest.mark.parametrize("text", ['"><script>alert(1)</script>', "<img src=x onerror=alert(1)>", "{{ 4321 * 2 }}"])
def test_markup_in_dialogs_stays_text(text):
    fact = {"entity": text, "slot": text, "value": text, "score": 0.5}
    turn = dict.fromkeys(["user", "system", "transcript", "corrected"], text)
    marked_up = dialog({**turn, "facts": [fact], "state": {text: text}, "intents": {text: text}}, id=text)
    plain = dialog(full_turn(), id=text)
    for html in (page([marked_up], [plain], title=text), page([plain], [marked_up])):
        assert not re.search("<(script|img|link)|8642|https?:", html)
        assert text.replace("<", "&lt;").replace(">", "&gt;").replace('"', "&#34;") in html
