"""Small dialogs for the scoring tests."""

from hypothesis import strategies as st

PRICE = {"entity": "Plus 20", "slot": "price", "value": "20 euros"}
DATA = {"entity": "Plus 20", "slot": "data", "value": "8 GB"}
OTHER_PRICE = {"entity": "Max", "slot": "price", "value": "45 euros"}
KB = [PRICE, DATA, OTHER_PRICE]

CEILINGS = {
    "combined": 300,
    **dict.fromkeys(["bleu", "entity_f1", "success", "jga", "fuzzy_jga", "slot_f1", "intent_accuracy"], 100),
    **dict.fromkeys(["retrieval_precision", "retrieval_recall", "retrieval_f1", "retrieval_accuracy"], 100),
    **dict.fromkeys(["stray_value_rate", "slot_error_rate", "word_error_rate", "sentence_error_rate"], 0),
    "correct_sentences_changed": 0,
}


def dialog(*turns, id="d", **fields):
    return {"id": id, "turns": [{"user": "hello", **turn} for turn in turns], **fields}


def responses(*texts, **fields):
    return dialog(*({"system": text} for text in texts), **fields)


def states(*values, **fields):
    return dialog(*({"state": state} for state in values), **fields)


def full_turn(**changes):
    """A turn with every field that is scored, fit to be a prediction or a reference."""
    return {
        "user": "how much is plus plenty",
        "transcript": "How much is plus twenty?",
        "corrected": "how much is plus twenty",
        "system": "It is 20 euros a month.",
        "facts": [PRICE],
        "state": {"plan-name": "Plus 20"},
        "intents": {"plan": "AskPrice"},
        **changes,
    }


sentences = st.lists(st.sampled_from(["it", "is", "20 euros", "8 GB", "Max", "99", "."]), max_size=8).map(" ".join)
turns = st.fixed_dictionaries(
    {
        **dict.fromkeys(["user", "transcript", "corrected", "system"], sentences),
        "facts": st.lists(st.sampled_from(KB), max_size=3),
        "state": st.dictionaries(st.sampled_from("abc"), st.sampled_from(["thai", "Thai", "dontcare"])),
    }
)


@st.composite
def predictions_and_references(draw):
    lengths = draw(st.lists(st.integers(1, 2), min_size=1, max_size=3))
    return tuple(
        [dialog(*(draw(turns) for _ in range(length)), id=f"d{index}", kb=KB) for index, length in enumerate(lengths)]
        for _ in range(2)
    )
