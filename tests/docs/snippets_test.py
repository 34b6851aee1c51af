"""The check on the docs' snippets must itself notice a stale one."""

import unittest

from snippets import commands_in, fault_in, snippets_in

SCRIPTED = ["cmake --build build --target all"]


def faults(markdown: str) -> list[bool]:
    return [bool(fault_in(snippet, SCRIPTED)) for snippet in snippets_in("page.md", markdown)]


class SnippetsTest(unittest.TestCase):
    def test_code_must_match_whole_lines_in_order(self) -> None:
        self.assertEqual(faults("```cpp\n  #pragma once\n```\n"), [False])
        self.assertEqual(faults("```cpp\n#pragma onc\n```\n"), [True])
        self.assertEqual(faults("```cpp\n#pragma once\n#pragma once\n```\n"), [True])
        self.assertEqual(faults("```python\n#pragma once\n```\n"), [True])

    def test_a_block_needs_a_known_language(self) -> None:
        self.assertEqual(faults("```\nx\n```\n\n```rust\nx\n```\n\n```text\nx\n```\n"), [True, True, False])

    def test_a_command_is_scripted_or_run_or_excused(self) -> None:
        self.assertEqual(faults("```sh\ncmake --build build  # Compile.\n./run.sh example\n```\n"), [False])
        self.assertEqual(faults("```sh\ncmake --build buil\n```\n"), [True])
        self.assertEqual(faults("```sh\ncmake --build build && make\n```\n"), [True])
        self.assertEqual(faults("<!-- not run: needs a GPU -->\n```sh\nmake\n```\n"), [False])

    def test_code_cannot_be_excused(self) -> None:
        self.assertEqual(faults("<!-- not run: too long -->\n```cpp\nint stale;\n```\n"), [True])

    def test_continued_lines_are_one_command(self) -> None:
        self.assertEqual(commands_in("a \\\n  b\n# c\nd\n"), ["a b", "d"])


if __name__ == "__main__":
    unittest.main()
