import threading

import pytest

from krtod.serving.batching import Batcher, OverloadedError


def test_waiting_requests_share_a_batch_a_bad_one_fails_alone_and_overload_is_refused():
    started, release, batches = threading.Event(), threading.Event(), []

    def run_batch(items, scale=1):
        started.set()
        release.wait()
        batches.append(items)
        return [scale * 12 // item for item in items]

    batcher = Batcher(run_batch, batch_size=8, max_waiting=5)
    first = batcher.submit(lambda: 1)
    started.wait()
    plain = [batcher.submit(lambda item=item: item) for item in (2, 3)]
    bad, scaled = (batcher.submit(lambda item=item: item, scale=10) for item in (0, 4))
    batcher.submit(lambda: 6).cancel()
    with pytest.raises(OverloadedError):
        batcher.submit(lambda: 1)
    release.set()
    assert [future.result(10) for future in (first, *plain, scaled)] == [12, 6, 4, 30]
    assert isinstance(bad.exception(), ZeroDivisionError)
    assert batches == [[1], [2, 3], [0, 4], [0], [4]]
