"""The check on the docs' links must itself notice a dead one."""

import tempfile
import unittest
from pathlib import Path

from links import fault_in, relative_links_in

OTHER_PAGE = "# Your `opencl.hpp`, and more\n\n## Routes\n\n## Routes\n\n```sh\n# Comment\n```\n"


def dead_links(markdown: str) -> list[str]:
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder).resolve()
        (root / "other.md").write_text(OTHER_PAGE)
        page = root / "page.md"
        page.write_text(markdown)
        return [link for _, link in relative_links_in(page) if fault_in(link, page, root)]


class LinksTest(unittest.TestCase):
    def test_a_file_must_exist_inside_the_project(self) -> None:
        self.assertEqual(dead_links("[a](other.md) [`b`](gone.md) [c](..)"), ["gone.md", ".."])

    def test_images_and_definitions_count(self) -> None:
        self.assertEqual(dead_links('![a](a.svg) <img src="b.svg">\n[c]: c.md\n'), ["a.svg", "b.svg", "c.md"])

    def test_an_anchor_must_name_a_heading(self) -> None:
        self.assertEqual(
            dead_links("# Top\n[a](#top) [b](other.md#your-openclhpp-and-more) [c](other.md#routes-1)"), []
        )
        for link in ("#routes", "other.md#routes-2", "other.md#comment"):
            self.assertEqual(dead_links(f"[a]({link})"), [link])

    def test_code_and_the_web_are_left_alone(self) -> None:
        self.assertEqual(dead_links("`f[i](x)` [a](https://example.com/a)\n```cpp\n[&](int) {}\n```\n"), [])


if __name__ == "__main__":
    unittest.main()
