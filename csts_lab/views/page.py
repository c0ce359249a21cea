"""Putting figures, tables, prose and source code on the page, with or without a kernel.

An *item* is a figure, a DataFrame or a string of markdown. A tuple of items is a row, and a list
within a row is a column.
"""

import inspect
import os
import uuid
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import ipywidgets as widgets
import mistune
import pandas as pd
from IPython.display import HTML, Markdown, display

from csts_lab.views.figure import LiveFigure, asset, load_library, themed, to_json
from csts_lab.views.theme import escape

Item = Any
_GROUPS: dict[type, str] = {tuple: "csts-row", list: "csts-column"}
_markdown = mistune.create_markdown(escape=False, plugins=["table"])


def is_static() -> bool:
    """With CSTS_STATIC=1 everything shows as plain HTML, for a page that loads plotly.js."""
    return os.environ.get("CSTS_STATIC") == "1"


def is_text(item: Item) -> bool:
    return isinstance(item, str | pd.DataFrame)


def flatten(items: Sequence[Item]) -> Iterator[Item]:
    for item in items:
        yield from flatten(item) if type(item) in _GROUPS else [item]


def to_html(item: str | pd.DataFrame) -> str:
    """Markdown or a table as HTML. A table's text is escaped here."""
    if isinstance(item, str):
        body = _markdown(inspect.cleandoc(item))
    else:
        style = item.style.format(precision=3, escape="html", na_rep="")
        style = style.format_index(escape, axis=0).format_index(escape, axis=1)
        style = style.format_index_names(escape, axis=0).format_index_names(escape, axis=1)
        numbered = item.index.names == [None] and pd.api.types.is_integer_dtype(item.index)
        body = (style.hide() if numbered else style).set_uuid("").to_html()
    return f'<div class="csts-prose jp-RenderedHTMLCommon mathjax_ignore">{body}</div>'


def to_widget(item: Item) -> widgets.Widget:
    load_library()
    if type(item) in _GROUPS:
        return widgets.Box([to_widget(part) for part in item]).add_class(_GROUPS[type(item)])
    return widgets.HTML(to_html(item)) if is_text(item) else LiveFigure(item)


def static_html(frames: Mapping[str, Sequence[Item]], header: str = "") -> str:
    """Items as HTML that needs only plotly.js. A range input in `header` picks the frame."""

    def slot(item: Item) -> str:
        if type(item) in _GROUPS:
            return f'<div class="{_GROUPS[type(item)]}">{"".join(map(slot, item))}</div>'
        return '<div class="csts-slot"></div>'

    content = [
        {"label": label, "items": [to_html(i) if is_text(i) else themed(i) for i in flatten(items)]}
        for label, items in frames.items()
    ]
    data = to_json(content).replace("<", "\\u003c")  # so that no text can end the script
    name = f"csts-{uuid.uuid4().hex}"
    slots = "".join(map(slot, next(iter(frames.values()))))
    script = f'{asset("plot.js")}{asset("static.js")}play(document.getElementById("{name}"),{data})'
    return (
        f'<style>{asset("style.css")}</style><div class="csts-panel" id="{name}">{header}{slots}'
        f"</div><script>(() => {{\n{script}\n}})()</script>"
    )


def show(*items: Item) -> None:
    """Show items one under another."""
    if is_static():
        display(HTML(static_html({"": items})))
    else:
        display(widgets.VBox([to_widget(item) for item in items]).add_class("csts-panel"))


def prose(text: str) -> None:
    """Show computed markdown, LaTeX included. Pass a user's text through `escape`."""
    display(Markdown(inspect.cleandoc(text)))


def source(*functions: Callable[..., Any]) -> None:
    """Show the library's own code for these functions."""
    code = "\n\n".join(inspect.getsource(inspect.unwrap(function)) for function in functions)
    display(Markdown(f"```python\n{code}```"))
