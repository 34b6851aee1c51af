#!/usr/bin/env python3
"""Compiles the kernels for GPUs that are not here, and checks the code that comes out.

NVIDIA's are assembled, which holds their inline PTX to each target. AMD's and Intel's fail if a hot kernel spills or
has private memory, or lacks the dot or matrix instruction that it was written for. matrix.sh installs the compilers.
Without them this exits with 77, or fails if CLPRIM_REQUIRE_TOOLS is 1.
"""

import argparse
import hashlib
import inspect
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "clprim"
TOOLS = Path(os.environ.get("CLPRIM_DRIVERS", CACHE / "drivers"))
# The one that matrix.sh installs comes first, since CUDA 13's no longer knows sm_61.
PTXAS = shutil.which("ptxas", path=TOOLS / "ptxas/nvidia/cuda_nvcc/bin") or "ptxas"
LIBCLC = Path("/usr/lib/clc/nvptx64--nvidiacl.bc")
ROCM = TOOLS / "rocm/lib/amdgcn/bitcode"
OCLOC = TOOLS / "ocloc"

NVIDIA = ["sm_61", "sm_75", "sm_80", "sm_86", "sm_89", "sm_90", "sm_100", "sm_120"]
AMD = ["gfx1030", "gfx1100", "gfx1200", "gfx942"]
INTEL = ["dg2", "bmg"]

# The patterns below match a kernel as its file, its macros and its name: "ops/scan/gpu.cl GROUP=256 scan_tiles".

# Kernels that may keep arrays in private memory, since little time is spent in them. All others are hot.
COLD = r"proofs/.*"

# On these targets, these kernels must exist, and each must have the instruction.
INSTRUCTIONS = [
    ("gfx.*", r"ops/knn/score_(stream|tiled)\.cl .*HAMMING=0.*", "v_dot"),
    ("gfx1100|gfx1200", r"ops/knn/score_mma\.cl .*", "wmma"),
    ("dg2|bmg", r"ops/knn/score_mma\.cl .*", "dpas"),
    ("gfx1100|gfx1200", r"ops/matmul/mma\.cl .*", "wmma"),
    ("dg2|bmg", r"ops/matmul/mma\.cl .*", "dpas"),
]
NOTED = ("v_dot", "wmma", "dpas")


@dataclass(frozen=True)
class Variant:
    target: str
    file: str
    source: Path
    options: list[str]

    def __str__(self) -> str:
        """Without the target's own macros, of which SUBGROUP is the last."""
        own = re.sub(r".*?-DSUBGROUP=\d+", "", " ".join(self.options), count=1)
        return f"{self.target} {self.file}{own.replace(' -D', ' ')}"

    def kernel(self, name: str) -> str:
        return f"{str(self).removeprefix(self.target).strip()} {name}"


def run(*command: object, **options: object) -> str:
    words = [str(word) for word in command]
    return subprocess.run(
        words, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, check=True, **options
    ).stdout


def number(pattern: str, text: str) -> int:
    return sum(int(found) for found in re.findall(pattern, text))


# Each compiler gives, for each kernel's name, its registers, its bytes of spills and private memory, and which of NOTED
# it has.
Kernels = dict[str, tuple[int, int, list[str]]]


def for_nvidia(variant: Variant, folder: Path, optimise: bool) -> Kernels:
    # clang 15 knows nothing past sm_86, and libclc has no get_global_offset. ptxas checks against `.target`.
    march = f"-march=sm_{min(int(variant.target[3:]), 86)}"
    extras = ["-target-feature", "+ptx75", "-mlink-builtin-bitcode", LIBCLC]
    ptx = run(
        *("clang-15", "-x", "cl", "-target", "nvptx64-nvidia-nvcl", march, "-O3" if optimise else "-O1", "-S", "-o-"),
        *(word for extra in extras for word in ("-Xclang", extra)),
        *(option for option in variant.options if not option.startswith("-cl-nv-")),
        *("-Dget_global_offset(side)=0", variant.source),
    )
    target = variant.target
    if "-DTARGET_SM_90A=1" in variant.options:
        target, ptx = "sm_90a", ptx.replace("//sm_90a ", "")
    ptx = re.sub(r"(?m)^\.version .*\n\.target \w+", f".version 8.7\n.target {target}", ptx)
    # ptxas places 48 KiB of static local memory, and the driver more. It checks no index, so large arrays shrink.
    ptx = re.sub(r"(\.shared .*\[)\d{5,}\]", r"\g<1>1024]", ptx)
    (folder / "kernels.ptx").write_text(ptx)
    limits = [option.replace("-cl-nv", "-") for option in variant.options if option.startswith("-cl-nv-")]
    log = run(PTXAS, "-v", "-O3" if optimise else "-O0", f"-arch={target}", *limits, "kernels.ptx", cwd=folder)
    return {
        part.split("'")[0]: (number(r"Used (\d+) registers", part), number(r"(\d+) bytes stack frame", part), [])
        for part in log.split("Compiling entry function '")[1:]
    }


def for_amd(variant: Variant, _folder: Path, _optimise: bool) -> Kernels:
    text = run(
        *("clang-22", "-x", "cl", "-target", "amdgcn-amd-amdhsa", f"-mcpu={variant.target}", "-O3", "-S", "-o-"),
        *(f"--rocm-device-lib-path={ROCM}", "-mcode-object-version=5", *variant.options, variant.source),
    )
    return {
        name: (
            number(r"; NumVgprs: (\d+)", code),
            number(r"; ScratchSize: (\d+)", code),
            [x for x in NOTED if x in code],
        )
        for name, code in re.findall(r"(?ms)^(\w+):\s+; @\1$(.*?; ScratchSize: \d+)", text)
        if f".amdhsa_kernel {name}\n" in code
    }


def for_intel(variant: Variant, folder: Path, _optimise: bool) -> Kernels:
    # It needs a newer C library than the system may have, so it runs under the one that was unpacked beside it.
    libraries = OCLOC / "usr/lib/x86_64-linux-gnu"
    run(
        *(libraries / "ld-linux-x86-64.so.2", "--library-path", libraries, next((OCLOC / "usr/bin").glob("ocloc-*"))),
        *("compile", "-q", "-device", variant.target, "-file", variant.source, "-options", " ".join(variant.options)),
        *("-output", "kernels", "-output_no_suffix"),
        cwd=folder,
    )
    binary = next(path for path in folder.glob("kernels*") if path.suffix != ".spv").read_bytes().decode("latin-1")
    listing = binary[binary.index("\nkernels:") :].split("\nkernels_misc_info:")[0]
    return {
        part.split()[0]: (
            number(r"grf_count: +(\d+)", part),
            number(r"usage: +(?:private|spill_fill|single)_space\s+size: +(\d+)", part),
            ["dpas"] if re.search("has_dpas: +true", part) else [],
        )
        for part in listing.split("\n  - name:")[1:]
        if not part.split()[0].startswith("Intel_Symbol_Table")
    }


def missing_tools(target: str) -> list[str]:
    tools = (
        ["clang-15", LIBCLC, PTXAS] if target in NVIDIA else ["clang-22", ROCM] if target in AMD else [OCLOC / "usr"]
    )
    return [str(tool) for tool in tools if not (shutil.which(tool) or Path(tool).exists())]


def compile_once(variant: Variant, optimise: bool) -> Kernels | str:
    """The kernels, or the compiler's complaint. Results are kept, so that a second run compiles only what changed."""
    compiler = for_nvidia if variant.target in NVIDIA else for_amd if variant.target in AMD else for_intel
    key = repr((variant.target, variant.options, optimise, variant.source.read_text(), inspect.getsource(compiler)))
    kept = CACHE / "cross_compile" / hashlib.sha256(key.encode()).hexdigest()
    if kept.exists():
        return json.loads(kept.read_text())
    try:
        with tempfile.TemporaryDirectory() as folder:
            kernels = compiler(variant, Path(folder), optimise)
    except subprocess.CalledProcessError as error:
        return str(error.output)[-2000:] or str(error)
    if not kernels:
        return "no kernel was found in the compiler's output"
    kept.parent.mkdir(parents=True, exist_ok=True)
    kept.write_text(json.dumps(kernels))
    return kernels


def rules_for(target: str, kernel: str) -> list[tuple[str, str, str]]:
    return [rule for rule in INSTRUCTIONS if re.fullmatch(rule[0], target) and re.fullmatch(rule[1], kernel)]


def faults_in(variant: Variant, kernels: Kernels) -> list[str]:
    faults = []
    for name, (_, private_bytes, instructions) in kernels.items():
        kernel = variant.kernel(name)
        # For NVIDIA, clang stands in for the driver's compiler, so its spills prove nothing.
        if private_bytes and variant.target not in NVIDIA and not re.fullmatch(COLD, kernel):
            faults.append(f"{name} has {private_bytes} bytes of spills or private memory")
        faults += [
            f"{name} has no {rule[2]}" for rule in rules_for(variant.target, kernel) if rule[2] not in instructions
        ]
    return faults


def collect(program: Path, folder: Path, cover: bool, targets: list[str]) -> list[Variant]:
    command = [program, folder, "cover" if cover else "all", *targets]
    lines = subprocess.check_output(command, text=True).splitlines()
    return [Variant(target, file, folder / source, options) for target, file, source, *options in map(str.split, lines)]


def unreached(variants: list[Variant]) -> list[str]:
    """GPU programs that tests/mock/shapes.hpp never asks for."""
    files = {str(path.relative_to(ROOT / "cl")) for path in ROOT.glob("cl/ops/**/*.cl") if "cpu" not in path.name}
    return sorted(files - {variant.file for variant in variants})


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("program", type=Path, help="the built kernel_variants")
    parser.add_argument("targets", nargs="*", help=f"of {', '.join(NVIDIA + AMD + INTEL)}; by default all")
    parser.add_argument("--cover", action="store_true", help="only enough variants for every value of every macro")
    parser.add_argument("--match", default="", help="only variants whose target, file and macros match this pattern")
    parser.add_argument("--verbose", action="store_true", help="optimise NVIDIA's too, and print every kernel's needs")
    arguments = parser.parse_intermixed_args()
    targets = arguments.targets or NVIDIA + AMD + INTEL
    if unknown := set(targets) - {*NVIDIA, *AMD, *INTEL}:
        parser.error(f"no target is named {', '.join(unknown)}")
    if missing := {tool for target in targets for tool in missing_tools(target)}:
        required = os.environ.get("CLPRIM_REQUIRE_TOOLS") == "1"
        print(f"{'FAILED' if required else 'SKIPPED'}: needs {', '.join(sorted(missing))}")
        return 1 if required else 77

    counts: Counter[str] = Counter()
    failures: Counter[str] = Counter()
    unmet = {(target, rule) for target in targets for rule in INSTRUCTIONS if re.fullmatch(rule[0], target)}
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(os.cpu_count()) as pool:
        found = collect(arguments.program, Path(folder), arguments.cover, targets)
        variants = [variant for variant in found if re.search(arguments.match, str(variant))]
        results = pool.map(
            lambda variant: compile_once(variant, arguments.verbose and variant.target in NVIDIA), variants
        )
        for variant, result in zip(variants, results, strict=True):
            faults = [result] if isinstance(result, str) else faults_in(variant, result)
            counts[variant.target] += 1
            failures[variant.target] += bool(faults)
            if faults or arguments.verbose:
                print(f"{'FAILED' if faults else 'ok'}: {variant}", *faults, sep="\n  ", flush=True)
            for name, (registers, private_bytes, instructions) in {} if isinstance(result, str) else result.items():
                unmet -= {(variant.target, rule) for rule in rules_for(variant.target, variant.kernel(name))}
                if arguments.verbose:
                    print(f"  {name}: {registers} registers, {private_bytes} private bytes", *instructions)

    gaps = [] if arguments.match else [f"{target} has no kernel {rule[1]}" for target, rule in sorted(unmet)]
    if {"sm_75", "sm_90"} <= set(targets):  # Between them, these two take every GPU program.
        gaps += [f"tests/mock/shapes.hpp never reaches {file}" for file in unreached(found)]
    for gap in gaps:
        print(f"FAILED: {gap}")
    for target in targets:
        print(f"{target:8} {counts[target]:5} variants  {f'FAILED: {failures[target]}' if failures[target] else 'ok'}")
    return 1 if gaps or failures.total() else 0


if __name__ == "__main__":
    sys.exit(main())
