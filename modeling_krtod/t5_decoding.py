"""Greedy decoding with T5, in which one pass verifies a draft of several tokens and finished rows drop out."""

from collections.abc import Callable, Sequence
from itertools import islice

import torch
from transformers import DynamicCache, EncoderDecoderCache, PreTrainedModel

from .continuation import Choices, Continuation, Tokens, choose

__all__ = ["decode_greedily"]

# A pass over few tokens costs what reading the weights costs, so it is filled up to about this many.
_PASS_TOKENS = {"cpu": 32, "cuda": 2048}
_LONGEST_PASS = 32
_UNUSED = 2**30


def _additive(visible: torch.Tensor, dtype: torch.dtype) -> torch.Tensor:
    return torch.where(visible, 0.0, -torch.inf).to(dtype)[:, None]


class _Decoder:
    """T5's decoder with a cache whose rows grow at their own pace: each entry has its own position, or is unused."""

    def __init__(self, backbone: PreTrainedModel, encoded: torch.Tensor, mask: torch.Tensor) -> None:
        self.stack, self.encoded = backbone.decoder, encoded
        self.input_mask = _additive(mask.bool()[:, None], encoded.dtype)
        self.cache = EncoderDecoderCache(DynamicCache(), DynamicCache())
        self.positions = mask.new_zeros(len(mask), 0)

    def keep_rows(self, rows: list[int]) -> None:
        index = torch.tensor(rows, device=self.positions.device)
        self.encoded, self.input_mask, self.positions = (
            self.encoded[index],
            self.input_mask[index],
            self.positions[index],
        )
        self.cache.batch_select_indices(index)

    def __call__(self, rows: Sequence[Tokens], starts: Sequence[int]) -> torch.Tensor:
        """The hidden states of `rows`, which replace what the cache holds from the positions `starts` on."""
        width = max(map(len, rows))
        tokens = self.positions.new_tensor([row + (0,) * (width - len(row)) for row in rows])
        new = self.positions.new_tensor(starts)[:, None] + torch.arange(width, device=tokens.device)
        self.positions = torch.cat([self.positions.masked_fill(self.positions >= new[:, :1], _UNUSED), new], 1)
        distances = self.positions[:, None] - new[..., None]
        attention = self.stack.block[0].layer[0].SelfAttention
        buckets = attention._relative_position_bucket(
            distances, False, attention.relative_attention_num_buckets, attention.relative_attention_max_distance
        )
        bias = attention.relative_attention_bias(buckets).permute(0, 3, 1, 2)
        hidden = self.stack.embed_tokens(tokens)
        mask, no_bias = _additive(distances <= 0, hidden.dtype), torch.zeros_like(self.input_mask)
        for block in self.stack.block:
            hidden, *_ = block(hidden, mask, bias, self.encoded, self.input_mask, no_bias, cache=self.cache)
        return self.stack.final_layer_norm(hidden)


def _best_tokens(
    backbone: PreTrainedModel, hidden: torch.Tensor, choices: Sequence[Choices]
) -> list[tuple[int, float]]:
    """Where every step has a list of choices, only those get a logit."""
    if backbone.config.scale_decoder_outputs:
        hidden = hidden * backbone.model_dim**-0.5
    steps = range(len(choices))
    if None in choices:
        return choose(backbone.lm_head(hidden).float().log_softmax(-1), steps, [None] * len(steps))
    vocabulary = sorted({token for allowed in choices for token in allowed or ()})
    place = {token: index for index, token in enumerate(vocabulary)}
    rows, places = zip(*((step, place[token]) for step in steps for token in choices[step] or ()), strict=True)
    logits = (hidden @ backbone.lm_head.weight[vocabulary].T).float()
    barred = torch.full_like(logits, -torch.inf)
    barred[list(rows), list(places)] = 0.0
    best = choose((logits + barred).log_softmax(-1), steps, [None] * len(steps))
    return [(vocabulary[index], log_prob) for index, log_prob in best]


def decode_greedily(
    backbone: PreTrainedModel,
    encoded: torch.Tensor,
    mask: torch.Tensor,
    continuations: Sequence[Continuation],
    draft: Callable[[Continuation, int], Tokens],
) -> None:
    """Complete each row's continuation in place. Its prompt is the start token; `draft` guesses up to so many more."""
    decoder, pass_tokens = _Decoder(backbone, encoded, mask), _PASS_TOKENS.get(mask.device.type, _PASS_TOKENS["cpu"])
    read = dict.fromkeys(continuations, 0)  # How many of its tokens the decoder has had.
    while live := [row for row, item in enumerate(read) if item.advance()]:
        if len(live) < len(read):
            read = dict(list(read.items())[row] for row in live)
            decoder.keep_rows(live)
        width = max(1, min(_LONGEST_PASS, pass_tokens // len(read)))
        unread = {item: (item.prompt + item.tokens)[start:] for item, start in read.items()}
        drafts = {item: draft(item, width - len(tokens)) for item, tokens in unread.items() if len(tokens) <= width}
        rows = [tokens[:width] + drafts.get(item, ()) for item, tokens in unread.items()]
        hidden = decoder(rows, list(read.values()))
        steps = [
            (row, len(unread[item]) - 1 + offset, item.choices(item.tokens + drafts[item][:offset]))
            for row, item in enumerate(read)
            if item in drafts
            for offset in range(len(drafts[item]) + 1)
        ]
        if steps:
            in_row, at_place, choices = map(list, zip(*steps, strict=True))
            chosen = iter(_best_tokens(backbone, hidden[in_row, at_place], choices))
            for item, guess in drafts.items():
                item.take(list(islice(chosen, len(guess) + 1)), guess)
        read = {item: len(item.tokens) if item in drafts else start + width for item, start in read.items()}
