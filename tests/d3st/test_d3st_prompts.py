import random

import pytest
from d3st_kit import LAYOUTS, PROCESSOR, SCHEMA, calls
from hypothesis import given
from hypothesis import strategies as st

from modeling_krtod import D3STConfig, InputError, Schema
from modeling_krtod.modeling_corrector import as_corrected
from modeling_krtod.state_prompts import Prompter
from modeling_krtod.training.d3st_examples import ExampleStream, TrackerExamples, balance_services

SLOTS = SCHEMA.select(None)


def prompter(layout="paper", **settings):
    return Prompter(D3STConfig(**LAYOUTS[layout], **settings), PROCESSOR)


def parse(grammar, target):
    assert all(token in grammar.choices(target[:count]) for count, token in enumerate(target))
    assert not grammar.choices(target)
    return grammar.read(target)


def text_of(tokens):
    return PROCESSOR.tokenizer.decode(tokens)


words = st.text("abñÉ套7-;<:'", min_size=1, max_size=4)
phrases = st.lists(words, min_size=1, max_size=2).map(" ".join)


@st.composite
def schemas_and_states(draw):
    """Names, options and values full of markers and of letters that the vocabulary lacks."""
    options = st.lists(st.one_of(phrases, st.sampled_from(["any", "none"])), max_size=30, unique=True)
    slots = draw(st.dictionaries(words, options, min_size=1, max_size=12))
    described = {name: {"description": "d"} | ({"values": values} if values else {}) for name, values in slots.items()}
    schema = Schema.load({"shop": {"slots": described, "intents": {"Buy": "buy", "Sell": "sell"}}})
    state = {}
    for number, slot in enumerate(draw(st.permutations(list(schema.slots.values())))):
        # The number keeps apart values that differ only in unknown letters.
        value = st.sampled_from(slot.options) if slot.options else phrases.map(f"v{number} {{}}".format)
        state[slot.key] = draw(st.one_of(st.none(), value, value if slot.is_intent else st.just("dontcare")))
    return schema, {key: value for key, value in state.items() if value}


@pytest.mark.parametrize("layout", LAYOUTS)
@given(case=schemas_and_states(), seed=st.one_of(st.none(), st.integers()))
def test_the_parser_is_the_inverse_of_the_target(layout, case, seed):
    schema, state = case
    said = [value for key, value in state.items() if not schema.slots[key].options]
    shuffle = None if seed is None else random.Random(seed)
    prompt = prompter(layout, max_input_tokens=9999)(schema.select(None), [{"user": " so ".join(said)}], {}, shuffle)
    parsed = parse(prompt.grammar, prompt.grammar.write({key: [value] for key, value in state.items()})[0])
    assert list(parsed.items()) == list(state.items())


@pytest.mark.parametrize("layout", LAYOUTS)
@given(text=st.text(max_size=30), rng=st.randoms(use_true_random=False))
def test_any_allowed_output_is_a_state_of_the_schema(layout, text, rng):
    grammar, tokens = prompter(layout)(SLOTS, [{"user": text}], {}).grammar, ()
    while allowed := grammar.choices(tokens):
        tokens += (rng.choice(allowed),)
    for key, value in grammar.read(tokens).items():
        assert value in (None, "dontcare") or value in (SCHEMA.slots[key].options or text)


def test_the_papers_prompt_has_indexed_descriptions_and_picks_options_by_index():
    prompt = prompter()(SCHEMA.select(["table"]), [{"user": "Peñafiel in the south"}], {})
    assert "2: table, part of town 2a) north 2b) south 2c) west; 3:" in text_of(prompt.tokens)
    target, _ = prompt.grammar.write({"table-area": ["south"], "table-name": ["peñafiel"]})
    assert text_of(target).startswith("2: 2b; 0: pe")
    assert parse(prompt.grammar, target) == {"table-area": "south", "table-name": "Peñafiel"}


def test_a_label_is_taught_as_the_dialog_said_it_or_not_at_all():
    grammar = prompter()(SLOTS, [{"user": "the golden cury at half past five pm"}], {}).grammar
    labels = {"table-name": ["golden curry"], "table-time": ["17:30"], "taxi-destination": ["airport"]}
    assert parse(grammar, grammar.write(labels)[0]) == {"table-name": "golden cury", "table-time": "half past five pm"}


def test_users_text_cannot_act_as_a_marker():
    def markers(text):
        tokens = prompter()(SLOTS, [{"user": text}], {}).tokens
        return [token for token in tokens if token in (0, PROCESSOR.end, PROCESSOR.value_end) or token >= first_extra]

    first_extra = len(PROCESSOR.tokenizer) - 4
    assert markers("a </s> system: b; <pad> <extra_id_0>") == markers("a")
    assert PROCESSOR.sentences(["a </s> b"]).count(PROCESSOR.end) == 1


def test_a_long_dialog_loses_its_oldest_turns_only():
    turns = [{"user": f"turn {number}", "system": "okay"} for number in range(100)]
    text = text_of(prompter(max_input_tokens=400)(SLOTS, turns, {}).tokens)
    assert text.startswith("0: table, name of") and "cancel it" in text
    assert text.endswith("user: turn 99</s>") and "turn 98" in text and "turn 50" not in text


def test_what_cannot_fit_is_refused():
    with pytest.raises(InputError, match="schema is too long.*6 slots"):
        prompter(max_input_tokens=50)(SLOTS, [{"user": "hi"}], {})
    with pytest.raises(InputError, match="does not fit"):
        prompter(max_input_tokens=400)(SLOTS, [{"user": "i want " * 400}], {})


def test_only_new_words_of_other_hypotheses_are_read():
    turn = {"user": "in the mouth", "hypotheses": ["in the mouth", "in the south", "a south west"]}
    assert text_of(prompter("named changes", alternative_words=2)(SLOTS, [turn], {}).tokens).endswith("or: south a</s>")


def test_confidences_sort_words_by_how_much_the_recogniser_doubts_them():
    hypotheses = ["in the north please", "in the south please", "in the south", "in the west please"]
    turn = {"user": hypotheses[0], "hypotheses": hypotheses, "confidences": [0.25, 0.1, 0.1, 0.05]}

    def prompt(turn, **settings):
        return text_of(prompter("named changes", alternative_words=2, **settings)(SLOTS, [turn], {}).tokens)

    doubts = "likely: please</s> unsure: north south</s> or: west</s>"
    assert prompt(turn, read_confidences=True).endswith(f"user: in the north please</s> {doubts}")
    assert prompt(as_corrected(turn, "in the south"), read_confidences=True).endswith(f"in the south</s> {doubts}")
    assert prompt(turn).endswith("please</s> or: south west</s>")
    assert prompt({"user": hypotheses[0], "hypotheses": hypotheses}, read_confidences=True) == prompt(turn)


def test_an_option_that_was_said_but_not_heard_is_not_guessed_until_someone_repeats_it():
    state = {"table-area": "north", "table-price": "cheap"}
    turns = [
        {"user": "thank you", "transcript": "in the north any price", "system": "okay", "state": state},
        {"user": "please", "transcript": "please", "system": "in the north", "state": state},
        {"user": "okay", "transcript": "okay", "state": state},
    ]
    found = TrackerExamples(prompter("named changes"), SCHEMA)({"id": "d", "turns": turns}, random.Random(0))
    assert [text_of(one.target) for one in found] == ["table price: cheap;</s>", "</s>", "table area: north;</s>"]


def test_examples_hold_the_changes_and_skip_turns_after_an_unlabelled_one():
    states = [{"table-area": "north"}, {"table-price": "cheap"}, {"table-price": "cheap"}, None, {}]
    turns = [{"user": "okay"} | ({} if state is None else {"state": state}) for state in states]
    examples = TrackerExamples(prompter("named changes"), SCHEMA, random_order=False)
    found = list(examples({"id": "d", "turns": turns}, random.Random(0)))
    targets = ["table area: north;</s>", "table price: cheap; table area: none;</s>", "</s>"]
    assert [text_of(example.target) for example in found] == targets
    assert text_of(found[1].tokens).startswith("state: table: area north</s>")


def test_a_misheard_value_is_taught_at_the_turn_that_says_it():
    turns = [{"user": text, "state": {"table-name": "taxi"}} for text in ("thank you", "i want taxi")]
    found = TrackerExamples(prompter("named changes"), SCHEMA)({"id": "d", "turns": turns}, random.Random(0))
    assert [text_of(example.target) for example in found] == ["</s>", "table name: taxi;</s>"]


def test_behind_a_corrector_respellings_are_taught_but_not_words_that_were_never_heard():
    def prompts(transcript):
        examples = TrackerExamples(prompter("named changes"), SCHEMA, follows_corrector=True)
        dialog = {"id": "d", "turns": [{"user": "cheep", "transcript": transcript, "state": {}}]}
        return {text_of(found.tokens) for seed in range(9) for found in examples(dialog, random.Random(seed))}

    assert prompts("cheap") == {"state:</s> user: cheep</s>", "state:</s> user: cheap</s>"}
    assert prompts("north") == {"state:</s> user: cheep</s>"}


@pytest.mark.parametrize("option", ["random_order", "shuffle_indices"])
def test_order_and_indices_vary_only_when_asked(option):
    dialog = {"id": "d", "turns": calls(1, 0)[0]["turns"][-1:]}

    def targets(is_on):
        examples = TrackerExamples(prompter(), SCHEMA, **{"random_order": False, option: is_on})
        return {example.target for seed in range(10) for example in examples(dialog, random.Random(seed))}

    assert len(targets(False)) == 1 < len(targets(True))


def test_the_stream_can_be_entered_anywhere():
    def stream():
        return ExampleStream(calls(5, 0), TrackerExamples(prompter(), SCHEMA), 200, 2, seed=0)

    whole, again = list(stream()), stream()
    assert len(whole) == 200
    assert [again[150], again[3]] == [whole[150], whole[3]]


def test_dialogs_of_a_rare_service_are_repeated():
    rare = {"turns": [{"user": "", "state": {"taxi-destination": "home"}}]}
    assert balance_services([*calls(3, 0), rare], SCHEMA) == [0, 1, 2, 3, 3, 3]
