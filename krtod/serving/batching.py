"""One thread runs the model, on all the requests that arrived while it was busy."""

import queue
import threading
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, NamedTuple

__all__ = ["Batcher", "OverloadedError"]


class OverloadedError(Exception):
    """More requests are waiting than the server holds."""


class _Request(NamedTuple):
    prepare: Callable[[], Any]
    options: tuple[tuple[str, Any], ...]
    result: Future[Any]


class Batcher:
    """Passes what each request prepares to `run_batch`, together with the requests that have the same options."""

    def __init__(self, run_batch: Callable[..., list[Any]], batch_size: int, max_waiting: int) -> None:
        self._run_batch, self._batch_size = run_batch, batch_size
        self._waiting: queue.Queue[_Request] = queue.Queue(max_waiting)
        threading.Thread(target=self._work, daemon=True).start()

    def __len__(self) -> int:
        return self._waiting.qsize()

    def submit(self, prepare: Callable[[], Any], **options: Any) -> Future[Any]:
        request = _Request(prepare, tuple(options.items()), Future())
        try:
            self._waiting.put_nowait(request)
        except queue.Full:
            raise OverloadedError("The server is busy. Try again in a moment.") from None
        return request.result

    def _work(self) -> None:
        while True:
            requests = [self._waiting.get()]
            requests += [self._waiting.get() for _ in range(min(len(self), self._batch_size - 1))]
            groups = defaultdict(list)
            for request in requests:
                if request.result.set_running_or_notify_cancel():
                    groups[request.options].append(request)
            for group in groups.values():
                self._run(group)

    def _run(self, group: list[_Request]) -> None:
        try:
            results = self._run_batch([request.prepare() for request in group], **dict(group[0].options))
        except Exception as error:
            if len(group) == 1:
                return group[0].result.set_exception(error)
            for request in group:  # One bad request must not fail the others.
                self._run([request])
            return None
        for request, result in zip(group, results, strict=True):
            request.result.set_result(result)
        return None
