"""Reads the literal blocks of the manual's scdoc sources."""

import re
import textwrap
from pathlib import Path

from host import helper


def pages(pattern="*"):
    return [path.read_text() for path in sorted(Path(helper("source/man")).glob(f"{pattern}.scd"))]


def examples(pattern="*"):
    """Each block of the pages whose names match, as a reader sees it."""
    return [
        re.sub(r"\\(.)", r"\1", textwrap.dedent(block))
        for page in pages(pattern)
        for block in re.findall(r"^\t*```\n(.*?)^\t*```$", page, re.MULTILINE | re.DOTALL)
    ]


def example(text):
    """The one block, of any page, that contains the text."""
    found = {block for block in examples() if text in block}
    assert len(found) == 1, f"{len(found)} of the manual's examples contain {text!r}"
    return found.pop()
