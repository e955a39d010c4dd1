"""Audio files in, the recogniser's text out."""

import io
import os
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import soundfile
import torch
from transformers import WhisperForConditionalGeneration, WhisperProcessor

from .errors import InputError
from .precision import has_fast_bf16

__all__ = ["SAMPLING_RATE", "Recognizer", "read_audio", "resample"]

SAMPLING_RATE = 16_000
MAX_SECONDS = 600
_MAX_SAMPLES = MAX_SECONDS * 2 * 48_000
SILENCE = 1e-3
"""The peak amplitude below which nothing was said. Whisper makes up words for silence, so it never gets any."""


def resample(samples: np.ndarray, rate: int) -> np.ndarray:
    """To `SAMPLING_RATE`, by cutting or padding the spectrum."""
    length = round(len(samples) * SAMPLING_RATE / rate)
    if length in (0, len(samples)):
        return samples[:length]
    return (np.fft.irfft(np.fft.rfft(samples), length) * length / len(samples)).astype(np.float32)


def read_audio(source: str | os.PathLike[str] | bytes) -> np.ndarray:
    """Mono samples at `SAMPLING_RATE`, from a file or its content."""
    path = "that was sent" if isinstance(source, bytes) else source
    try:
        with (
            io.BytesIO(source) if isinstance(source, bytes) else Path(source).open("rb") as file,
            soundfile.SoundFile(file) as sound,
        ):
            if sound.frames > MAX_SECONDS * sound.samplerate or sound.frames * sound.channels > _MAX_SAMPLES:
                raise InputError(
                    f"The audio file {path} is too long for one turn. Keep to {MAX_SECONDS // 60} minutes."
                )
            samples, rate = sound.read(dtype="float32", always_2d=True), sound.samplerate
    except (OSError, soundfile.SoundFileError) as error:
        cause = error.strerror if isinstance(error, OSError) else "it is not audio in a known format"
        raise InputError(f"Cannot read the audio file {path}: {cause}. Give a WAV, FLAC, OGG or MP3 file.") from error
    return resample(samples.mean(axis=1), rate)


class Recognizer:
    """A Whisper model. `language` is `None` for the English-only checkpoints, and to let the others detect it."""

    def __init__(self, name_or_path: str, language: str | None, device: torch.device | str = "cpu") -> None:
        self.processor = WhisperProcessor.from_pretrained(name_or_path)
        dtype = torch.bfloat16 if has_fast_bf16(torch.device(device).type) else torch.float32
        self.model = WhisperForConditionalGeneration.from_pretrained(name_or_path, dtype=dtype).to(device)
        self.language = language

    def __call__(self, recordings: Sequence[np.ndarray]) -> list[str]:
        texts = [""] * len(recordings)
        audible = [index for index, samples in enumerate(recordings) if np.abs(samples).max(initial=0) > SILENCE]
        if audible:
            for index, text in zip(audible, self._transcribe([recordings[index] for index in audible]), strict=True):
                texts[index] = text.strip()
        return texts

    def _transcribe(self, recordings: list[np.ndarray]) -> list[str]:
        window, longest = self.processor.feature_extractor.n_samples, max(map(len, recordings))
        features = self.processor(
            recordings,
            sampling_rate=SAMPLING_RATE,
            max_length=max(window, longest),
            return_attention_mask=True,
            return_tensors="pt",
        ).to(self.model.device, self.model.dtype)
        # Whisper needs timestamps to go on past its 30-second window.
        tokens = self.model.generate(**features, language=self.language, return_timestamps=longest > window)
        return self.processor.batch_decode(tokens, skip_special_tokens=True, clean_up_tokenization_spaces=False)
