"""The trainers of the tracker and the corrector. Each takes a `SpokenD3STModel` and an `ExampleStream`."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any, ClassVar, NamedTuple

import torch
from rapidfuzz.distance import Levenshtein
from torch.utils.data import SequentialSampler

from ..dialog import Dialog
from ..metrics import score_dialogs
from ..metrics.transcripts import spoken_words
from ..pipeline_tracking import predict_states
from ..schema import Schema
from .d3st_examples import Example
from .trainer import StageTrainer, spread

__all__ = ["CorrectorTrainer", "Outcome", "TrackerTrainer", "best_margin"]

SMALLEST_SCALE = 0.05


class _PartTrainer(StageTrainer):
    part: ClassVar[str]

    def trained_parts(self, model: Any) -> list[torch.nn.Module]:
        return [getattr(model, self.part)]

    def _get_train_sampler(self, train_dataset: Any = None) -> SequentialSampler:
        return SequentialSampler(self.train_dataset)

    def create_optimizer(self, model: Any = None) -> torch.optim.Optimizer:
        """T5's weights differ in size a hundredfold, so one AdamW rate is too fast for some and too slow for most."""
        is_new = self.optimizer is None  # type: ignore[has-type]
        optimizer = super().create_optimizer(model)
        if is_new and self.args.relative_learning_rate:
            optimizer.param_groups[:] = [
                group
                | {"params": [weight], "lr": group["lr"] * max(weight.square().mean().sqrt().item(), SMALLEST_SCALE)}
                for group in optimizer.param_groups
                for weight in group["params"]
            ]
        return optimizer

    def summed_losses(self, model: torch.nn.Module, examples: list[Example]) -> dict[str, torch.Tensor]:
        batch = self.processing_class(
            [example.tokens for example in examples], [example.target for example in examples]
        )
        output = model(part=self.part, **{name: rows.to(self.args.device) for name, rows in batch.items()})
        return {f"{self.part}_loss": -output.log_likelihoods.sum()}


class TrackerTrainer(_PartTrainer):
    """`schema` is that of the validation dialogs, if it is not the model's own."""

    part = "tracker"

    def __init__(self, *args: Any, schema: Schema | None = None, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.schema = schema

    def validate(self, dataset: Sequence[Dialog]) -> dict[str, float]:
        predict = partial(predict_states, self.model, self.processing_class, schema=self.schema)
        return score_dialogs(spread(self.args, predict, dataset), dataset)


class Outcome(NamedTuple):
    """A validation turn's word errors without and with the proposed correction, whose `gain` is 0 if there is none."""

    gain: float
    before: int
    after: int


def best_margin(outcomes: Sequence[Outcome], max_changed_share: float) -> tuple[float, int]:
    """The margin that saves the most word and sentence errors but changes few right sentences, and that saving."""
    ranked = sorted((outcome for outcome in outcomes if outcome.gain > 0), reverse=True)
    allowed = max_changed_share * sum(outcome.before == 0 for outcome in outcomes)
    best = (ranked[0].gain + 1 if ranked else 1.0), 0
    saved = 0
    for (gain, before, after), next_gain in zip(ranked, [*(other.gain for other in ranked[1:]), 0.0], strict=False):
        allowed -= before == 0 and after > 0
        if allowed < 0:
            break
        saved += before - after + (before > 0) - (after > 0)
        if next_gain < gain and saved >= max(best[1], 1):
            best = (gain + next_gain) / 2, saved
    return best


class CorrectorTrainer(_PartTrainer):
    """Validating sets the corrector's margin."""

    part = "corrector"

    def validate(self, dataset: Sequence[Dialog]) -> dict[str, float]:
        def outcomes(dialogs: Sequence[Dialog]) -> Iterator[Outcome]:
            turns = [turn for dialog in dialogs for turn in dialog["turns"] if "transcript" in turn]
            for turn, found in zip(turns, self.model.corrector.propose(turns, self.processing_class, 0), strict=True):
                text, gain = found or (turn["user"], 0.0)
                said = spoken_words(turn["transcript"])
                yield Outcome(gain, *(Levenshtein.distance(spoken_words(got), said) for got in (turn["user"], text)))

        margin, saved = best_margin(spread(self.args, outcomes, dataset), self.args.max_changed_share)
        self.model.corrector.config.margin = margin
        return {"errors_saved": float(saved), "margin": margin}
