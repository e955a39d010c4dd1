"""Runs one command again and again, breaking it at a chosen moment each time. Forking spares the imports.

Arguments: the task, a JSON list of [function, call number, what happens], then the run's command line.
It prints each attempt's exit code and the checkpoints that it left.
"""

import errno
import json
import multiprocessing
import os
import pkgutil
import signal
import sys
from itertools import count
from pathlib import Path

from modeling_krtod.training import d3st_run, jsa_run, main  # noqa: F401


def attempt(task, argv, function, call, event):
    owner_name, _, name = function.rpartition(".")
    owner, calls = pkgutil.resolve_name(owner_name), count(1)
    original = getattr(owner, name)

    def breaking(*args, **kwargs):
        if next(calls) == call:
            if event == "disk full":
                raise OSError(errno.ENOSPC, "No space left on device")
            os.kill(os.getpid(), getattr(signal, event))
        return original(*args, **kwargs)

    setattr(owner, name, breaking)
    main(task, argv)


if __name__ == "__main__":
    task, moments, *argv = sys.argv[1:]
    folder, outcomes = Path(argv[argv.index("--output_dir") + 1]), []
    for moment in [*json.loads(moments), ("torch.save", 0, "nothing")]:
        process = multiprocessing.get_context("fork").Process(target=attempt, args=(task, argv, *moment))
        process.start()
        process.join()
        saved = sorted(f"{path.parent.name}/{path.name}" for path in folder.glob("stages/*/checkpoint-*"))
        outcomes.append((process.exitcode, saved))
    print(json.dumps(outcomes))
