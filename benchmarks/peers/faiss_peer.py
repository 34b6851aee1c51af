"""FAISS's exact inner-product search on the CPU, in f32, with the threads that it chooses."""

import sys

import faiss
import numpy as np
from numpy.typing import NDArray
from peer import Arm, Settings, eager, run, sizes


def knn(settings: Settings) -> list[Arm]:
    rows, dim, count, k = sizes(settings, "rows", "dim", "queries", "k")
    random = np.random.default_rng(1)
    corpus = random.integers(-128, 128, (rows, dim), dtype=np.int8).astype(np.float32)
    queries = random.integers(-128, 128, (count, dim), dtype=np.int8).astype(np.float32)
    index = faiss.IndexFlatIP(dim)
    index.add(corpus)

    def is_right(found: tuple[NDArray[np.float32], NDArray[np.int64]]) -> bool:
        sample = [0, count - 1]
        scores = queries[sample] @ corpus.T
        return np.allclose(np.take_along_axis(scores, found[1][sample], axis=1), -np.sort(-scores)[:, :k])

    return [eager("FAISS", "IndexFlatIP", lambda: index.search(queries, k), is_right)]


if __name__ == "__main__":
    sys.exit(run(f"FAISS {faiss.__version__}", {"knn": knn}))
