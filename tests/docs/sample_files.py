"""Writes, into the current folder, small files under the names that the docs' commands use."""

import numpy as np

random = np.random.default_rng(1)

corpus = random.standard_normal((2000, 96), dtype=np.float32)
queries = random.standard_normal((20, 96), dtype=np.float32)
np.save("corpus.npy", corpus)
np.save("queries.npy", queries)
np.save("truth.npy", np.argsort(-queries @ (corpus / np.linalg.norm(corpus, axis=1, keepdims=True)).T)[:, :100])

for name, rows in (("optdigits.tra", 200), ("optdigits.tes", 20)):
    pixels, labels = random.integers(0, 17, (rows, 64)), random.integers(0, 10, (rows, 1))
    np.savetxt(name, np.hstack([pixels, labels]), fmt="%d", delimiter=",")
