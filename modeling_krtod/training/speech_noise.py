"""Speech noise: written user turns are spoken by a synthetic voice and heard by a real recogniser."""

import hashlib
import json
import os
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from huggingface_hub import hf_hub_download

from ..audio import Recognizer, resample
from ..dialog import Dialog
from ..errors import InputError
from ..saving import atomic_writer

__all__ = ["SpeechNoise", "Voice", "add_speech_noise"]

BATCH_SIZE = 8
_N_BEST = ("hypotheses", "confidences")


class Voice:
    """A piper voice: the name of one in `rhasspy/piper-voices`, or an `.onnx` file."""

    def __init__(self, name: str) -> None:
        try:
            import piper
        except ImportError as error:
            raise InputError("Speech synthesis needs piper, which is GPL: pip install 'krtod[speech]'") from error
        model = name
        if not name.endswith(".onnx"):
            if name.count("-") != 2:
                raise InputError(
                    f"{name!r} is not a piper voice. Give a name like en_US-john-medium, or an .onnx file."
                )
            path = f"{name.partition('_')[0]}/{name.replace('-', '/')}/{name}.onnx"
            hf_hub_download("rhasspy/piper-voices", f"{path}.json")
            model = hf_hub_download("rhasspy/piper-voices", path)
        self._voice = piper.PiperVoice.load(model)
        # Without its noise, a voice says a text the same way every time.
        self._settings = piper.SynthesisConfig(noise_scale=0.0, noise_w_scale=0.0)

    def __call__(self, text: str) -> np.ndarray:
        sentences = [chunk.audio_float_array for chunk in self._voice.synthesize(text, self._settings)]
        return resample(np.concatenate([np.zeros(0, np.float32), *sentences]), self._voice.config.sample_rate)


class SpeechNoise:
    """Texts in, what the recogniser hears out. Each result is a file in `cache_dir`, so a stopped job goes on."""

    def __init__(
        self,
        cache_dir: str | os.PathLike[str],
        voices: Sequence[str],
        recognizer: str,
        language: str | None = "en",
        device: Any = "cpu",
    ) -> None:
        self.cache_dir, self.voices = Path(cache_dir), voices
        self.recognizer, self.language, self.device = recognizer, language, device

    @cached_property
    def _speakers(self) -> dict[str, Voice]:
        return {name: Voice(name) for name in self.voices}

    @cached_property
    def _listener(self) -> Recognizer:
        return Recognizer(self.recognizer, self.language, self.device)

    def _voice(self, text: str) -> str:
        return self.voices[zlib.crc32(text.encode()) % len(self.voices)]

    def _path(self, text: str) -> Path:
        key = hashlib.sha256(json.dumps([text, self._voice(text), self.recognizer, self.language]).encode()).hexdigest()
        return self.cache_dir / key[:2] / f"{key}.txt"

    def __call__(self, texts: Sequence[str]) -> list[str]:
        missing = [text for text in dict.fromkeys(texts) if not self._path(text).exists()]
        for start in range(0, len(missing), BATCH_SIZE):
            batch = missing[start : start + BATCH_SIZE]
            recordings = [self._speakers[self._voice(text)](text) for text in batch]
            for text, heard in zip(batch, self._listener(recordings), strict=True):
                with atomic_writer(self._path(text), overwrite=True) as file:
                    file.write(heard)
        return [self._path(text).read_text(encoding="utf-8") for text in texts]


def add_speech_noise(dialogs: Iterable[Dialog], noise: Callable[[Sequence[str]], list[str]]) -> Iterator[Dialog]:
    """Each user turn's words become its `transcript`, and what was heard of them its `user`."""
    for dialog in dialogs:
        said = [turn.get("transcript", turn["user"]) for turn in dialog["turns"]]
        turns = [
            {name: value for name, value in turn.items() if name not in _N_BEST} | {"user": heard, "transcript": text}
            for turn, text, heard in zip(dialog["turns"], said, noise(said), strict=True)
        ]
        yield dialog | {"turns": turns}
