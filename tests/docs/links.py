"""Checks that every relative link in README.md and docs/ leads to a file, and every anchor to a heading."""

import re
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import unquote, urlsplit

from snippets import FENCE, ROOT, pages

HEADING = re.compile(r"^#+ +(.+)$", re.MULTILINE)
CODE_SPAN = re.compile(r"`[^`\n]*`")
# [text](target), an image, a definition such as [name]: target, or an HTML attribute.
LINK = re.compile(r'(?:\]\(|^\[[^\]\n]+\]: +|\b(?:href|src)=")([^\s)"]+)', re.MULTILINE)


def prose_of(page: Path) -> str:
    """The page with its blocks of code blanked, so that lines keep their numbers."""
    return FENCE.sub(lambda block: "\n" * block[0].count("\n"), page.read_text())


def anchors_in(page: Path) -> Iterator[str]:
    """As GitHub names them: a repeated heading gets -1, -2 and so on."""
    seen: Counter[str] = Counter()
    for heading in HEADING.findall(prose_of(page)):
        name = re.sub(r"[^\w\- ]", "", heading.strip().lower()).replace(" ", "-")
        yield f"{name}-{seen[name]}" if seen[name] else name
        seen[name] += 1


def relative_links_in(page: Path) -> Iterator[tuple[int, str]]:
    """Each with its line."""
    text = CODE_SPAN.sub("", prose_of(page))
    for match in LINK.finditer(text):
        if not urlsplit(match[1]).scheme:
            yield text.count("\n", 0, match.start()) + 1, match[1]


def fault_in(link: str, page: Path, root: Path) -> str:
    """Why the link is dead; empty if it is not."""
    path, _, anchor = map(unquote, link.partition("#"))
    target = (page.parent / path if path else page).resolve()
    if not (target.is_relative_to(root) and target.exists()):
        return "leads to no file of the project"
    if anchor and target.suffix == ".md" and anchor not in anchors_in(target):
        return "leads to no heading"
    return ""


def main() -> int:
    links = [(page, line, link) for page in pages() for line, link in relative_links_in(page)]
    faults = [
        f"{page.relative_to(ROOT)}:{line}: {link} {fault}"
        for page, line, link in links
        if (fault := fault_in(link, page, ROOT))
    ]
    print(*faults, f"{len(links)} links checked, {len(faults)} dead", sep="\n")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
