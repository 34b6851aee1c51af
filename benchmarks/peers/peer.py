"""What the Python peers share. They take the arguments of every peer: seconds a case, then the cases."""

import json
import math
import platform
import statistics
import sys
import time
from collections import deque
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

GROUP_SIZE = 32
ROTATED_BYTES = 128 << 20  # As in clprim_bench: copies of the weights add up to this much.
MOST_COPIES = 512
WANTED_ROUNDS = 11
FEWEST_ROUNDS = 3

Settings = Mapping[str, str]
Result = TypeVar("Result")


@dataclass
class Arm:
    """One peer's way to run a case."""

    name: str
    route: str
    call: Callable[[], object]
    is_right: Callable[[], bool]
    finish: Callable[[], object] = lambda: None
    operations: int = 1  # How many of them one `call` runs.
    bits: int | None = None  # Set if it stands beside quantized weights of this width only.
    keeps: object = None  # Inputs that `call` knows only by address.


def eager(name: str, route: str, call: Callable[[], Result], check: Callable[[Result], object]) -> Arm:
    """An arm whose call returns its result, of which the latest is checked."""
    latest: deque[Result] = deque(maxlen=1)
    return Arm(name, route, lambda: latest.append(call()), lambda: bool(check(latest[0])))


def sizes(settings: Settings, *keys: str) -> list[int]:
    """The named settings, as numbers."""
    return [int(settings[key]) for key in keys]


def weight_copies(copy_bytes: int, cache_bytes: int = 0) -> int:
    """How many copies of a matrix to take turns with, so that none stays in the cache."""
    return min(MOST_COPIES, math.ceil(max(ROTATED_BYTES, 2 * cache_bytes) / copy_bytes))


def cpu_cache_bytes() -> int:
    """The size of the CPU's largest cache, or 0 where the system does not say."""
    files = Path("/sys/devices/system/cpu/cpu0/cache").glob("index*/size")
    return max((int(file.read_text().strip().removesuffix("K")) << 10 for file in files), default=0)


def _time_batch(arm: Arm, calls: int) -> float:
    start = time.perf_counter()
    for _ in range(calls):
        arm.call()
    arm.finish()
    return time.perf_counter() - start


def _measure(arms: list[Arm], seconds: float) -> list[dict[str, object]]:
    for arm in arms:
        _time_batch(arm, 1)
    warm = [_time_batch(arm, 1) for arm in arms]
    calls = [max(1, round(seconds / WANTED_ROUNDS / len(arms) / once)) for once in warm]
    round_seconds = sum(count * once for count, once in zip(calls, warm, strict=True))
    rounds = max(FEWEST_ROUNDS, min(WANTED_ROUNDS, math.ceil(seconds / round_seconds)))
    samples = [
        [_time_batch(arm, count) / count / arm.operations for arm, count in zip(arms, calls, strict=True)]
        for _ in range(rounds)
    ]

    records: list[dict[str, object]] = []
    for arm, count, times in zip(arms, calls, zip(*samples, strict=True), strict=True):
        low, median, high = statistics.quantiles(times, n=4, method="inclusive")
        records.append(
            {
                "arm": arm.name,
                "route": arm.route,
                "median_us": round(median * 1e6, 3),
                "spread": round((high - low) / median, 4),
                "rounds": rounds,
                "calls": count * arm.operations,
                "check": "right" if arm.is_right() else "wrong",
            }
            | ({} if arm.bits is None else {"bits": arm.bits})
        )
    return records


def run(
    driver: str, operations: Mapping[str, Callable[[Settings], list[Arm]]], device: str = platform.machine()
) -> int:
    """Times the cases on the command line that `operations` covers, and returns the exit status."""
    program, *arguments = sys.argv
    if not arguments:
        print(f"usage: {program} SECONDS CASE...", file=sys.stderr)
        return 2
    status = 0
    for case in arguments[1:]:
        operation, *words = case.split()
        if operation not in operations:
            continue
        try:
            arms = operations[operation](dict(word.split("=") for word in words))
            records = _measure(arms, float(arguments[0])) if arms else []
            del arms  # Their memory is needed for the next case.
        except (RuntimeError, MemoryError, KeyError, ValueError) as error:
            print(f"{program}: {case}: {error!r}", file=sys.stderr)
            status = 1
            continue
        for record in records:
            print(json.dumps({"case": case, "kind": "peer", "device": device, "driver": driver, **record}), flush=True)
            if record["check"] != "right":
                status = 1
    return status
