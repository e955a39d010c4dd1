"""From a checked request to its result, for the endpoint and the page alike."""

import asyncio
from functools import partial
from typing import Any

from modeling_krtod import InputError, KnowledgeBase, NameList, Schema

from .batching import Batcher
from .requests import RespondRequest, TrackRequest

__all__ = ["Service"]


class Service:
    """`options` are the pipeline's. A `kb` file is followed as it changes; a schema and names are read once."""

    def __init__(self, pipeline: Any, batch_size: int = 16, max_waiting: int = 64, **options: Any) -> None:
        self.pipeline = pipeline
        self._kb_file, self._kb = options.get("kb"), KnowledgeBase.coerce(options.pop("kb", None))
        self._listening = {name: options.pop(name) for name in ["recognizer"] if name in options}
        self.kb_problem: str | None = None
        loaders: dict[str, Any] = {"schema": Schema.load, "names": NameList.load}
        options |= {name: load(options[name]) for name, load in loaders.items() if name in options}
        self.batcher = Batcher(partial(pipeline.run_batch, **options), batch_size, max_waiting)

    def kb(self) -> KnowledgeBase:
        """The file's facts or, while it is being saved or has a fault, the last that it held."""
        try:
            self._kb, self.kb_problem = KnowledgeBase.coerce(self._kb_file), None
        except (InputError, OSError) as error:
            if str(error) != self.kb_problem:
                print(f"krtod: still answering from the earlier KB. {error}", flush=True)
            self.kb_problem = str(error)
        return self._kb

    async def respond(self, request: RespondRequest) -> dict[str, Any]:
        given = request.model_dump(exclude_none=True)
        messages, facts = given.pop("messages"), given.pop("kb", None)

        def prepare() -> Any:
            return self.pipeline.preprocess(messages, self.kb() if facts is None else KnowledgeBase.coerce(facts))

        return await asyncio.wrap_future(self.batcher.submit(prepare, **given))

    async def track(self, request: TrackRequest) -> dict[str, Any]:
        if any(message.audio for message in request.messages[:-1]):
            raise InputError("Only the last message may be audio. Send the earlier ones as the text that was `heard`.")
        messages = [{name: value for name, value in message if value is not None} for message in request.messages]
        prepare = partial(self.pipeline.preprocess, {"messages": messages}, request.services, **self._listening)
        return await asyncio.wrap_future(self.batcher.submit(prepare))
