"""The state of each unlabelled turn's chain. It holds text from private logs, and so is never uploaded."""

import json
from pathlib import Path

from accelerate.utils import gather_object

from ..processing_krtod import Latent

__all__ = ["LatentCache"]

Key = tuple[str, int]
"""A dialog's id and a turn's index."""


class LatentCache:
    """Every process holds all of it, so a dialog finds its latents wherever it is drawn next."""

    FILE_NAME = "latents.jsonl"

    def __init__(self) -> None:
        self.latents: dict[Key, Latent] = {}
        self._updates: list[tuple[Key, Latent]] = []

    def get(self, key: Key) -> Latent | None:
        return self.latents.get(key)

    def put(self, key: Key, latent: Latent) -> None:
        """Takes effect at `synchronise`, so that a step's result does not depend on how it is divided."""
        self._updates.append((key, latent))

    def synchronise(self) -> None:
        self.latents.update(gather_object(self._updates))
        self._updates = []

    def save(self, folder: Path) -> None:
        with (folder / self.FILE_NAME).open("w", encoding="utf-8") as file:
            for (dialog_id, index), latent in self.latents.items():
                print(json.dumps({"id": dialog_id, "turn": index, **latent.to_turn()}), file=file)

    def load(self, folder: Path) -> None:
        with (folder / self.FILE_NAME).open(encoding="utf-8") as file:
            self.latents = {(line["id"], line["turn"]): Latent.from_turn(line) for line in map(json.loads, file)}
