"""A Sphinx extension for the reference: it warns of each public name with no description, and tidies the pages."""

import re

from docutils import nodes
from sphinx import addnodes
from sphinx.application import Sphinx
from sphinx.util import logging

logger = logging.getLogger(__name__)

GENERATED = ("Bases:", "Values:")  # Paragraphs that the tools write.
BEFORE_THE_CONTENTS_ARE_COLLECTED = 400


def is_described(entry: addnodes.desc) -> bool:
    """Whether it has a paragraph of its own. Those of its members do not count."""
    paragraphs = (child.astext() for child in entry[-1].children if isinstance(child, nodes.paragraph))
    return any(text and not text.startswith(GENERATED) for text in paragraphs)


def check_entries(_app: Sphinx, page: nodes.document) -> None:
    for entry in page.findall(addnodes.desc):
        signature = " ".join(entry[0].astext().split())
        if not signature.startswith("namespace ") and not is_described(entry):
            logger.warning("a public name has no description: %s", signature, location=entry)
        if entry["objtype"] in ("enumerator", "member", "var") or "[anonymous]" in signature:
            entry["no-contents-entry"] = True


def put_workspace_first(_app: Sphinx, page: nodes.document) -> None:
    for entry in list(page.findall(addnodes.desc)):
        if entry["objtype"] == "class" and re.match(r"class (clprim\.)?Workspace\b", entry[0].astext()):
            siblings = entry.parent
            siblings.remove(entry)
            siblings.insert(int(isinstance(siblings[0], nodes.title)), entry)


def setup(app: Sphinx) -> None:
    app.connect("doctree-read", check_entries, priority=BEFORE_THE_CONTENTS_ARE_COLLECTED)
    app.connect("doctree-read", put_workspace_first, priority=BEFORE_THE_CONTENTS_ARE_COLLECTED)
