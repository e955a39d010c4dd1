"""`krtod serve` on loopback under many clients: throughput, memory, and whether they get a lone client's answers."""

import argparse
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

import httpx
import psutil

from datasets_scripts import load_dialogs
from modeling_krtod.dialog import Dialog


@contextmanager
def server(model: Any, *options: Any) -> Iterator[tuple[httpx.Client, psutil.Process]]:
    """A client of a new server, and the server's process."""
    command = [sys.executable, "-m", "krtod", "serve", str(model), "--port", "0", *map(str, options)]
    with psutil.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            with httpx.Client(base_url=process.stdout.readline().split()[-1], timeout=120, trust_env=False) as client:
                client.get("/health").raise_for_status()
                yield client, process
        finally:
            process.terminate()


def _hold(model: str, dialogs: Sequence[Dialog], clients: int) -> tuple[list[list[str]], float]:
    """Each conversation goes on from the bot's own responses, with its own KB."""
    with server(model) as (client, process), ThreadPoolExecutor(clients) as pool:

        def converse(dialog: Dialog) -> tuple[list[str], int]:
            messages = []
            for turn in dialog["turns"]:
                messages.append({"role": "user", "content": turn["user"]})
                answer = client.post("/v1/respond", json={"messages": messages, "kb": dialog["kb"]}).raise_for_status()
                messages.append({"role": "assistant", "content": answer.json()["response"]})
            return [message["content"] for message in messages[1::2]], process.memory_info().rss

        start = time.perf_counter()
        answers, memory = zip(*pool.map(converse, dialogs), strict=True)
        rate = sum(map(len, answers)) / (time.perf_counter() - start)
    fifth = -(-len(memory) // 5)
    peaks = ", ".join(f"{max(memory[start : start + fifth]) / 1e9:.2f}" for start in range(0, len(memory), fifth))
    print(f"{clients} at once: {rate:.1f} turns a second; peak memory in each fifth of the run {peaks} GB", flush=True)
    return list(answers), rate


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="runs/demo/model")
    parser.add_argument("--clients", type=int, default=16)
    parser.add_argument("--conversations", type=int, default=500)
    parser.add_argument("--turns", type=int, default=3, help="the most in a conversation")
    args = parser.parse_args()
    dialogs = [dialog for split in ("validation", "test", "train") for dialog in load_dialogs("demo", split)]
    dialogs = [dialog | {"turns": dialog["turns"][: args.turns]} for dialog in dialogs[: args.conversations]]
    together, fast = _hold(args.model, dialogs, args.clients)
    alone, slow = _hold(args.model, dialogs, 1)
    same = sum(first == second for first, second in zip(alone, together, strict=True))
    print(f"{fast / slow:.1f} times the throughput; {same} of {len(dialogs)} conversations are the same as alone")


if __name__ == "__main__":
    main()
