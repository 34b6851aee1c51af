"""Sphinx's settings. MyST reads the manual, Breathe the headers through Doxygen, and AutoAPI the Python package."""

import os
import sys
from pathlib import Path

from pygments.lexers import CLexer
from sphinx.application import Sphinx

HERE = Path(__file__).resolve().parent
sys.path.append(str(HERE))

project = "clprim"
extensions = ["myst_parser", "breathe", "autoapi.extension", "reference"]
exclude_patterns = ["site"]
default_role = "literal"  # Backquotes in a docstring are code.
toc_object_entries_show_parents = "hide"

myst_enable_extensions = ["colon_fence"]
myst_heading_anchors = 4

breathe_projects = {project: str(HERE.parents[1] / "build/docs/xml")}
breathe_default_project = project
breathe_domain_by_extension = {"h": "c", "hpp": "cpp"}
breathe_show_include = False
maximum_signature_line_length = 100

autoapi_dirs = [os.environ["CLPRIM_PYTHON_PACKAGE"]]
autoapi_root = "reference/python"
autoapi_add_toctree_entry = False
autoapi_options = ["members", "undoc-members", "imported-members", "show-inheritance"]
autoapi_python_class_content = "both"
autoapi_member_order = "bysource"
python_use_unqualified_type_names = True

html_theme = "furo"
html_static_path = ["wide.css"]
html_css_files = ["wide.css"]
html_title = project
html_show_copyright = False
html_copy_source = False


def setup(app: Sphinx) -> None:
    app.add_lexer("opencl", CLexer)
