"""Run the examples of the README, the docs and the docstrings.

A page's blocks run in order, in one namespace.
A block that cannot run has a line `<!-- not run: why -->` just above it.
"""

import doctest
import re
import textwrap
from importlib import import_module
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
BLOCK = re.compile(r"^(<!-- not run: [^\n]+-->\n+)?( *)```python\n(.*?)^\2```", re.M | re.S)
OPTIONAL = {"dask", "distributed", "skactiveml", "sentence_transformers"}


def examples(text):
    """Each block that is to run, padded so that errors give the page's own line numbers."""
    for block in BLOCK.finditer(text):
        if not block[1]:
            yield "\n" * text.count("\n", 0, block.start(3)) + textwrap.dedent(block[3])


PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
PAGES = [page for page in PAGES if any(examples(page.read_text(encoding="utf-8")))]


def test_only_marked_blocks_are_passed_over():
    text = "<!-- not run: why -->\n```python\na\n```\n\n  ```python\n  b\n  ```\n<!-- c -->\n"
    assert list(examples(text + "```python\nd\n```")) == ["\n" * 6 + "b\n", "\n" * 10 + "d\n"]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    namespace = {"__name__": "__main__"}
    for code in examples(page.read_text(encoding="utf-8")):
        try:
            exec(compile(code, str(page), "exec"), namespace)
        except ModuleNotFoundError as error:
            if str(error.name).split(".")[0] in OPTIONAL:
                pytest.skip(f"the rest of {page.name} needs the optional {error.name}")
            raise


SOURCES = [path for path in sorted(ROOT.glob("csts_*/**/*.py")) if b">>> " in path.read_bytes()]
MODULES = [".".join(path.relative_to(ROOT).with_suffix("").parts) for path in SOURCES]


@pytest.mark.parametrize("name", MODULES)
def test_docstring_examples_hold(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    module = import_module(name.removesuffix(".__init__"))
    result = doctest.testmod(module, optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE)
    assert result.attempted and not result.failed
