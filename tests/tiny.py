"""Tiny random backbones of the real architectures, and a few dialogs to go with them."""

import json
import random
import string

import torch
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, trainers
from transformers import AutoConfig, AutoModel, AutoModelForCausalLM, BertTokenizer, TokenizersBackend

from modeling_krtod.training import JSAArguments
from modeling_krtod.training.jsa_run import build_model

LANGUAGE_MODELS = {
    "gpt2": {"n_embd": 32, "n_layer": 2, "n_head": 4, "n_positions": 256},
    "llama": {
        "hidden_size": 32,
        "intermediate_size": 48,
        "num_hidden_layers": 2,
        "num_attention_heads": 4,
        "num_key_value_heads": 2,
        "max_position_embeddings": 256,
    },
}
BERT_SIZES = {"hidden_size": 16, "intermediate_size": 24, "num_hidden_layers": 2, "num_attention_heads": 2}
ENCODERS = {
    "bert": BERT_SIZES,
    "roberta": BERT_SIZES | {"type_vocab_size": 1},
    "distilbert": {"dim": 16, "hidden_dim": 24, "n_layers": 2, "n_heads": 2},
    "mpnet": BERT_SIZES,
}
QUESTIONS = {"price": "what does {} cost", "data": "how much data comes with {}"}


def make_dialogs(count, seed=0, labelled=True):
    rng = random.Random(seed)
    dialogs = []
    for number in range(count):
        kb = [
            {"entity": plan, "slot": slot, "value": str(rng.randrange(10, 99))}
            for plan in rng.sample(["Basic", "Plus", "Max", "Mini"], 2)
            for slot in QUESTIONS
        ]
        turns = [
            {"user": QUESTIONS[fact["slot"]].format(fact["entity"]), "system": f"That would be {fact['value']}."}
            | ({"facts": [fact], "acts": ["inform"]} if labelled else {})
            for fact in rng.sample(kb, rng.randint(1, 3))
        ]
        turns.append({"user": "thank you kindly", "system": "Goodbye now."} | ({"facts": []} if labelled else {}))
        dialogs.append({"id": f"{seed}-{number}", "turns": turns} | ({"kb": kb} if labelled else {}))
    return dialogs


def write_jsonl(path, dialogs):
    path.write_text("".join(json.dumps(dialog) + "\n" for dialog in dialogs))
    return str(path)


def byte_tokenizer():
    backend = Tokenizer(models.BPE())
    backend.pre_tokenizer, backend.decoder = pre_tokenizers.ByteLevel(add_prefix_space=False), decoders.ByteLevel()
    words = [
        f" {text}" for dialog in make_dialogs(20) for turn in dialog["turns"] for text in (turn["user"], turn["system"])
    ]
    alphabet = pre_tokenizers.ByteLevel.alphabet()
    trainer = trainers.BpeTrainer(
        vocab_size=400, initial_alphabet=alphabet, special_tokens=["<|endoftext|>"], show_progress=False
    )
    backend.train_from_iterator([*words, *["User", "Agent", "Data", " | price inform"] * 20], trainer)
    return TokenizersBackend(tokenizer_object=backend, eos_token="<|endoftext|>")


def word_piece_tokenizer():
    letters = [*string.ascii_lowercase, *string.digits]
    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "basic", "plus", "max", "mini", "price", "data", "cost"]
    vocabulary = [*words, *letters, *(f"##{letter}" for letter in letters), *"套餐元每月的多少钱"]
    return BertTokenizer(vocab={token: index for index, token in enumerate(vocabulary)})


def save_backbone(folder, model_type, tokenizer=None):
    torch.manual_seed(0)
    is_encoder = model_type in ENCODERS
    tokenizer = tokenizer or (word_piece_tokenizer() if is_encoder else byte_tokenizer())
    sizes = (ENCODERS | LANGUAGE_MODELS)[model_type]
    # Larger weights than usual, so that a token's context makes a visible difference to it.
    common = {"vocab_size": len(tokenizer), "initializer_range": 0.15, "bos_token_id": 0, "eos_token_id": 0}
    config = AutoConfig.for_model(model_type, **common, **sizes)
    (AutoModel if is_encoder else AutoModelForCausalLM).from_config(config).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return str(folder)


def make_model(backbones, language_model="gpt2", encoder="bert", **settings):
    """A random model in eval mode whose three parts all differ, and its processor."""
    torch.manual_seed(1)
    args = JSAArguments(
        generator_name_or_path=backbones[language_model],
        retriever_name_or_path=backbones[encoder],
        use_cpu=True,
        **settings,
    )
    model, processor = build_model(args)
    with torch.no_grad():
        for weight in (*model.inference_model.parameters(), model.retriever.recency.weight):
            weight += 0.03 * torch.randn_like(weight)
        model.retriever.head.weight.normal_()
        model.retriever.head.bias.zero_()
    return model.eval(), processor


def command_line(backbones, folder, **settings):
    """The arguments of a whole run of a few steps, on files written to `folder`."""
    folder.mkdir(exist_ok=True)
    settings = {
        "generator_name_or_path": backbones["gpt2"],
        "retriever_name_or_path": backbones["bert"],
        "train_file": write_jsonl(folder / "train.jsonl", make_dialogs(16, 1)),
        "unlabelled_file": write_jsonl(folder / "logs.jsonl", make_dialogs(8, 2, labelled=False)),
        "validation_file": write_jsonl(folder / "validation.jsonl", make_dialogs(3, 3)),
        "test_file": write_jsonl(folder / "test.jsonl", make_dialogs(3, 4)),
        "output_dir": folder / "run",
        "retriever_epochs": 1,
        "rescorer_epochs": 2,
        "num_train_epochs": 1,
        "jsa_epochs": 2,
        "eval_strategy": "no",
        "disable_tqdm": True,
        "use_cpu": True,
        "bf16": False,
    } | settings
    return [word for name, value in settings.items() if value is not None for word in (f"--{name}", str(value))]
