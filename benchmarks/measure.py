"""Timing one side of a comparison in a process of its own."""

import multiprocessing
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor, wait
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

import psutil

Rows = Iterator[tuple[str, ...]]


@dataclass(frozen=True)
class Measured:
    seconds: float
    megabytes: float
    answer: Any

    def __str__(self) -> str:
        return f"{self.seconds:.{2 if self.seconds < 10 else 0}f} s, {self.megabytes:,.0f} MB"


def measure(side: Callable[..., Callable[[], Any]], *arguments: Any, repeats: int = 3) -> Measured:
    """`side` prepares, and returns the work to time. The best of `repeats` counts, so compiling does not.

    Memory is the peak that the side and its child processes add to this harness, sampled every 50 ms.
    """
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        process = psutil.Process(pool.submit(_pid).result())
        harness, future, peak = process.memory_info().rss, pool.submit(_best, side, arguments, repeats), 0
        while not wait([future], 0.05).done:
            with suppress(psutil.Error):
                peak = max(peak, sum(each.memory_info().rss for each in [process, *process.children(recursive=True)]))
        seconds, answer = future.result()
        for idle in process.children():  # a peer's pool of workers would keep it waiting for minutes
            idle.terminate()
    return Measured(seconds, (peak - harness) / 1e6, answer)


def command(*words: object, repeats: int = 3) -> Measured:
    return measure(_command, [str(word) for word in words], repeats=repeats)


def headscarp(*words: object, repeats: int = 3) -> Measured:
    return command(sys.executable, "-m", "headscarp", *words, repeats=repeats)


def row(
    work: str, ours: Measured, peer: str, theirs: Measured, target: float | None, same: bool, how: str
) -> tuple[str, ...]:
    ratio = theirs.seconds / ours.seconds
    verdict = "" if target is None else f"{target:g}×: {met(ratio >= target)}"
    return work, str(ours), f"{peer}: {theirs}", f"{ratio:.1f}×", verdict, f"{'yes' if same else '**no**'}: {how}"


def met(is_met: bool) -> str:
    return "met" if is_met else "**missed**"


def _pid() -> int:
    return psutil.Process().pid


def _command(words: list[str]) -> Callable[[], Any]:
    return partial(subprocess.check_output, words, stderr=subprocess.DEVNULL, text=True)


def _best(side: Callable[..., Callable[[], Any]], arguments: tuple, repeats: int) -> tuple[float, Any]:
    work, times = side(*arguments), []
    for _ in range(repeats):
        start, answer = time.perf_counter(), None
        answer = work()
        times.append(time.perf_counter() - start)
    return min(times), answer
