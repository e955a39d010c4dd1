"""The whole system of the paper's Figure 1: correction, tracking and repair."""

from collections.abc import Sequence
from typing import Any

import torch

from .configuration_d3st import SpokenD3STConfig
from .dialog import Dialog, Turn
from .modeling_corrector import ASRCorrector, as_corrected
from .modeling_tracker import D3STTracker
from .pretrained import PortableModel
from .processing_d3st import D3STProcessor
from .repair import NameList
from .seq2seq import Seq2SeqOutput

__all__ = ["SpokenD3STModel"]


class SpokenD3STModel(PortableModel):
    config: SpokenD3STConfig
    config_class = SpokenD3STConfig
    pipelines = D3STTracker.pipelines

    def __init__(self, config: Any, tracker: D3STTracker | None = None, corrector: ASRCorrector | None = None) -> None:
        super().__init__(config)
        self.tracker = tracker or D3STTracker(config.tracker_config)
        self.corrector = corrector or (config.corrector_config and ASRCorrector(config.corrector_config))
        self.post_init()

    @classmethod
    def from_parts(cls, tracker: D3STTracker, corrector: ASRCorrector | None = None) -> "SpokenD3STModel":
        config = SpokenD3STConfig(tracker_config=tracker.config, corrector_config=corrector and corrector.config)
        return cls(config, tracker, corrector)

    @property
    def names(self) -> NameList:
        return self.tracker.names

    def forward(self, part: str = "tracker", **batch: torch.Tensor) -> Seq2SeqOutput:
        """The loss of `part`, "tracker" or "corrector". They are trained one after the other."""
        return self.get_submodule(part)(**batch)

    def track(
        self,
        dialogs: Sequence[Dialog],
        processor: D3STProcessor,
        correct: bool = True,
        track: bool = True,
        **options: Any,
    ) -> list[list[Turn]]:
        """`D3STTracker.track`, which takes `options`, on corrected text. Each turn also gets that text, `corrected`."""
        results: list[list[Turn]] = [[{} for _ in dialog["turns"]] for dialog in dialogs]
        if correct and self.corrector:
            turns = [turn for dialog in dialogs for turn in dialog["turns"]]
            texts = iter(self.corrector.correct(turns, processor, options.get("known")))
            dialogs = [
                dialog | {"turns": [as_corrected(turn, next(texts)) for turn in dialog["turns"]]} for dialog in dialogs
            ]
            results = [[{"corrected": turn["user"]} for turn in dialog["turns"]] for dialog in dialogs]
        if track:
            for fields, states in zip(results, self.tracker.track(dialogs, processor, **options), strict=True):
                for turn, state in zip(reversed(fields), reversed(states), strict=False):
                    turn |= state
        return results
