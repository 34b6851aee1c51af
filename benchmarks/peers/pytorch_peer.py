"""PyTorch on a CUDA device, replayed from CUDA graphs so that Python and the launches cost nothing."""

import sys
from collections.abc import Callable

import torch
from peer import GROUP_SIZE, Arm, Result, Settings, run, sizes, weight_copies

GRAPH_CALLS = 16  # Short calls are replayed this many at a time.
LARGE_ELEMENTS = 1 << 25  # From this size one call fills a graph.
INT_MM_ROWS = 32  # torch._int_mm refuses fewer than 17 rows.
INT4_K_TILES = 8


def graphed(name: str, route: str, calls: int, call: Callable[[int], Result], check: Callable[[Result], bool]) -> Arm:
    """Captures call(0) to call(calls - 1), and checks what the replays leave as the last one's result."""
    call(0)
    torch.cuda.synchronize()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        for i in range(calls - 1):
            call(i)
        result = call(calls - 1)
    return Arm(name, route, graph.replay, lambda: check(result), torch.cuda.synchronize, calls, keeps=call)


def is_top_k(scores: torch.Tensor, values: torch.Tensor, indices: torch.Tensor) -> bool:
    """Whether these are the best of each row, best first. PyTorch may order ties as it likes."""
    better = (scores > values[:, -1:]).sum(dim=1)
    return bool(
        torch.equal(scores.gather(1, indices), values)
        and (values[:, :-1] >= values[:, 1:]).all()
        and torch.equal(better, (values > values[:, -1:]).sum(dim=1))
    )


def top_k(settings: Settings) -> list[Arm]:
    rows, columns, k = sizes(settings, "rows", "columns", "k")
    scores = torch.randn(rows, columns, device="cuda")
    calls = GRAPH_CALLS if rows * columns < LARGE_ELEMENTS else 1
    return [graphed("torch.topk", "sorted", calls, lambda _: scores.topk(k), lambda best: is_top_k(scores, *best))]


def knn(settings: Settings) -> list[Arm]:
    rows, dim, count, k = sizes(settings, "rows", "dim", "queries", "k")
    if rows % 8 != 0 or dim % 8 != 0:  # torch._int_mm refuses these.
        return []
    corpus = torch.randint(-128, 128, (rows, dim), dtype=torch.int8, device="cuda")
    queries = torch.randint(-128, 128, (max(count, INT_MM_ROWS), dim), dtype=torch.int8, device="cuda")
    sample = [0, count - 1]
    exact = torch.cat([queries[sample].double() @ part.double().t() for part in corpus.split(1 << 16)], dim=1).int()

    def score(_: int) -> torch.Tensor:
        return torch._int_mm(queries, corpus.t())[:count]

    def is_best(best: tuple[torch.Tensor, torch.Tensor]) -> bool:
        return is_top_k(exact, best[0][sample], best[1][sample])

    calls = GRAPH_CALLS if rows * max(dim, count) < LARGE_ELEMENTS else 1
    return [
        graphed("PyTorch", "_int_mm + topk", calls, lambda i: score(i).topk(k), is_best),
        graphed("_int_mm alone", "_int_mm", calls, score, lambda scores: torch.equal(scores[sample], exact)),
    ]


def product_arm(
    name: str,
    route: str,
    activations: torch.Tensor,
    stored: list[torch.Tensor],
    multiply: Callable[..., torch.Tensor],
    first_rows: torch.Tensor,
) -> Arm:
    """Times multiply(activations, *stored) on rotating copies, checked against the first rows of the weights."""
    count = weight_copies(sum(part.nbytes for part in stored))
    copies = [[part.clone() for part in stored] for _ in range(count)]
    wanted = activations.double() @ first_rows.double().t()
    bound = 2 * torch.finfo(activations.dtype).eps * (activations.double().abs() @ first_rows.double().abs().t())
    return graphed(
        name,
        route,
        count * -(-GRAPH_CALLS // count),
        lambda i: multiply(activations, *copies[i % count]),
        lambda output: bool(((output[:, : len(first_rows)] - wanted).abs() <= bound).all()),
    )


def matmul(settings: Settings) -> list[Arm]:
    """The product alone: the peers are spared the epilogue."""
    m, k, n = sizes(settings, "m", "k", "n")
    checked = min(n, 64)
    activations = torch.randn(m, k, dtype=torch.float16, device="cuda")
    weights = torch.randn(n, k, dtype=torch.float16, device="cuda") / 32
    arms = [product_arm("cuBLAS f16", "linear", activations, [weights], torch.nn.functional.linear, weights[:checked])]
    if settings.get("bits", "4") != "4" or k % (16 * INT4_K_TILES) != 0 or n % 8 != 0:
        return arms

    codes = torch.randint(0, 16, (n, k), dtype=torch.uint8, device="cuda")
    scales = ((torch.rand(k // GROUP_SIZE, n, device="cuda") + 1) / 256).bfloat16()
    stored = [
        torch._convert_weight_to_int4pack(codes[:, ::2] << 4 | codes[:, 1::2], INT4_K_TILES),
        torch.stack([scales, torch.zeros_like(scales)], dim=2),
    ]
    first_rows = (codes[:checked].float() - 8) * scales.t()[:checked].repeat_interleave(GROUP_SIZE, dim=1)

    def multiply(rows: torch.Tensor, packed: torch.Tensor, scales_and_zeros: torch.Tensor) -> torch.Tensor:
        return torch._weight_int4pack_mm(rows, packed, GROUP_SIZE, scales_and_zeros)

    route = "_weight_int4pack_mm, bf16"
    int4 = product_arm("PyTorch int4", route, activations.bfloat16(), stored, multiply, first_rows)
    int4.bits = 4
    return [*arms, int4]


if __name__ == "__main__":
    if not torch.cuda.is_available():
        sys.exit("PyTorch sees no CUDA device")
    operations = {"top_k": top_k, "knn": knn, "matmul": matmul}
    sys.exit(run(f"PyTorch {torch.__version__}", operations, torch.cuda.get_device_name()))
