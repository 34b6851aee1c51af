"""vector_search on the public data sets in the folder CLPRIM_TEST_DATA."""

import os
import sys
import unittest
from pathlib import Path

import numpy as np
from searching import SearchTest, brute_force

SKIPPED = 77
DATA = Path(os.environ.get("CLPRIM_TEST_DATA", "")).resolve()


class RealDataTest(SearchTest):
    def paths(self, *names: str) -> list[str]:
        if not all((DATA / name).exists() for name in names):
            self.skipTest(f"{DATA} lacks {' or '.join(names)}")
        return [str(DATA / name) for name in names]

    def test_digits_match_the_published_accuracy(self) -> None:
        files = self.paths("optdigits.tra", "optdigits.tes")
        said = self.search(*files, "--label-column", "last", "--metric", "l2", "-k", "1")
        print(said)
        self.assertIn(" 1761 of 1797 right (98.00%)", said)
        corpus, queries = (np.loadtxt(file, delimiter=",")[:, :64] for file in files)
        self.assert_found(brute_force(corpus, queries, 1))

    def test_sift_matches_brute_force_with_no_options(self) -> None:
        files = self.paths("sift-dataset-5k.tsv", "sift-query-3.tsv")
        self.assertIn("left out column 129", self.search(*files, "-k", "100"))
        corpus, queries = (np.loadtxt(file)[:, :128] for file in files)
        self.assert_found(brute_force(corpus, queries, 100))


if __name__ == "__main__":
    if not os.environ.get("CLPRIM_TEST_DATA"):
        print("Skipped: CLPRIM_TEST_DATA is not set")
        sys.exit(SKIPPED)
    unittest.main(verbosity=2)
