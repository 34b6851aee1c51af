"""Runs clprim_bench, compare.py and report.py on small shapes. No time is asserted."""

import importlib.util
import json
import os
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

SCRIPTS = Path(__file__).resolve().parents[2] / "benchmarks"
BENCH = Path(os.environ["CLPRIM_BIN"]) / "clprim_bench"
ROWS = [
    "scan n=256",
    "scan n=5000",
    "compaction n=5000",
    "compaction n=5000 kept=1",
    "top_k rows=3 columns=700 k=9 | data=ascending | data=narrow",
    "knn rows=320 dim=32 queries=5 k=9 | appends=3",
    "matmul m=3 k=512 n=512 type=f32",
]


def run(*command: object) -> subprocess.CompletedProcess[str]:
    return subprocess.run([str(word) for word in command], capture_output=True, text=True, check=False)


def script(name: str, *arguments: object) -> subprocess.CompletedProcess[str]:
    return run(sys.executable, "-B", SCRIPTS / name, *arguments)


def made_up_row(case: str, resident: float, host: float, peer: float) -> list[dict[str, object]]:
    """The records of a row whose round trips take 10 us longer than its call."""
    common = {"case": case, "row": case, "suite": "gpu", "device": "Card", "device_type": "gpu", "driver": "1"}
    timed = {"arm": "best", "route": "r", "spread": 0, "noise": 0, "first_call_us": 1, "floor": "copy", "floor_us": 1}
    timed |= dict.fromkeys(["floor_ratio", "launch_ratio", "buffers_ratio"], resident)
    return [
        common | timed | {"kind": "resident", "median_us": resident},
        common | timed | {"kind": "pageable", "median_us": resident + 10},
        common | timed | {"kind": "pinned", "median_us": resident + 10},
        common | {"kind": "floor", "arm": "empty kernel", "median_us": 1},
        common | {"kind": "host", "arm": "plain C++", "median_us": host},
        common | {"kind": "peer", "arm": "Other", "median_us": peer},
    ]


class Programs(unittest.TestCase):
    def setUp(self) -> None:
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.results = Path(folder.name) / "results.jsonl"

    def report(self, records: list[dict[str, object]], *options: object) -> str:
        self.results.write_text("".join(json.dumps(record) + "\n" for record in records) + '{"cut sho')
        done = script("report.py", self.results, *options)
        self.assertEqual(done.returncode, 0, done.stderr)
        return done.stdout

    def test_table_and_progress(self) -> None:
        done = run(BENCH, "--op", "scan", "--shape", "n=256", "--seconds", 0)
        self.assertEqual(done.returncode, 0, done.stderr)
        self.assertRegex(done.stdout, r"(?s)Device: .*CPU +pageable +pinned.*scan n=256 .*OpenCL beats the CPU")
        self.assertIn("[1/1] scan n=256", done.stderr)

    def test_a_bad_row_fails_the_run_but_not_the_other_rows(self) -> None:
        done = run(BENCH, "--seconds", 0, "scan m=5", "top_k rows=2^30 columns=2^30 k=1", "scan n=256")
        self.assertEqual(done.returncode, 1)
        self.assertRegex(done.stderr, r"(?s)FAILED: scan m=5.*Skipped: top_k")
        self.assertIn("scan n=256", done.stdout)

    def test_a_case_with_a_single_buffer(self) -> None:
        done = run(BENCH, "--seconds", 0, "--json", "load_gguf k=256 n=20 format=iq4_xs")
        self.assertEqual(done.returncode, 0, done.stderr)
        self.assertIn('"upload"', done.stdout)

    def test_every_arm_and_installed_peer_is_right(self) -> None:
        done = script("compare.py", "--bin", BENCH.parent, "--output", self.results, "-t", 0, "--round-trip", *ROWS)
        self.assertEqual(done.returncode, 0, done.stderr)
        records = [json.loads(line) for line in self.results.read_text().splitlines()]
        for kind in ("resident", "pageable", "pinned", "host"):
            self.assertEqual([record["check"] for record in records if record["kind"] == kind], ["right"] * 10)
        self.assertNotIn("kept", "".join(record["case"] for record in records if record["kind"] == "peer"))
        self.assertEqual(script("report.py", self.results).stdout, done.stdout)

    def test_the_tuner_writes_a_file_that_the_next_run_takes(self) -> None:
        tuner, file = BENCH.with_name("clprim_tune"), self.results.with_name("tuning.txt")
        done = run(tuner, "--file", file, "--kernels", "best,knn_segments=7", "--seconds", 3, "scan n=5000")
        self.assertEqual(done.returncode, 0, done.stderr)
        self.assertRegex(done.stdout, r"(?s)before us +after us.*scan n=5000\n.*geometric mean")
        self.assertIn("ready: scan n=5000", done.stderr)
        self.assertRegex(file.read_text(), r"(?s)^clprim-tuning 1\ndevice .*\ndriver .*\nknn_segments 7\n.*end\n$")
        other = "clprim-tuning 1\ndevice Another\ndriver 1\nscan_group 64\nend\n"
        file.write_text(file.read_text() + other)
        again = run("env", f"CLPRIM_TUNING={file}", tuner, "--file", file, "--seconds", 0.001, "scan n=5000")
        self.assertIn("took knn_segments 7", again.stdout)
        self.assertEqual(file.read_text().count("knn_segments 7"), 1)
        self.assertIn(other, file.read_text())
        self.assertIn("cannot write", run(tuner, "--file", file / "below").stderr)

    def test_ratios_and_crossover(self) -> None:
        rows = [
            made_up_row(f"top_k rows=1 columns={columns} k=1", resident, host, peer)
            for columns, resident, host, peer in [(10, 2, 3, 2), (20, 5, 4, 10), (30, 5, 6, 20), (65536, 5, 20, 40)]
        ]
        records = [record for row in rows for record in row]
        self.assertIn(
            "pageable from columns=2^16, pinned from columns=2^16, resident from columns=30", self.report(records)
        )
        text = self.report([record for record in records if record["kind"] in ("resident", "floor", "peer")])
        self.assertRegex(text, r"columns=2\^16 k=1 +\| +5.00 \| +0% \| +40.0 \| +8.00 ")
        self.assertIn("over Other: all shapes 2.83.", text)

    @unittest.skipUnless(importlib.util.find_spec("matplotlib"), "Matplotlib is not installed")
    def test_charts(self) -> None:
        self.report(
            made_up_row("scan n=10", 2, 3, 2) + made_up_row("scan n=20", 4, 9, 6), "--charts", self.results.parent
        )
        self.assertIn("round trip, pinned", (self.results.parent / "round_trip_gpu.svg").read_text())
        self.assertIn("1.50", (self.results.parent / "peers_gpu.svg").read_text())


if __name__ == "__main__":
    unittest.main(verbosity=2)
