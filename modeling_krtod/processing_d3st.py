"""Text to tokens for the tracker and the corrector, such that a user's text can never act as a marker."""

from collections.abc import Sequence
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

import torch
from torch.nn.utils.rnn import pad_sequence
from transformers import ProcessorMixin

from .continuation import Tokens

__all__ = ["IGNORED", "D3STProcessor", "Passage"]

IGNORED = -100


class Passage(NamedTuple):
    """A text with its tokens and where each stands, so that a copied value keeps its spelling."""

    text: str
    tokens: Tokens
    offsets: tuple[tuple[int, int], ...]


class D3STProcessor(ProcessorMixin):
    """Wraps a T5 tokenizer. `</s>` separates the parts of a prompt, and `;` ends a value."""

    _auto_class = "AutoProcessor"

    def __init__(self, tokenizer: Any, **kwargs: Any) -> None:
        super().__init__(tokenizer, **kwargs)

    @cached_property
    def end(self) -> int:
        return self.tokenizer.eos_token_id

    @cached_property
    def value_end(self) -> int:
        return self.tokenizer.convert_tokens_to_ids(";")

    @cached_property
    def _defused(self) -> dict[int, int]:
        return dict.fromkeys(self.tokenizer.all_special_ids, self.tokenizer.unk_token_id)

    @lru_cache(maxsize=2**14)  # noqa: B019 (each turn's prompt repeats the schema and the turns before it)
    def passage(self, text: str) -> Passage:
        """What the tracker reads: lower case, since recognisers and corpora disagree on case."""
        # "İ".lower() is two characters long, which would shift the offsets.
        lower = text.replace("İ", "i").lower().replace(";", ",")
        encoding = self.tokenizer(lower, add_special_tokens=False, return_offsets_mapping=True, verbose=False)
        unknown = self.tokenizer.unk_token_id
        tokens = (unknown if id_ == self.value_end else self._defused.get(id_, id_) for id_ in encoding["input_ids"])
        return Passage(text, tuple(tokens), tuple(encoding["offset_mapping"]))

    def sentences(self, texts: Sequence[str]) -> Tokens:
        """What the corrector reads and writes: each text in its own case, followed by `</s>`."""
        encoded = self.tokenizer(list(texts), add_special_tokens=False, verbose=False)["input_ids"]
        return tuple(id_ for ids in encoded for id_ in (*(self._defused.get(id_, id_) for id_ in ids), self.end))

    def __call__(self, inputs: Sequence[Tokens], targets: Sequence[Tokens] | None = None) -> dict[str, torch.Tensor]:
        """A padded batch for either model."""
        batch = {
            "input_ids": _pad(inputs, self.tokenizer.pad_token_id),
            "attention_mask": _pad([(1,) * len(row) for row in inputs], 0),
        }
        return batch if targets is None else batch | {"labels": _pad(targets, IGNORED)}


def _pad(rows: Sequence[Tokens], value: int) -> torch.Tensor:
    return pad_sequence([torch.tensor(row) for row in rows], batch_first=True, padding_value=value)
