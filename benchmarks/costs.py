"""What more proposals and longer dialogs cost, a step's memory and matrix throughput, and the latency of a turn."""

import argparse
import multiprocessing
import resource
import statistics
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import chain

import torch
from torch.utils.flop_counter import FlopCounterMode

from krtod.loading import load_pipeline
from modeling_krtod.dialog import Dialog
from modeling_krtod.training.cpu import keep_freed_memory

from .inputs import TURNS, dialogs_of, kb_of
from .krtod_jobs import Steps
from .timing import Job, compare, converse, seconds

LONG = 4
"""How many dialogs are joined to make a long one."""
CONVERSATIONS = 8


def _steps(args: argparse.Namespace, dialogs: list[Dialog] | None = None) -> Steps:
    keep_freed_memory()
    return Steps(load_pipeline(args.model), dialogs or dialogs_of(args.dialogs), args.batch_size)


def _peak_gigabytes(args: argparse.Namespace, step: str) -> float:
    job = getattr(_steps(args), step)
    job(0), job(1)
    if torch.cuda.is_available():
        return float(torch.cuda.max_memory_allocated() / 1e9)
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9


def _memory(args: argparse.Namespace) -> None:
    for name, step in (("the baseline's", "plain_jsa"), ("our", "jsa")):
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
            print(f"Peak memory of {name} JSA step: {process.submit(_peak_gigabytes, args, step).result():.1f} GB")


def _joined(dialogs: list[Dialog]) -> list[Dialog]:
    groups = (dialogs[start : start + LONG] for start in range(0, len(dialogs) - LONG + 1, LONG))
    return [{"id": group[0]["id"], "turns": [turn for dialog in group for turn in dialog["turns"]]} for group in groups]


def _throughput(steps: Steps) -> None:
    dtype = torch.bfloat16 if steps.trainer.args.bf16 else torch.float32
    size = 2048 if steps.model.device.type == "cpu" else 8192
    matrix = torch.randn(size, size, dtype=dtype, device=steps.model.device)
    peak = 2 * size**3 / min(seconds(torch.mm, matrix, matrix) for _ in range(8))
    with FlopCounterMode(display=False) as counter:
        steps.supervised(1)
    reached = counter.get_total_flops() / statistics.median(seconds(steps.supervised, 1) for _ in range(3))
    print(f"A supervised step: {reached / 1e9:,.0f} of {peak / 1e9:,.0f} GFLOP/s in {dtype}, or {reached / peak:.0%}")


def _training(args: argparse.Namespace) -> None:
    steps = _steps(args)
    ratio = compare("", lambda repeat: steps.jsa(repeat, 4), steps.jsa, 3)["ratio"]
    print(f"Four proposals cost {ratio:.2f} times one")

    def run(job: Job, fact_prior: bool, repeat: int) -> None:
        steps.model.config.fact_prior = fact_prior
        job(repeat)

    for name, job in (("JSA", steps.jsa), ("supervised", steps.supervised)):
        ratio = compare("", partial(run, job, True), partial(run, job, False), 3)["ratio"]
        print(f"With the prior on facts, a {name} step costs {ratio:.2f} times as much")
    _throughput(steps)
    short = steps.dialogs
    steps.batch_size = 1

    def step_on(dialogs: list[Dialog], *repeats: int) -> None:
        steps.dialogs = dialogs
        for repeat in repeats:
            steps.jsa(repeat)

    ratio = compare(
        "",
        lambda repeat: step_on(_joined(list(short)), repeat),
        lambda repeat: step_on(list(short), *range(LONG * repeat, LONG * (repeat + 1))),
        2,
    )["ratio"]
    print(
        f"In a JSA step, a turn of a {LONG * TURNS}-turn dialog costs {ratio:.2f} times one of an {TURNS}-turn dialog"
    )


def _latency(name: str, model: str, source: str) -> None:
    dialogs, means = dialogs_of(source), []
    for length, conversations in ((TURNS, dialogs), (LONG * TURNS, _joined(dialogs))):
        pipeline = load_pipeline(model)
        pipeline("hello")
        options = [{"kb": kb_of(dialogs, row)} if name == "respond" else {} for row in range(CONVERSATIONS)]
        chosen = zip(conversations[: CONVERSATIONS * TURNS // length], options, strict=False)
        times = list(chain.from_iterable(converse(pipeline, dialog["turns"], **given) for dialog, given in chosen))
        p50, p95 = (1000 * statistics.quantiles(times, n=20)[place] for place in (9, 18))
        print(f"{name}, {len(times)} turns of {length}-turn conversations: p50 {p50:.0f} ms, p95 {p95:.0f} ms")
        means.append(statistics.mean(times))
    print(f"{name}: a turn of the long ones costs {means[1] / means[0]:.2f} times as much")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="runs/demo/model")
    parser.add_argument("--tracker", default="runs/benchmark-d3st/model")
    parser.add_argument("--dialogs", default="sgd")
    parser.add_argument("--tracked_dialogs", default="multiwoz")
    parser.add_argument("--batch_size", type=int, default=2)
    args = parser.parse_args()
    _memory(args)
    _latency("respond", args.model, args.dialogs)
    _latency("correct and track", args.tracker, args.tracked_dialogs)
    _training(args)


if __name__ == "__main__":
    main()
