"""Times the Python package: its calls beside the same calls from C++, and scan and compaction beside PyOpenCL's own.

Arms take turns round by round. Each figure is a median over the rounds, in microseconds a call.
"""

import argparse
import json
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyopencl as cl
import pyopencl.array as cla
from numpy.typing import NDArray
from pyopencl.scan import GenericScanKernel, InclusiveScanKernel
from pyopencl.tools import ImmediateAllocator, MemoryPool

import clprim

ROOT = Path(__file__).resolve().parents[2]
sys.path.append(str(ROOT / "examples/common"))
from pick_device import describe, pick_device  # noqa: E402

COUNT, SIDE, K = 256, 64, 8  # The shapes of call_cost.cpp.
SMALL_CALLS = 100

Call = Callable[[], object]
Row = dict[str, str | int | float]


def time_stream(queue: cl.CommandQueue, call: Call, repeats: int) -> float:
    """The time of a call in a stream of them, with the device's work included."""
    start = time.perf_counter()
    for _ in range(repeats):
        call()
    queue.finish()
    return (time.perf_counter() - start) * 1e6 / repeats


def time_enqueue(queue: cl.CommandQueue, call: Call, repeats: int) -> float:
    """The host's time alone. The queue is held, or a CPU driver's threads would compete with the caller."""
    gate = cl.UserEvent(queue.context)
    cl.enqueue_marker(queue, wait_for=[gate])
    start = time.perf_counter()
    for _ in range(repeats):
        call()
    elapsed = time.perf_counter() - start
    gate.set_status(cl.command_execution_status.COMPLETE)
    queue.finish()
    return elapsed * 1e6 / repeats


def small_calls(ws: clprim.Workspace) -> dict[str, Call]:
    random = np.random.default_rng(0)

    def array(dtype: type, *shape: int) -> cla.Array:
        return cla.to_device(ws.queue, random.integers(100, size=shape, dtype=np.uint8).astype(dtype))

    integers, floats, indices = array(np.uint32, COUNT), array(np.float32, COUNT), array(np.uint32, COUNT)
    total, gathered = array(np.uint32, 1), array(np.float32, COUNT)
    values, scores, ids = array(np.float32, K), array(np.int32, K), array(np.uint32, K)
    corpus, query = ws.make_corpus(array(np.int8, COUNT, SIDE)), array(np.int8, SIDE)
    weights = ws.make_weights(clprim.quantize(random.random((SIDE, SIDE)), bits=4))
    x, bias, addend, y = (array(np.float32, SIDE) for _ in range(4))
    return {
        "inclusive_scan": lambda: ws.inclusive_scan(integers, out=indices),
        "reduce": lambda: ws.reduce(integers, out=total),
        "compact_indices": lambda: ws.compact_indices(integers, out=(indices, total)),
        "gather": lambda: ws.gather(floats, integers, out=gathered),
        "top_k": lambda: ws.top_k(floats, K, out=(values, ids)),
        "knn_i8": lambda: ws.knn_i8(corpus, query, K, out=(scores, ids)),
        "quant_matmul": lambda: ws.quant_matmul(x, weights, bias=bias, activation="gelu", addend=addend, out=y),
    }


def beside_cpp(ws: clprim.Workspace, program: Path, rounds: int) -> Iterator[Row]:
    command = [str(program.resolve()), describe(ws.queue.device)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as cpp:

        def time_cpp(operation: str) -> tuple[float, float]:
            assert cpp.stdin and cpp.stdout
            print(operation, SMALL_CALLS, file=cpp.stdin, flush=True)
            if not (answer := cpp.stdout.readline().split()):
                sys.exit(f"{program} failed")
            return float(answer[0]), float(answer[1])

        def time_python(call: Call) -> tuple[float, float]:
            return time_enqueue(ws.queue, call, SMALL_CALLS), time_stream(ws.queue, call, SMALL_CALLS)

        for operation, call in small_calls(ws).items():
            turns = [(time_cpp(operation), time_python(call)) for _ in range(1 + rounds)]
            times = np.array(turns[1:])  # [round][language][enqueue or stream]; the first round built the programs.
            (cpp_enqueue, cpp_stream), (python_enqueue, python_stream) = np.median(times, axis=0)
            low, middle, high = np.percentile(times[:, 1, 0] - times[:, 0, 0], [25, 50, 75])
            yield {
                "operation": operation,
                "cpp_enqueue_us": cpp_enqueue,
                "python_enqueue_us": python_enqueue,
                "overhead_us": middle,
                "overhead_iqr_us": high - low,
                "cpp_stream_us": cpp_stream,
                "python_stream_us": python_stream,
            }


def beside_pyopencl(ws: clprim.Workspace, sizes: list[int], rounds: int) -> Iterator[Row]:
    """PyOpenCL in its best mode: kernels built once, outputs given, and scratch from a pool."""
    queue = ws.queue
    pool = MemoryPool(ImmediateAllocator(queue))
    scan = InclusiveScanKernel(queue.context, np.dtype(np.uint32), "a + b", neutral="0")
    compact = GenericScanKernel(
        queue.context,
        np.uint32,
        arguments="unsigned int* flags, unsigned int* indices, unsigned int* count",
        input_expr="flags[i] != 0",
        scan_expr="a + b",
        neutral="0",
        output_statement="if (item != prev_item) indices[item - 1] = i; if (i + 1 == N) *count = item;",
    )
    for size in sizes:
        host = np.random.default_rng(size).integers(2, size=size, dtype=np.uint32)
        x, out, count = cla.to_device(queue, host), cla.empty(queue, size, np.uint32), cla.empty(queue, 1, np.uint32)
        contests: dict[str, tuple[Call, Call, NDArray[Any]]] = {
            "inclusive_scan": (
                partial(ws.inclusive_scan, x, out=out),
                partial(scan, x, out, queue=queue, allocator=pool),
                np.cumsum(host, dtype=np.uint32),
            ),
            "compact_indices": (
                partial(ws.compact_indices, x, out=(out, count)),
                partial(compact, x, out, count, queue=queue, allocator=pool),
                np.flatnonzero(host),
            ),
        }
        repeats = min(max(2**24 // size, 3), 50)
        for operation, (ours, theirs, expected) in contests.items():
            for name, arm in (("clprim", ours), ("PyOpenCL", theirs)):
                out.fill(0)
                arm()
                if not np.array_equal(out.get()[: len(expected)], expected):
                    sys.exit(f"{operation} of {size} elements is wrong from {name}")
            times = np.array([[time_stream(queue, arm, repeats) for arm in (ours, theirs)] for _ in range(rounds)])
            low, middle, high = np.percentile(times[:, 1] / times[:, 0], [25, 50, 75])
            yield {
                "operation": operation,
                "elements": size,
                "clprim_us": np.median(times[:, 0]),
                "pyopencl_us": np.median(times[:, 1]),
                "speedup": middle,
                "speedup_iqr": high - low,
            }


def print_table(rows: Iterator[Row]) -> None:
    for number, row in enumerate(rows):
        if number == 0:
            print("\n" + "".join(f"{name:>19}" for name in row))
        print(
            "".join(f"{value:>19.1f}" if isinstance(value, float) else f"{value:>19}" for value in row.values()),
            flush=True,
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", help='"gpu", "cpu", a number or part of a name (default: CLPRIM_DEVICE, or a GPU)')
    parser.add_argument("--cpp", type=Path, default=ROOT / "build/release/bin/call_cost", help="the C++ arm")
    parser.add_argument("--powers", type=int, nargs="*", default=[12, 16, 20, 24], help="sizes, as powers of two")
    parser.add_argument("--rounds", type=int, default=15)
    parser.add_argument("--json", action="store_true")
    options = parser.parse_args()
    if options.rounds < 1:
        parser.error("--rounds must be at least 1")
    try:
        device = pick_device(options.device)
    except LookupError as error:
        sys.exit(str(error))

    ws = clprim.Workspace(cl.CommandQueue(cl.Context([device])))
    tables = {"beside_pyopencl": beside_pyopencl(ws, [2**power for power in options.powers], options.rounds)}
    if options.cpp.exists():
        tables = {"beside_cpp": beside_cpp(ws, options.cpp, options.rounds)} | tables
    else:
        print(f"Skipping the comparison with C++: {options.cpp} is not built", file=sys.stderr)
    if options.json:
        print(json.dumps({"device": describe(device)} | {name: list(rows) for name, rows in tables.items()}, indent=1))
        return
    print(describe(device))
    for rows in tables.values():
        print_table(rows)


if __name__ == "__main__":
    main()
