"""Tiny T5 models and made-up restaurant calls."""

import random
import string

import torch
from transformers import T5Config, T5Tokenizer

from modeling_krtod import D3STProcessor, Schema

SHORT_SCHEMA = {
    "table": {
        "slots": {
            "name": "name of the restaurant",
            "time": "time of the booking",
            "area": {"description": "part of town", "values": ["north", "south", "west"]},
            "price": {"description": "price range", "values": ["cheap", "expensive"]},
        }
    },
    "taxi": {"slots": {"destination": "where to go"}, "intents": {"BookTaxi": "book a taxi", "Cancel": "cancel it"}},
}
SCHEMA = Schema.load(SHORT_SCHEMA)
LAYOUTS = {
    "paper": {},
    "indexed changes": {"predict_changes": True, "history_turns": 1},
    "named changes": {"describe_slots": False, "predict_changes": True, "history_turns": 0},
}
_WORDS = """
i want a restaurant in the please something it should be north south west cheap cheep expensive table area price name
time state user system or any none thank you okay what else taxi destination
"""


def make_processor():
    """As in T5's own vocabulary, "ñ", "<" and Chinese are unknown."""
    pieces = [*(f"▁{word}" for word in _WORDS.split()), "▁", *string.ascii_letters, *string.digits, *":;,.?!'()-/"]
    vocabulary = [(piece, 0.0) for piece in ("<pad>", "</s>", "<unk>")] + [(piece, -1.0) for piece in pieces]
    return D3STProcessor(T5Tokenizer(vocab=vocabulary, extra_ids=4))


PROCESSOR = make_processor()


def t5_config(**changes):
    sizes = {"d_model": 48, "d_kv": 12, "d_ff": 96, "num_layers": 1, "num_heads": 4, "dropout_rate": 0.0}
    return T5Config(vocab_size=len(PROCESSOR.tokenizer), decoder_start_token_id=0, **sizes | changes)


def tiny(model_class, seed=0, **settings):
    torch.manual_seed(seed)
    return model_class(model_class.config_class(backbone_config=t5_config(num_layers=2), **settings)).eval()


def calls(count, seed):
    """Callers name an area and a price. "cheap" is sometimes heard as "cheep"."""
    rng, dialogs = random.Random(seed), []
    wordings = {
        "table-area": ["a restaurant in the {}", "I want something in the {}.", "in the {} please"],
        "table-price": ["I want a {} restaurant.", "something {} please", "it should be {}"],
    }
    for number in range(count):
        turns, state = [], {}
        for slot in rng.sample([*wordings, None], 3):
            said = "thank you"
            if slot:
                state = state | {slot: rng.choice(SCHEMA.slots[slot].options)}
                said = rng.choice(wordings[slot]).format(state[slot])
            heard = said.replace("cheap", "cheep") if rng.random() < 0.5 else said
            turns.append({"user": heard, "transcript": said, "system": "okay what else", "state": state})
        dialogs.append({"id": f"call-{seed}-{number}", "services": ["table"], "turns": turns})
    return dialogs
