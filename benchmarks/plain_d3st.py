"""The spoken paper's computation on stock transformers: a padded row for each turn, and `generate()`.

It is what the tests compare results with, and what the benchmark compares times with.
"""

from collections.abc import Sequence

import torch

from modeling_krtod import ASRCorrector, D3STProcessor, D3STTracker
from modeling_krtod.continuation import Tokens
from modeling_krtod.dialog import Turn
from modeling_krtod.modeling_corrector import MOST_TOKENS_ADDED, checked
from modeling_krtod.seq2seq import T5Part
from modeling_krtod.state_prompts import Prompt

_LONGEST_STATE = 2048


def _generate(model: T5Part, processor: D3STProcessor, inputs: Sequence[Tokens], **options: object) -> list[Tokens]:
    batch = {name: rows.to(model.device) for name, rows in processor(inputs).items()}
    rows = model.backbone.generate(**batch, do_sample=False, use_cache=True, **options)[:, 1:].tolist()
    return [tuple(row[: row.index(processor.end) + 1] if processor.end in row else row) for row in rows]


def decode(model: D3STTracker, prompts: Sequence[Prompt], processor: D3STProcessor) -> list[Tokens]:
    def allowed(row: int, so_far: torch.Tensor) -> list[int]:
        tokens = tuple(so_far[1:].tolist())
        return [processor.end] if processor.end in tokens else prompts[row].grammar.choices(tokens)

    inputs = [prompt.tokens for prompt in prompts]
    return _generate(model, processor, inputs, prefix_allowed_tokens_fn=allowed, max_new_tokens=_LONGEST_STATE)


@torch.no_grad()
def correct(model: ASRCorrector, turn: Turn, processor: D3STProcessor) -> str:
    heard = model.hypotheses(turn)
    inputs, as_heard = processor.sentences(heard), processor.sentences(heard[:1])
    (written,) = _generate(model, processor, [inputs], max_new_tokens=len(as_heard) + MOST_TOKENS_ADDED)
    if written == as_heard:
        return str(turn["user"])
    batch = {name: rows.to(model.device) for name, rows in processor([inputs] * 2, [written, as_heard]).items()}
    new, old = -torch.nn.functional.cross_entropy(
        model.backbone(**batch).logits.mT, batch["labels"], reduction="none"
    ).sum(1)
    proposal = checked(written, float(new - old), heard, processor, model.config.margin)
    return proposal.text if proposal else turn["user"]
