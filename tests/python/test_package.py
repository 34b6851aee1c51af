"""What the installed package holds."""

import ast
import re
from importlib import metadata, resources
from pathlib import Path

import clprim
from clprim import _core

ROOT = Path(__file__).resolve().parents[2]


def declared_in(body: list[ast.stmt]) -> dict[str, ast.stmt]:
    """The public names that a block of a stub defines."""
    names: dict[str, ast.stmt] = {}
    for node in body:
        if isinstance(node, ast.FunctionDef | ast.ClassDef):
            names[node.name] = node
        elif isinstance(node, ast.Assign | ast.AnnAssign):
            names[ast.unparse(node.targets[0] if isinstance(node, ast.Assign) else node.target)] = node
    return {name: node for name, node in names.items() if not name.startswith("_")}


def check_stub(body: list[ast.stmt], compiled: object) -> None:
    declared = declared_in(body)
    assert set(declared) == {name for name in dir(compiled) if not name.startswith("_")}
    for name, node in declared.items():
        member = getattr(compiled, name)
        if isinstance(node, ast.ClassDef):
            check_stub(node.body, member)
        elif isinstance(node, ast.FunctionDef) and not node.decorator_list:
            parameters = [each for each in (*node.args.posonlyargs, *node.args.args) if each.arg != "self"]
            assert len(parameters) == len(re.findall(r"\barg\d*:", member.__doc__)), name


def test_the_stub_matches_the_compiled_module() -> None:
    package = resources.files(clprim)
    assert (package / "py.typed").is_file()
    check_stub(ast.parse((package / "_core.pyi").read_text()).body, _core)


def test_the_version_is_the_librarys() -> None:
    assert f"project(clprim VERSION {metadata.version('clprim')} " in (ROOT / "CMakeLists.txt").read_text()


def test_every_cpp_operation_is_offered() -> None:
    header = (ROOT / "include/clprim/workspace.hpp").read_text()
    operations = set(re.findall(r"^  (?:cl::Event|Corpus|QuantWeights) (\w+?)(?:_in_place)?\(", header, re.MULTILINE))
    assert "top_k" in operations
    assert operations <= set(dir(clprim.Workspace))
