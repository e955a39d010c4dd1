"""The `dialog-state-tracking` pipeline: a conversation in text or speech goes in, its state comes out."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import islice
from typing import Any

from transformers import Pipeline

from .audio import Recognizer, read_audio
from .dialog import Dialog, Turn, turns_from_messages, validate_dialog
from .errors import InputError
from .prepared_weights import weights_stamp
from .processing_d3st import D3STProcessor
from .repair import NameList, NameSource
from .schema import Schema, SchemaSource

__all__ = ["TRACKING_TASK", "DialogStateTrackingPipeline", "predict_states"]

TRACKING_TASK = "dialog-state-tracking"
AUDIO_SUFFIXES = (".wav", ".flac", ".ogg", ".mp3")
DIALOGS_AT_ONCE = 2048
_CACHED_CALLS = 1024
_READ = ("user", "hypotheses", "confidences", "system")
_OPTIONS = {
    "preprocess": ("services", "recognizer", "language"),
    "forward": ("schema", "names", "correct", "track", "repair", "state", "intents"),
}

_load_recognizer = lru_cache(maxsize=1)(Recognizer)


def _is_message(item: Any) -> bool:
    return isinstance(item, Mapping)


class DialogStateTrackingPipeline(Pipeline):
    """
    ```python
    tracker = pipeline("dialog-state-tracking", model="runs/dstc2/model", trust_remote_code=True)
    tracker([{"role": "user", "content": "cheap thai food"}])
    tracker([{"role": "assistant", "content": "Which area?"}, {"role": "user", "audio": "answer.wav"}])
    ```
    Returns the last user turn as `heard` and `corrected`, the `state` and `intents` after it, and its `repairs`.

    Args:
        schema, names: Used instead of those saved with the model.
        services: The schema's services that the conversation is about; by default all.
        state, intents: Those returned for the turn before. With them, the earlier turns need not be known.
        correct, track, repair: `False` switches that stage off.
        recognizer, language: The Whisper model for audio, and the language spoken.
    """

    _load_processor = True
    _load_tokenizer = _load_image_processor = _load_video_processor = _load_feature_extractor = False

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._answers: dict[Any, Any] = {}
        self._answers_stamp: list[Any] = []
        self._calls = 0

    def __call__(self, inputs: Any, **options: Any) -> Any:
        """`inputs` is a conversation or a list of them. One of a single turn may be just its text or audio file."""
        if isinstance(inputs, list) and inputs and not any(map(_is_message, inputs)):
            reading, tracking, _ = self._sanitize_parameters(**options)
            batch = [
                self.preprocess({"messages": messages}, **self._preprocess_params | reading) for messages in inputs
            ]
            return self.run_batch(batch, **self._forward_params | tracking)
        return super().__call__({"messages": inputs}, **options)

    def _sanitize_parameters(self, **options: Any) -> tuple[dict[str, Any], ...]:
        known = [name for names in _OPTIONS.values() for name in names]
        if unknown := sorted(options.keys() - set(known)):
            raise InputError(f"The tracker has no option {unknown[0]!r}. It takes {', '.join(known)}.")
        return *({name: options[name] for name in names if name in options} for names in _OPTIONS.values()), {}

    def preprocess(
        self,
        inputs: Mapping[str, Any],
        services: list[str] | None = None,
        recognizer: str = "openai/whisper-base",
        language: str | None = "en",
    ) -> dict[str, Any]:
        messages = inputs["messages"]
        if isinstance(messages, str | os.PathLike):
            is_audio = not isinstance(messages, str) or messages.lower().endswith(AUDIO_SUFFIXES)
            messages = [{"role": "user", "audio" if is_audio else "content": messages}]
        if not isinstance(messages, list | tuple):
            raise InputError('A conversation is a list of messages like {"role": "user", "content": "hello"}.')
        written = []
        for message in messages:
            if _is_message(message) and (path := _audio_path(message)):
                samples = read_audio(path)
                (text,) = _load_recognizer(recognizer, language, self.device)([samples])
                message = {"role": message.get("role"), "content": text}
            written.append(message)
        dialog = {"turns": turns_from_messages(written)} | ({"services": services} if services else {})
        validate_dialog(dialog, "conversation")
        return {"dialog": dialog}

    def _forward(self, inputs: dict[str, Any], **options: Any) -> Turn:
        return self.run_batch([inputs], **options)[0]

    def run_batch(
        self, batch: Sequence[dict[str, Any]], state: Turn | None = None, intents: Turn | None = None, **options: Any
    ) -> list[Turn]:
        """The results for what `preprocess` gave for some conversations."""
        start = None if state is None else {"state": state, "intents": intents or {}}
        if start:
            validate_dialog({"turns": [{"user": ""} | start]}, "the given state")
        dialogs = [inputs["dialog"] for inputs in batch]
        tracked = self.model.track(dialogs, self.processor, start=start, known=self._known(), **options)
        heard = (dialog["turns"][-1]["user"] for dialog in dialogs)
        return [{"heard": text, "corrected": text} | turns[-1] for text, turns in zip(heard, tracked, strict=True)]

    def _known(self) -> dict[Any, Any]:
        """What earlier calls decoded, so that a live conversation's earlier turns are not decoded again."""
        stamp = [self._calls // _CACHED_CALLS, *weights_stamp(self.model)]
        if stamp != self._answers_stamp:
            self._answers, self._answers_stamp = {}, stamp
        self._calls += 1
        return self._answers

    def postprocess(self, outputs: Turn) -> Turn:
        return outputs

    def predict(
        self,
        dialogs: Iterable[Dialog],
        schema: SchemaSource | None = None,
        names: NameSource | None = None,
        **switches: bool,
    ) -> Iterator[Dialog]:
        """See `predict_states`."""
        return predict_states(self.model, self.processor, dialogs, schema, names, **switches)


def predict_states(
    model: Any,
    processor: D3STProcessor,
    dialogs: Iterable[Dialog],
    schema: SchemaSource | None = None,
    names: NameSource | None = None,
    **switches: bool,
) -> Iterator[Dialog]:
    """The `id` of each dialog, and for each turn its `user` and the model's fields. No label is read."""
    schema = None if schema is None else Schema.load(schema)
    names = None if names is None else NameList.load(names)
    remaining = iter(dialogs)
    while chunk := list(islice(remaining, DIALOGS_AT_ONCE)):
        unlabelled = [_without_labels(dialog) for dialog in chunk]
        results = model.track(unlabelled, processor, schema=schema, names=names, **switches)
        for dialog, fields in zip(unlabelled, results, strict=True):
            turns = [{"user": turn["user"]} | found for turn, found in zip(dialog["turns"], fields, strict=True)]
            yield dialog | {"turns": turns}


def _audio_path(message: Mapping[str, Any]) -> Any:
    """`{"audio": FILE}`, or the content of transformers' chat format, `[{"type": "audio", "path": FILE}]`."""
    match message.get("content"):
        case os.PathLike() as path:
            return path
        case [{"type": "audio", "path": path}] | [{"type": "audio", "audio": path}]:
            return path
    return message.get("audio")


def _without_labels(dialog: Dialog) -> Dialog:
    turns = [{name: turn[name] for name in _READ if name in turn} for turn in dialog["turns"]]
    return {name: dialog[name] for name in ("id", "services") if name in dialog} | {"turns": turns}
