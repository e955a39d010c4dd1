"""Make a tokenizer give back exactly the text that it was given."""

from tokenizers import Tokenizer, decoders, models
from transformers import PreTrainedTokenizerBase, TokenizersBackend

__all__ = ["make_lossless"]

_PROBE = "Plus 20, 套餐38元 Peñafiel 鱻\n☎"


def make_lossless(tokenizer: PreTrainedTokenizerBase) -> PreTrainedTokenizerBase:
    """`tokenizer` itself if it keeps case, spaces and rare characters, as those of GPT-2 and Llama do.

    Chinese GPT-2 models come with BERT's tokenizer, which does not. It is replaced by one that reads a character at a
    time under the same ids, and spells any other character in bytes, which are new tokens.
    """
    ids = tokenizer.encode(_PROBE, add_special_tokens=False)
    if tokenizer.decode(ids, clean_up_tokenization_spaces=False).strip() == _PROBE:
        return tokenizer
    vocabulary = tokenizer.get_vocab()
    first_new_id = max(vocabulary.values()) + 1
    missing = [name for byte in range(256) if (name := f"<0x{byte:02X}>") not in vocabulary]
    vocabulary |= {name: first_new_id + index for index, name in enumerate(missing)}
    backend = Tokenizer(models.BPE(vocabulary, [], byte_fallback=True))
    backend.decoder = decoders.Sequence([decoders.ByteFallback(), decoders.Fuse()])
    return TokenizersBackend(tokenizer_object=backend, **tokenizer.special_tokens_map)
