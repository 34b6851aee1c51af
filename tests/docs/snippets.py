"""Holds every snippet in README.md and docs/ to code that is compiled or run.

A block of code must stand, line for line, in a source file that the tests build or run, unless it is the program that
opens an operation's page, which CMakeLists.txt builds from the page itself. A shell command must stand in one of the
tests' scripts; or else it starts one of the project's programs, and `--run BUILD_DIR` runs it in a scratch folder.
A command that no test can run has `<!-- not run: REASON -->` above its block, and is reported as skipped.
"""

import argparse
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
SOURCE_FOLDERS = ("tests", "examples", "include", "src", "cl", "benchmarks")
SOURCE_PATTERNS = {
    "cpp": ("*.cpp", "*.hpp"),
    "c": ("*.c", "*.h"),
    "opencl": ("*.cl", "*.clh", "*.cpp"),
    "cmake": ("CMakeLists.txt", "*.cmake"),
    "python": ("*.py",),
}
UNCHECKED_LANGUAGES = ("text", "json")
FENCE = re.compile(r"^(?:[ ]*<!-- not run: (.+?) -->\s*\n)?[ ]*```(\w*)\n((?:.*\n)*?)[ ]*```$", re.MULTILINE)
OWN_PROGRAM = re.compile(r"(?:\w+=\S* )*(\./run\.sh (?:example|bench|search)\b|build/release/bin/|mpirun )")
COMMAND_SECONDS = 300


@dataclass(frozen=True)
class Snippet:
    page: str
    line: int
    language: str
    text: str
    excuse: str

    def __str__(self) -> str:
        return f"{self.page}:{self.line}"


def snippets_in(page: str, markdown: str) -> Iterator[Snippet]:
    for match in FENCE.finditer(markdown):
        line = markdown.count("\n", 0, match.start(2)) + 1
        yield Snippet(page, line, match[2], match[3], match[1] or "")


def pages() -> list[Path]:
    return [*ROOT.glob("README.md"), *sorted(ROOT.glob("docs/**/*.md"))]


def all_snippets() -> Iterator[Snippet]:
    for page in pages():
        yield from snippets_in(str(page.relative_to(ROOT)), page.read_text())


def bare_lines(text: str) -> str:
    """Without indentation, blank lines or the alignment of comments, and with a line break at each end."""
    return "\n" + "".join(" ".join(line.split()) + "\n" for line in text.splitlines() if line.strip())


def commands_in(script: str) -> list[str]:
    lines = (" ".join(re.sub(r"(^|\s)#.*", "", line).split()) for line in script.replace("\\\n", " ").splitlines())
    return [line for line in lines if line]


def sources(language: str) -> list[str]:
    paths = (path for top in SOURCE_FOLDERS for name in SOURCE_PATTERNS[language] for path in (ROOT / top).rglob(name))
    return [bare_lines(path.read_text()) for path in paths]


def scripted_commands() -> list[str]:
    paths = [ROOT / "run.sh", *ROOT.glob(".ci/*"), *ROOT.glob("tests/**/*.sh"), *ROOT.glob("tests/**/CMakeLists.txt")]
    return [command for path in paths if path.is_file() for command in commands_in(path.read_text())]


def is_scripted(command: str, scripted: list[str]) -> bool:
    whole_words = [re.compile(rf"(^|[\s(]){re.escape(part.strip())}($|[\s);])") for part in command.split("&&")]
    return all(any(pattern.search(line) for line in scripted) for pattern in whole_words)


def opens_its_page(snippet: Snippet) -> bool:
    """Whether CMakeLists.txt builds this block: the first C++ of a page that it lists."""
    listed = re.search(r"set\(operation_pages (.*)\)", Path(__file__).with_name("CMakeLists.txt").read_text())
    if not listed or snippet.page not in [f"docs/{name}.md" for name in listed[1].split()]:
        return False
    blocks = snippets_in(snippet.page, (ROOT / snippet.page).read_text())
    return snippet == next(block for block in blocks if block.language == "cpp")


def fault_in(snippet: Snippet, scripted: list[str]) -> str:
    """Why no test covers the snippet; empty if one does."""
    if snippet.language in UNCHECKED_LANGUAGES or opens_its_page(snippet):
        return ""
    if snippet.language in SOURCE_PATTERNS:
        wanted = bare_lines(snippet.text)
        found = any(wanted in source for source in sources(snippet.language))
        return "" if found else f"these lines stand together in no {snippet.language} file that is built or run"
    if snippet.language != "sh":
        return f"the block's language must be one of {', '.join([*SOURCE_PATTERNS, 'sh', *UNCHECKED_LANGUAGES])}"
    for command in commands_in(snippet.text):
        if not (snippet.excuse or OWN_PROGRAM.match(command) or is_scripted(command, scripted)):
            return f"no test runs `{command}`"
    return ""


def check(snippets: list[Snippet]) -> bool:
    scripted = scripted_commands()
    faults = [f"{snippet}: {fault}" for snippet in snippets if (fault := fault_in(snippet, scripted))]
    for snippet in snippets:
        if snippet.excuse:
            print(f"{snippet}: skipped: {snippet.excuse}")
    checked = sum(not snippet.excuse and snippet.language not in UNCHECKED_LANGUAGES for snippet in snippets)
    print(*faults, f"{checked} snippets checked, {len(faults)} not covered", sep="\n")
    return not faults


def obstacle_to(command: str, build: Path) -> str:
    if "./run.sh" in command and build != (ROOT / "build/release").resolve():
        return "run.sh builds in build/release, and this is another build"
    for program in re.findall(r"build/release/bin/(\w+)", command):
        if not (build / "bin" / program).exists():
            return f"{program} was not built"
    return ""


def prepare_folder(folder: Path, build: Path) -> None:
    """The checkout as the docs see it, with the files that they name."""
    (folder / "run.sh").symlink_to(ROOT / "run.sh")
    (folder / "build").mkdir()
    (folder / "build/release").symlink_to(build)
    subprocess.run([sys.executable, str(Path(__file__).with_name("sample_files.py"))], cwd=folder, check=True)


def run(snippets: list[Snippet], build: Path) -> bool:
    commands = {
        command: snippet
        for snippet in snippets
        if snippet.language == "sh" and not snippet.excuse
        for command in commands_in(snippet.text)
        if OWN_PROGRAM.match(command)
    }
    environment = {**os.environ, "CLPRIM_NO_APT": "1"}
    passed = True
    with tempfile.TemporaryDirectory() as folder:
        prepare_folder(Path(folder), build)
        for command, snippet in commands.items():
            obstacle = obstacle_to(command, build)
            print(f"{snippet}: {f'skipped ({obstacle}): ' if obstacle else ''}{command}", flush=True)
            if not obstacle:
                shell = ["bash", "-eo", "pipefail", "-c", command]
                if subprocess.run(shell, cwd=folder, env=environment, timeout=COMMAND_SECONDS, check=False).returncode:
                    print(f"{snippet}: FAILED", flush=True)
                    passed = False
    return passed


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--run", type=Path, metavar="BUILD_DIR", help="run the commands that start our programs")
    build = parser.parse_args().run
    snippets = list(all_snippets())
    return 0 if (run(snippets, build.resolve()) if build else check(snippets)) else 1


if __name__ == "__main__":
    sys.exit(main())
